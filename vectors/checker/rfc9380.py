"""The steps of RFC 9380 that the curve libraries lack. Section numbers are the RFC's."""

import hashlib

from ecdsa.numbertheory import jacobi, square_root_mod_prime  # type: ignore[import-untyped]

from .polynomials import evaluate

P_25519 = 2**255 - 19
P_SECP256K1 = 2**256 - 2**32 - 977

# Section 8.7 and appendix E.1: a curve that is isogenous to secp256k1, and the map from it.
_A, _B, _Z = 0x3F8731ABDD661ADCA08A5558F0F5D272E953D363CB6F0E5D405447C01A444533, 1771, -11
_X_NUMERATOR = [
    0x8E38E38E38E38E38E38E38E38E38E38E38E38E38E38E38E38E38E38DAAAAA8C7,
    0x07D3D4C80BC321D5B9F315CEA7FD44C5D595D2FC0BF63B92DFFF1044F17C6581,
    0x534C328D23F234E6E2A413DECA25CAECE4506144037C40314ECBD0B53D9DD262,
    0x8E38E38E38E38E38E38E38E38E38E38E38E38E38E38E38E38E38E38DAAAAA88C,
]
_X_DENOMINATOR = [
    0xD35771193D94918A9CA34CCBB7B640DD86CD409542F8487D9FE6B745781EB49B,
    0xEDADC6F64383DC1DF7C4B2D51B54225406D36B641F5E41BBC52A56612A8C6D14,
    1,
]
_Y_NUMERATOR = [
    0x4BDA12F684BDA12F684BDA12F684BDA12F684BDA12F684BDA12F684B8E38E23C,
    0xC75E0C32D5CB7C0FA9D0A54B12A0A6D5647AB046D686DA6FDFFC90FC201D71A3,
    0x29A6194691F91A73715209EF6512E576722830A201BE2018A765E85A9ECEE931,
    0x2F684BDA12F684BDA12F684BDA12F684BDA12F684BDA12F684BDA12F38E38D84,
]
_Y_DENOMINATOR = [
    0xFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFEFFFFF93B,
    0x7A06534BB8BDB49FD5E9E6632722C2989467C1BFC8E8D978DFB425D2685C2573,
    0x6484AA716545CA2CF3A70C3FA8FE337E0A3D21162F0D6299A7BF8192BFD2A76F,
    1,
]


def expand_message_xmd(algorithm: str, message: bytes, tag: bytes, size: int) -> bytes:
    """Section 5.3.1."""

    def digest(data: bytes) -> bytes:
        return hashlib.new(algorithm, data + tag + bytes([len(tag)])).digest()

    padding = bytes(hashlib.new(algorithm).block_size)
    first = digest(padding + message + size.to_bytes(2, "big") + b"\0")
    blocks = [digest(first + b"\1")]
    while len(blocks) * len(first) < size:
        mixed = bytes(a ^ b for a, b in zip(first, blocks[-1], strict=True))
        blocks.append(digest(mixed + bytes([len(blocks) + 1])))
    return b"".join(blocks)[:size]


def hash_to_field(algorithm: str, message: bytes, tag: bytes, p: int) -> list[int]:
    """Section 5.2, for two elements of 48 bytes."""
    uniform = expand_message_xmd(algorithm, message, tag, 96)
    return [int.from_bytes(half, "big") % p for half in (uniform[:48], uniform[48:])]


def _root(square: int, parity: int, p: int) -> int:
    root = int(square_root_mod_prime(square % p, p))
    return root if root % 2 == parity else p - root


def map_to_edwards25519(u: int) -> tuple[int, int]:
    """Elligator 2 (6.7.1), and then from Montgomery's form to Edwards's (6.8.2)."""
    p, a = P_25519, 486662
    s, parity = -a * pow(1 + 2 * u * u, -1, p) % p, 1
    if jacobi((s**3 + a * s * s + s) % p, p) == -1:
        s, parity = (-s - a) % p, 0
    t = _root(s**3 + a * s * s + s, parity, p)
    return _root(-a - 2, 0, p) * s * pow(t, -1, p) % p, (s - 1) * pow(s + 1, -1, p) % p


def map_to_secp256k1(u: int) -> tuple[int, int]:
    """Simplified SWU (6.6.2), and then the isogeny (6.6.3)."""
    p, zuu = P_SECP256K1, _Z * u * u
    x = -_B * pow(_A, -1, p) * (1 + pow(zuu * zuu + zuu, -1, p)) % p
    if jacobi((x**3 + _A * x + _B) % p, p) == -1:
        x = zuu * x % p
    y = _root(x**3 + _A * x + _B, u % 2, p)
    return (
        evaluate(_X_NUMERATOR, x, p) * pow(evaluate(_X_DENOMINATOR, x, p), -1, p) % p,
        y * evaluate(_Y_NUMERATOR, x, p) * pow(evaluate(_Y_DENOMINATOR, x, p), -1, p) % p,
    )
