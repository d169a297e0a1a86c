"""The Rust extension. Points and scalars are in their standard encodings; members count from 1."""

from collections.abc import Sequence
from typing import ClassVar, Self, final

__all__ = [
    "AmtDealing",
    "AmtPlayer",
    "AmtSharing",
    "BlsMessage",
    "ClassKey",
    "ClassParty",
    "ClassSecret",
    "Code",
    "CoinKey",
    "Dealing",
    "Dispersal",
    "Encryptor",
    "Evaluation",
    "FrostSession",
    "Handshake",
    "InvalidData",
    "KzgPolynomial",
    "MerkleTree",
    "Nonces",
    "Opening",
    "Party",
    "Powers",
    "Presignature",
    "PresignedRequest",
    "Presigner",
    "ResponsePart",
    "SampleShares",
    "Secret",
    "Share",
    "ShareSet",
    "SharedKey",
    "Stream",
    "Tally",
    "ThresholdBase",
    "Transcript",
    "Vector",
    "back_ends",
    "check_point",
    "descriptor_checksum",
    "ecdsa_to_der",
    "from_base58",
    "hash160",
    "hash_to_curve",
    "keccak256",
    "largest_scalar",
    "multi_exp",
    "point_size",
    "repeat_class_power",
    "repeat_unit",
    "segwit_address",
    "to_base58",
    "uncompressed_key",
    "verify_bls",
    "verify_degree",
    "verify_frost",
    "verify_signature",
]

class InvalidData(ValueError):
    """Bytes were refused. The message is a fixed text, and never holds a secret."""

def point_size(curve: str) -> int: ...
def largest_scalar(curve: str) -> tuple[bytes, bool]:
    """The encoding of the group order minus one, and whether scalars are big-endian."""

def check_point(curve: str, point: bytes) -> None:
    """Raise unless this is the canonical encoding of a point of the prime-order group."""

def hash_to_curve(curve: str, tag: bytes, message: bytes) -> bytes: ...
def multi_exp(curve: str, terms: Sequence[tuple[bytes, bytes]]) -> bytes:
    """The sum of scalar times point. Variable time: for public scalars."""

def verify_degree(curve: str, points: Sequence[bytes], k: int, domain: str = "integers") -> None:
    """Raise unless the key, which is not zero, and the public shares have degree exactly k - 1."""

def verify_signature(identity_key: bytes, message: bytes, signature: bytes) -> None: ...
def repeat_unit(curve: str, count: int) -> None:
    """Do `count` constant-time variable-base multiplications: the benchmarks' unit of CPU."""

def back_ends() -> list[str]:
    """The instruction sets of this processor that the curve libraries have code for."""

@final
class Secret:
    """Thirty-two bytes that stay in Rust and are wiped: a seed, a storage key or a key share."""

    @staticmethod
    def random() -> Secret: ...
    @staticmethod
    def from_bytes(data: bytes) -> Secret: ...
    @staticmethod
    def stretch(passphrase: bytes, salt: bytes, memory_kib: int, passes: int) -> Secret:
        """A storage key, by Argon2id."""
    def seal(self, context: bytes, secret: Secret) -> bytes: ...
    def unseal(self, context: bytes, sealed: bytes) -> Secret: ...
    def encrypt(self, nonce: bytes, plain: bytes) -> bytes:
        """ChaCha20-Poly1305 under this key."""
    def decrypt(self, nonce: bytes, sealed: bytes) -> bytes: ...
    def keystore(self, password: bytes, salt: bytes, iv: bytes) -> tuple[bytes, bytes]:
        """This share's EIP-2335 ciphertext and checksum."""
    def identity_key(self) -> bytes:
        """The Ed25519 public key of this seed."""
    def sign(self, message: bytes) -> bytes: ...
    def encryption_key(self) -> bytes:
        """The one-use ristretto255 public key of this seed."""
    def public_share(self, curve: str) -> bytes:
        """This scalar times the standard generator."""
    def reveal(self) -> bytes:
        """A copy that cannot be wiped. Only for an export that the user asked for."""
    def duplicate(self) -> Secret:
        """A copy for another owner. Erasing one leaves the other."""
    def erase(self) -> None: ...

