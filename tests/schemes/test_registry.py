"""Choosing a scheme, and adding one."""

import asyncio
from hashlib import sha256

import pytest

import adkg
from adkg.crypto import InvalidData
from adkg.protocols.runtime.message import DIGEST_SIZE, Digest, Message
from adkg.protocols.signing.announcement import Announcement, judged_by
from adkg.schemes import registry
from adkg.schemes.scheme import Export, Request, Scheme, Signing, sid_of_message
from tests.support.commands import adkg as run
from tests.support.commands import refusal
from tests.support.memory import PATIENCE, Hub, Port
from tests.support.presigned import BBS, sample_homes

MESSAGE = b"pay 5 to carol"


class Nod(Message, frozen=True, tag="nod"):
    """The toy scheme's own message. Its signature is a hash that k members have sent."""

    value: Digest


def toy_signature(public_key, message):
    return sha256(public_key + message).digest()


def verify_toy(curve, public_key, signature, request):
    if signature != toy_signature(public_key, request.whole_message()):
        raise InvalidData("it is another toy")


def prepare_toy(signer, request):
    message = request.whole_message()
    k = signer.committee.k

    async def program(node):
        nods, changed = {}, node.signal()

        def on_nod(sender, nod):
            nods[sender] = nod.value
            changed.notify()

        announcement = Announcement(
            node, judged_by(lambda signature: verify_toy("", signer.public_key, signature, request))
        )
        node.on(Nod, on_nod, count=1, size=DIGEST_SIZE)
        node.send_all(Nod(toy_signature(signer.public_key, message)))
        await changed.until(lambda: len(nods) >= k)
        [signature] = set(nods.values())
        announcement.adopt(signature)
        await announcement.obtain()
        await announcement.offer()

    return Signing(sid=sid_of_message(signer, "toy", message), program=program, needed=k)


TOY = Scheme(
    name="toy",
    title="Toy",
    curves=("ed25519",),
    prepare=prepare_toy,
    verify=verify_toy,
    exports=[Export(name="toy", curves=("ed25519",), write=lambda asked: f"{asked.record.n}\n")],
)


@pytest.fixture
def homes(folder_of):
    return {j: adkg.Home(folder_of("ed25519") / f"node-{j}") for j in range(1, 5)}


@pytest.fixture
def with_toy(monkeypatch):
    """The one line that adding a scheme takes."""
    monkeypatch.setattr(registry, "SCHEMES", [*registry.SCHEMES, TOY])


def sign_in(homes, *schemes):
    """A signature in each scheme, all at once and over one transport for each member."""

    async def main():
        hub = Hub()
        ports = {j: Port(hub, j) for j in homes}
        calls = [
            adkg.sign(home, MESSAGE, transport=ports[j], scheme=scheme, linger=PATIENCE)
            for j, home in homes.items()
            for scheme in schemes
        ]
        return await asyncio.wait_for(asyncio.gather(*calls), PATIENCE)

    results = asyncio.run(main())
    assert not any(result.rejected for result in results)
    return [result.value for result in results[: len(schemes)]]


@pytest.mark.usefixtures("with_toy")
def test_a_new_scheme_signs_and_verifies_beside_the_usual_one(homes):
    key = homes[1].key().public_key
    toy, usual = sign_in(homes, "toy", None)
    assert toy == toy_signature(key, MESSAGE)
    adkg.verify_signature("ed25519", key, toy, MESSAGE, scheme="toy")
    adkg.verify_signature("ed25519", key, usual, MESSAGE)
    with pytest.raises(adkg.AdkgError, match="not valid: it is another toy"):
        adkg.verify_signature("ed25519", key, usual, MESSAGE, scheme="toy")
    with pytest.raises(adkg.AdkgError, match="not valid"):
        adkg.verify_signature("ed25519", key, toy, MESSAGE)


@pytest.mark.usefixtures("with_toy")
def test_the_commands_know_a_new_scheme_and_its_export(homes):
    key = homes[1].key().public_key
    check = ["verify-signature", "--curve=ed25519", "--public-key", key.hex(), "--message=x"]
    run(*check, "--signature", toy_signature(key, b"x").hex(), "--scheme=toy")
    assert run("export", "--home", homes[1].path, "--format=toy").stdout == "4\n"


def test_one_key_signs_in_both_schemes_of_its_curve(tmp_path):
    homes = sample_homes(BBS, tmp_path / "homes")
    key = homes[1].key().public_key
    usual, bls, bbs = sign_in(homes, None, "bls", " BBS ")
    assert usual == bls
    adkg.verify_signature(BBS, key, bls, MESSAGE)
    adkg.verify_bbs(key, bbs, [MESSAGE])
    check = ["verify-signature", "--curve", BBS, "--public-key", key.hex()]
    check += ["--signature", bbs.hex(), "--message-hex", MESSAGE.hex()]
    run(*check, "--scheme=bbs")
    assert "not valid" in refusal(*check, "--scheme=bls", status=1)


@pytest.mark.parametrize(
    ("curve", "name"),
    [
        ("bls12-381", "bls"),
        ("bls12-381-g2", "bls"),
        ("ristretto255", "frost"),
        ("ed25519", "frost"),
        ("secp256k1", "ecdsa"),
    ],
)
def test_each_curve_has_its_usual_scheme(curve, name):
    assert registry.find(curve, None, Request.of(MESSAGE)).name == name


@pytest.mark.parametrize(
    ("scheme", "in_library", "on_command_line"),
    [
        ("rsa", "^scheme 'rsa' is not known. Choose one of: bls, frost", "--scheme 'rsa' is not"),
        ("", "^scheme '' is not known", "--scheme '' is not known"),
        ("ecdsa", "on ed25519, and ECDSA needs one on secp256k1", "another key or scheme"),
    ],
)
def test_a_wrong_scheme_is_refused_before_anything_is_dialled(
    homes, scheme, in_library, on_command_line
):
    key = homes[1].key().public_key
    with pytest.raises(adkg.UsageError, match=in_library):
        asyncio.run(adkg.sign(homes[1], MESSAGE, scheme=scheme))
    with pytest.raises(adkg.UsageError, match=in_library):
        adkg.verify_signature("ed25519", key, bytes(64), MESSAGE, scheme=scheme)
    flags = ["--message=x", f"--scheme={scheme}"]
    assert on_command_line in refusal("sign", "--home", homes[1].path, *flags)
    check = ["verify-signature", "--curve=ed25519", "--public-key", key.hex(), "--signature=00"]
    assert on_command_line in refusal(*check, *flags)