@final
class ShareSet:
    """A member's share of each key of a set. They stay in Rust, and keys count from 1."""

    SEALED_SIZE: ClassVar[int]
    """Of each share."""

    def __new__(cls, shares: Sequence[Secret]) -> Self: ...
    def seal(self, key: Secret) -> bytes:
        """Each share in turn, under a key that must serve for nothing else."""
    @staticmethod
    def unseal(key: Secret, sealed: bytes) -> ShareSet: ...
    @staticmethod
    def unseal_share(key: Secret, number: int, sealed: bytes) -> Secret: ...
    def share(self, number: int) -> Secret:
        """A copy, which erasing the set does not reach."""
    def seed(self) -> Secret:
        """A hash of all the shares."""
    def public_shares(self, curve: str) -> list[bytes]: ...
    def duplicate(self) -> ShareSet: ...
    def erase(self) -> None: ...

@final
class MerkleTree:
    """Positions count from 0."""

    def __new__(cls, leaves: Sequence[bytes]) -> Self: ...
    @property
    def root(self) -> bytes: ...
    def path(self, position: int) -> bytes: ...
    @staticmethod
    def path_size(leaves: int) -> int: ...
    @staticmethod
    def root_above(leaf: bytes, position: int, path: bytes) -> bytes: ...

@final
class Tally:
    """One vote of `width` bytes per sender and instance; only a sender's first counts."""

    def __new__(
        cls,
        senders: int,
        instances: int,
        width: int,
        thresholds: Sequence[int],
        turnout: int | None = None,
    ) -> Self: ...
    def add(self, sender: int, bitmap: bytes, values: bytes) -> bool:
        """Count one value for all the instances, or one each. False if it has voted otherwise."""
    def add_one(self, sender: int, instance: int, value: bytes) -> bool: ...
    def repeat(self, source: Tally, sender: int, bitmap: bytes) -> tuple[bool, bytes | None]:
        """As `add`, with the values it voted in `source`. Also returns those not there yet."""
    def crossed(self) -> list[int]:
        """The instances in which a value reached a threshold, or votes came at or past turnout."""
    def count(self, instance: int, value: bytes) -> int: ...
    def voters(self, instance: int) -> list[int]: ...
    def quorum(self, instance: int, size: int) -> bytes | None:
        """A value with at least `size` votes."""

@final
class Code:
    """A Reed-Solomon code in which `dimension` fragments hold a payload of `length` bytes."""

    def __new__(cls, dimension: int, length: int) -> Self: ...
    @property
    def fragment_size(self) -> int: ...
    def encode(self, payload: bytes, members: Sequence[int]) -> list[bytes]: ...
    def decode(self, fragments: dict[int, bytes], seed: Secret) -> bytes | None:
        """Correct up to half the spare fragments. With more errors the result may be wrong."""

@final
class Dispersal:
    """A block of ciphertexts, one for each member after the lowest `dimension`, under a root.

    A *proof* shows the ciphertext or the fragment of a member's piece to another member.
    """

    def __new__(cls, members: int, dimension: int, ciphertext_size: int) -> Self: ...
    def piece_size(self, member: int) -> int: ...
    def disperse(self, block: bytes) -> tuple[bytes, list[bytes]]:
        """The root, and each member's piece."""
    def check_piece(self, root: bytes, member: int, piece: bytes) -> None: ...
    def ciphertext(self, member: int, piece: bytes) -> bytes: ...
    def prove_ciphertext(self, member: int, piece: bytes) -> bytes: ...
    def prove_fragment(self, member: int, piece: bytes) -> bytes: ...
    def verify_ciphertext(self, root: bytes, member: int, proof: bytes) -> bytes:
        """The ciphertext in the proof. Raise unless it is the member's under the root."""
    def find_bad_fragments(self, root: bytes, proofs: dict[int, bytes]) -> list[int]: ...
    def rebuild(self, root: bytes, proofs: dict[int, bytes], member: int) -> bytes | None:
        """A piece, from `dimension` good proofs of fragments. None if no block has this root."""

@final
class Handshake:
    """Noise XK. The dialler passes the identity key that it expects, and the listener None."""

    def __new__(cls, identity: Secret, expected: bytes | None, prologue: bytes) -> Self: ...
    def write(self, payload: bytes) -> bytes: ...
    def read(self, message: bytes) -> bytes: ...
    def is_with(self, peer: bytes) -> bool:
        """Whether it is complete, and the other end holds the identity key `peer`."""
    def finish(self, peer: bytes, max_frame: int) -> Stream:
        """Raise unless `is_with(peer)`."""

@final
class Stream:
    def seal(self, frame: bytes) -> bytes: ...
    def open(self, data: bytes) -> list[bytes]:
        """The frames that these bytes complete."""

@final
class Dealing:
    """A dealing that has passed the public checks."""

@final
class Share:
    """A member's good share of one dealing. Secret."""

@final
class CoinKey:
    """A member's share of one agreement's coin key, with the public commitment. Secret."""

@final
class Evaluation:
    """A member's point on the key polynomial, and on its blinder. Secret."""

@final
class Transcript:
    """The agreed dealers' commitments, and the KEY messages verified against them so far."""

@final
class Party:
    """One member's computations. The same seed and inputs always give the same bytes.

    Messages come as a map from sender to bytes. `verify_*` raises, and `find_bad_*` returns the
    senders at fault. Private messages (HELP, RANDEX) are encrypted to the recipient's one-use key.

    `operation` is keygen, refresh, reshare (from `holders`: their n, k and domain), sample (a
    `batch` of polynomials) or input (a `batch` of values). Old holder i is dealer n + i. The first
    three are of a `batch` of keys, and then each list of points has one key's after another's.
    A `salt` enters all its randomness but the one-use key.
    """

    def __new__(
        cls,
        curve: str,
        sid: bytes,
        t: int,
        k: int,
        me: int,
        seed: Secret,
        encryption_keys: Sequence[bytes],
        domain: str = "integers",
        operation: str = "keygen",
        batch: int = 1,
        holders: tuple[int, int, str] | None = None,
        salt: Secret | None = None,
    ) -> Self: ...
    @property
    def keys(self) -> int:
        """How many the set has, or 1."""
    def erase(self) -> None:
        """Wipe its keys and every Share, CoinKey, Evaluation and Opening that it made."""
    def randomness(self, label: str) -> Secret: ...
    def dealing_size(self, dealer: int) -> int: ...
    def deal(self, given: Sequence[bytes] = ...) -> bytes: ...
    def hand_over(self, share: Secret | ShareSet, endorsement: bytes) -> bytes:
        """An old holder's dealing of its share. The endorsement's 64 bytes end it."""
    def verify_holder(self, dealing: Dealing, public_share: bytes) -> None:
        """For a set, its public share of each key in turn."""
    def receive_dealing(self, dealer: int, payload: bytes) -> tuple[Dealing, Share | None]:
        """Raise if a public check fails. The share is None if it is not good."""
    def receive_dealings(
        self, payloads: dict[int, bytes], dispersed: dict[int, bytes] | None = None
    ) -> dict[int, tuple[Dealing, Share | None] | str]:
        """By dealer, what `receive_dealing` returns, or the reason that it raises.

        Given this member's `dispersed` ciphertexts, the payloads are common parts.
        """
    def common_size(self, dealer: int) -> int: ...
    def ciphertext_size(self, dealer: int) -> int: ...
    def take_apart(self, dealer: int, dealing: bytes) -> tuple[bytes, bytes]:
        """Its ciphertexts, and what follows their root in its common part."""
    def key_commitments(self, dealing: Dealing) -> bytes: ...
    def complain(self, dealing: Dealing) -> bytes: ...
    def verify_complaint(
        self, dealing: Dealing, victim: int, complaint: bytes, dispersed: bytes = ...
    ) -> None:
        """Of a common part, it needs the victim's `dispersed` ciphertext."""
    def help(self, dealing: Dealing, share: Share, victim: int) -> bytes: ...
    def find_bad_help(self, dealing: Dealing, helps: dict[int, bytes]) -> list[int]:
        """The helpers whose HELP is malformed, or is not their share. Each is checked once."""
    def interpolate_help(self, dealing: Dealing, helps: dict[int, bytes]) -> Share:
        """From exactly t + 1 HELP. Only the result is checked: raise unless it is good."""
    def coin_key(
        self,
        agreement: int,
        dealings: Sequence[Dealing],
        shares: Sequence[Share],
        commitment: bytes | None = None,
    ) -> CoinKey:
        """With a proposer's `commitment`, raise unless that fits this member's share."""
    def coin_commitment(self, key: CoinKey) -> bytes: ...
    def coin_share(self, key: CoinKey, round: int) -> bytes: ...
    def find_bad_coin_shares(
        self, key: CoinKey, round: int, shares: dict[int, bytes]
    ) -> list[int]: ...
    def toss(self, key: CoinKey, round: int, shares: dict[int, bytes]) -> bool: ...
    def coin_value(self, key: CoinKey, round: int, shares: dict[int, bytes]) -> bytes:
        """All 32 bytes of the coin, of which `toss` gives one bit."""
    def transcript(self, dealers: Sequence[int], vectors: bytes) -> Transcript: ...
    def randex(self, transcript: Transcript, shares: Sequence[Share]) -> list[bytes]:
        """The message for each member in turn."""
    def interpolate_randex(self, messages: dict[int, bytes]) -> Evaluation:
        """From exactly t + 1 messages, unchecked."""
    def verify_evaluation(self, transcript: Transcript, evaluation: Evaluation) -> None: ...
    def locate_randex_errors(self, messages: dict[int, bytes]) -> list[int] | None:
        """Suspects, by error correction. They are certainly at fault if 2t + 1 senders remain."""
    def find_bad_randex(self, transcript: Transcript, messages: dict[int, bytes]) -> list[int]: ...
    def key_message(
        self, dealers: Sequence[int], evaluation: Evaluation, vectors: bytes = ...
    ) -> bytes:
        """Only a set's covers the dealers' `vectors`."""
    def find_bad_keys(self, transcript: Transcript, messages: dict[int, bytes]) -> list[int]:
        """The transcript remembers the good ones."""
    def public_shares(self, transcript: Transcript) -> list[bytes]:
        """The public key, then every member's public share, once k KEY messages were good."""
    def key_share(
        self, evaluation: Evaluation, refreshing: Secret | ShareSet | None = None
    ) -> Secret | ShareSet:
        """The one secret that outlives `erase`: the evaluation, plus any old share."""
    def refreshed(self, old: Sequence[bytes], update: Sequence[bytes]) -> list[bytes]:
        """The sums of the points. Raise if the update changes the key."""
    def update_between(self, old: Sequence[bytes], new: Sequence[bytes]) -> list[bytes]: ...

@final
class Vector:
    """A member's shares of several values, with the commitments to all members'. Secret."""

    @property
    def degree(self) -> int: ...
    @property
    def count(self) -> int: ...
    @staticmethod
    def dealt(party: Party, dealing: Dealing, share: Share) -> Vector: ...
    @staticmethod
    def sampled(party: Party, transcript: Transcript, evaluation: Evaluation) -> Vector: ...
    @staticmethod
    def constants(party: Party, transcript: Transcript, shares: Sequence[Share]) -> Vector:
        """The same values as `sampled` has, shared at degree t."""
    @staticmethod
    def linear(
        sources: Sequence[Vector],
        rows: Sequence[Sequence[tuple[bytes, int, int]]],
        constants: Sequence[bytes],
    ) -> Vector:
        """Each entry is a constant plus a row of terms: a weight, a source and an entry of that."""
    def reveal(self) -> list[bytes]: ...

@final
class Opening:
    """Reveals r, or with factors x * y + r. Errors are corrected unless it `has_proofs`."""

    def __new__(
        cls, party: Party, r: Vector, factors: tuple[Vector, Vector] | None = None
    ) -> Self: ...
    @property
    def has_proofs(self) -> bool: ...
    @property
    def size(self) -> int: ...
    def message(self) -> bytes: ...
    def ciphertexts(self) -> list[bytes]:
        """The message, encrypted to each member in turn. The pads depend on the commitments."""
    def decrypt(self, sender: int, ciphertext: bytes) -> bytes:
        """The sender's message, unchecked. Raise if its shares are not scalars."""
    def find_bad(self, messages: dict[int, bytes]) -> list[int]: ...
    def locate_errors(self, messages: dict[int, bytes]) -> list[int] | None:
        """Suspects. They are certainly at fault if degree + t + 1 senders remain."""
    def values(self, messages: dict[int, bytes]) -> list[bytes]: ...

def verify_bls(curve: str, key: bytes, message: bytes, signature: bytes) -> None:
    """Raise unless the curve has BLS, and this is the key's BLS signature of the message."""

def verify_frost(curve: str, key: bytes, message: bytes, signature: bytes) -> None:
    """Raise unless the curve has a ciphersuite, and the signature is valid in it.

    That of secp256k1 is BIP 340's, and takes only a key with even y.
    """

def hash160(data: bytes) -> bytes: ...
def keccak256(data: bytes) -> bytes: ...
def uncompressed_key(compressed: bytes) -> bytes:
    """x and then y, of a key on secp256k1."""

def to_base58(data: bytes) -> str: ...
def from_base58(text: str) -> bytes:
    """It takes quadratic time."""

def segwit_address(prefix: str, version: int, program: bytes) -> str: ...
def descriptor_checksum(descriptor: str) -> str: ...

@final
class BlsMessage:
    """Hashed to the curve once, for any number of keys."""

    def __new__(cls, curve: str, message: bytes) -> Self: ...
    def sign(self, share: Secret) -> bytes: ...
    def find_bad(self, signed: Sequence[tuple[SharedKey, bytes]]) -> list[int]:
        """The positions of the signatures that are not their keys'."""

@final
class SharedKey:
    """The public side of a key: `points` are the public key, then the public shares.

    Where a member may appear twice, contributions are a list, and `find_bad*` returns positions.
    """

    def __new__(cls, curve: str, domain: str, k: int, points: Sequence[bytes]) -> Self: ...
    def tweaked(self, negates: bool, offset: bytes) -> SharedKey:
        """The key or its negative, plus the offset. FROST signs with the same shares."""
    def bls_sign(self, share: Secret, message: bytes) -> bytes: ...
    def bls_combine(self, message: bytes, partials: dict[int, bytes]) -> bytes:
        """Interpolate k or more partials, unchecked. Raise unless the result verifies."""
    def bls_interpolate(self, partials: dict[int, bytes]) -> bytes:
        """The same, but the caller must verify the result."""
    def find_bad_partials(
        self, message: bytes, partials: Sequence[tuple[int, bytes]]
    ) -> list[int]: ...
    def coin_base(self, label: bytes) -> ThresholdBase: ...
    def protocol_coin_base(self, label: bytes) -> ThresholdBase:
        """Unrelated to every `coin_base`."""
    def encryptor(self) -> Encryptor: ...
    @property
    def capsule_size(self) -> int: ...
    def open_capsule(self, digest: bytes, capsule: bytes) -> ThresholdBase:
        """Raise unless the capsule was made for this key and digest."""
    def nonces(self, share: Secret, randomness: Sequence[Secret] | None = None) -> Nonces:
        """Fresh FROST nonces. Only the RFC's vectors pass the two `randomness` values."""
    def check_commitment(self, commitment: bytes) -> None: ...
    def session(self, message: bytes, commitments: Sequence[tuple[int, bytes]]) -> FrostSession:
        """Raise unless there are k or more valid commitments, of distinct members, in order."""

@final
class ThresholdBase:
    """A point that the members may raise to their shares: a coin's, or a valid ciphertext's."""

    def contribute(self, member: int, share: Secret, seed: Secret | None = None) -> bytes: ...
    def find_bad(self, contributions: Sequence[tuple[int, bytes]]) -> list[int]: ...
    def combine(self, contributions: dict[int, bytes]) -> Secret:
        """A hash of the point times the key. Raise unless there are k or more, all valid."""

@final
class Encryptor:
    """The secret behind one ciphertext."""

    def body_key(self) -> Secret: ...
    def capsule(self, digest: bytes) -> bytes: ...

@final
class Nonces:
    """A FROST signer's two nonces. They cannot be stored, and any attempt to sign wipes them."""

    @property
    def commitment(self) -> bytes: ...

@final
class FrostSession:
    """One FROST attempt: a message, and a list of signers' commitments."""

    def sign(self, member: int, share: Secret, nonces: Nonces) -> bytes: ...
    def verify_share(self, member: int, share: bytes) -> None: ...
    def aggregate(self, shares: Sequence[bytes]) -> bytes: ...

@final
class SampleShares:
    """For benchmarks: `count` decoded G1 signature shares, of scattered members of 2 count - 1."""

    def __new__(cls, domain: str, count: int) -> Self: ...
    @property
    def signature(self) -> bytes:
        """What they must aggregate to."""
    def aggregate(self, fast: bool | None = None) -> bytes:
        """With fast or naive Lagrange coefficients, or by default whichever is cheaper."""

@final
class Powers:
    """Verified powers of tau, for polynomials of exactly t coefficients."""

    @staticmethod
    def create(t: int) -> Powers: ...
    @staticmethod
    def decode(t: int, contributions: int, data: bytes) -> Powers: ...
    @staticmethod
    def encoded_size(t: int, contributions: int) -> int: ...
    def contribute(self) -> Powers: ...
    def encode(self) -> bytes: ...
    def receipts(self) -> list[bytes]: ...
    @property
    def t(self) -> int: ...
    @property
    def max_batch(self) -> int: ...
    def verify(
        self, commitment: bytes, points: Sequence[bytes], values: Sequence[bytes], proof: bytes
    ) -> None:
        """A KZG proof."""

@final
class KzgPolynomial:
    def __new__(cls, powers: Powers, coefficients: Sequence[bytes] | None = None) -> Self: ...
    def commit(self) -> bytes: ...
    def prove(self, points: Sequence[bytes]) -> tuple[list[bytes], bytes]:
        """The values, and their proof."""

@final
class AmtDealing:
    """A polynomial, with every share and its tree of proofs. Secret."""

    def erase(self) -> None: ...

@final
class AmtPlayer:
    """One member of a sharing or a key generation. `scheme` is amt, or kzg for the baselines."""

    def __new__(
        cls,
        powers: Powers,
        scheme: str,
        n: int,
        is_keygen: bool,
        session: bytes,
        me: int,
        seed: Secret,
    ) -> Self: ...
    def erase(self) -> None: ...
    def encryption_key(self) -> bytes: ...
    def deal(self, secret: Secret | None = None) -> AmtDealing: ...
    def announce(self, dealing: AmtDealing) -> bytes: ...
    def messages(self, dealing: AmtDealing, keys: dict[int, bytes]) -> dict[int, bytes]:
        """The share and proof for each of these members that has a valid encryption key."""
    def accept(self, announcements: dict[int, bytes]) -> list[int]:
        """Keep the valid ones, and return the other dealers."""
    def receive(
        self, keys: dict[int, bytes], messages: dict[int, bytes]
    ) -> tuple[list[int], int, int]:
        """The accepted dealers without a good share, and the batch and single checks it took."""
    def answer(self, dealing: AmtDealing, complainers: Sequence[int]) -> bytes: ...
    def verify_answer(self, dealer: int, complainers: Sequence[int], answer: bytes) -> None: ...
    def finish(self, qualified: Sequence[int]) -> AmtSharing: ...

@final
class AmtSharing:
    """The sum of the qualified dealings, with this member's share of it. Secret."""

    @property
    def commitment(self) -> bytes: ...
    def share(self) -> Secret: ...
    def reveal(self) -> bytes: ...
    def erase(self) -> None: ...
    def reconstruct(self, revealed: dict[int, bytes]) -> tuple[Secret | None, list[int], int]:
        """The secret if t are good, the members found to be wrong, and the pairings it took."""
    def public_share(self, seed: Secret) -> bytes: ...
    def public_shares(
        self, messages: dict[int, bytes], seed: Secret
    ) -> tuple[list[bytes], list[int]]:
        """The public key and then every public share, and the senders of wrong messages."""

@final
class ClassSecret:
    """A class-group decryption key, derived from other secrets."""

    def __new__(cls, context: bytes, secrets: Sequence[Secret]) -> Self: ...
    def publish(self, curve: str, context: bytes) -> bytes:
        """The public key and its proof of knowledge: always the same bytes."""
    def erase(self) -> None: ...

@final
class ClassKey:
    """A `publish`ed key. Its proof is checked, unless the same bytes have been before."""

    def __new__(
        cls, curve: str, context: bytes, published: bytes, *, is_verified: bool = False
    ) -> Self: ...

@final
class ClassParty:
    """One member's computations in the class-group key generation, all repeatable from `seed`.

    A `sum` is the product of the agreed dealings: each member's share, encrypted to that member.
    """

    def __new__(
        cls,
        curve: str,
        domain: str,
        sid: bytes,
        n: int,
        t: int,
        k: int,
        me: int,
        seed: Secret,
        secret: ClassSecret,
        roster: dict[int, ClassKey],
    ) -> Self: ...
    @property
    def dealing_size(self) -> int: ...
    def deal(self) -> bytes: ...
    def verify_dealing(self, dealer: int, dealing: bytes) -> None: ...
    def combine(self, dealings: Sequence[bytes]) -> bytes:
        """The sum. The dealings' proofs are not checked again."""
    def share(self, sum: bytes) -> Secret: ...
    def open(self, sum: bytes, share: Secret) -> bytes:
        """This member's public share, and then its proof."""
    def find_bad_openings(self, sum: bytes, openings: dict[int, bytes]) -> list[int]: ...
    def public_shares(self, openings: dict[int, bytes]) -> list[bytes]:
        """The public key, then every member's public share, from k or more good openings."""
    def erase(self) -> None: ...

@final
class Presigner:
    """One member's arithmetic for one presignature. A seed must be fresh, and then erased."""

    def __new__(
        cls, id: bytes, me: int, key: SharedKey, secret: ClassSecret, roster: dict[int, ClassKey]
    ) -> Self: ...
    @property
    def dealing_size(self) -> int: ...
    @property
    def response_size(self) -> int: ...
    def deal(self, seed: Secret) -> bytes: ...
    def verify_dealing(self, dealer: int, dealing: bytes) -> None: ...
    def respond(
        self, dealings: Sequence[bytes], share: Secret, seed: Secret
    ) -> tuple[bytes, Presignature]:
        """Once only, to the agreed dealings, which must have been verified."""
    def open_response(self, responder: int, response: bytes) -> ResponsePart:
        """After `respond`. Raise unless all of it verifies. This member's own is only decoded."""
    def erase(self) -> None: ...

@final
class ResponsePart:
    """What one response adds to a presignature."""

@final
class PresignedRequest:
    """What is to be signed, under which key."""

    @staticmethod
    def ecdsa(public_key: bytes, digest: bytes, tweak: bytes) -> PresignedRequest: ...
    @staticmethod
    def bbs(public_key: bytes, header: bytes | None, messages: Sequence[bytes]) -> PresignedRequest:
        """The IETF form, or without a header BBS+."""
    @property
    def name(self) -> bytes: ...
    def verify(self, signature: bytes) -> None:
        """For ECDSA: r, the low s, and the recovery id."""
    def verify_either_form(self, signature: bytes) -> None:
        """ECDSA, in DER too."""

def ecdsa_to_der(signature: bytes) -> bytes: ...
def repeat_class_power(count: int) -> None:
    """For benchmarks: variable-base exponentiations, of 963 bits, in secp256k1's class group."""

@final
class Presignature:
    """As secret as a share. A row is a member, its head, and its entries by responder."""

    @staticmethod
    def unseal(
        id: bytes, me: int, key: SharedKey, storage: Secret, context: bytes, sealed: bytes
    ) -> Presignature: ...
    def seal(self, storage: Secret, context: bytes) -> bytes: ...
    @property
    def id(self) -> bytes: ...
    @property
    def entry_size(self) -> int: ...
    @property
    def responders(self) -> list[int]: ...
    def add(self, part: ResponsePart) -> None:
        """This erases the part, whether or not it belongs."""
    def bind(self, request: PresignedRequest, coin: Secret) -> bytes:
        """The head of this member's row. It raises the second time."""
    def entries(self, responders: Sequence[int]) -> list[bytes]: ...
    def combine(self, rows: Sequence[tuple[int, bytes, dict[int, bytes]]]) -> bytes:
        """Raise unless the result verifies. The rows are in order, with entries for each other."""
    def verify_row(self, given: tuple[int, bytes, dict[int, bytes]]) -> None: ...
    def erase(self) -> None: ...
