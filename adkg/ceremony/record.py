"""A ceremony's public result, which anyone can check."""

from hashlib import sha256
from typing import Any, Self

from msgspec.structs import replace

from adkg.ceremony import files
from adkg.ceremony.card import is_signed
from adkg.ceremony.files import StrPath
from adkg.ceremony.members import Member, member_tables
from adkg.ceremony.points import ONLY_KEY, Position, fields_of_points, read_points, write_points
from adkg.ceremony.sizes import DIGEST_SIZE, SIGNATURE_SIZE
from adkg.ceremony.terms import OPTIONAL_FIELDS, TERMS_FIELDS, Terms
from adkg.crypto import InvalidData, SharedKey, digest, verify_degree
from adkg.errors import AdkgError, UsageError
from adkg.protocols.blocks import bitmap
from adkg.protocols.dkg.handover import endorsed
from adkg.protocols.dkg.key_table import KeyTable, name_of_set, root_above
from adkg.protocols.dkg.outcome import (
    ENDORSEMENT_SIZE,
    Outcome,
    pack_dealers,
    result_digest,
    split_points,
    split_vectors,
)
from adkg.protocols.runtime.committee import MAX_MEMBERS, REFRESH, RESHARE, Committee, Holders

_FIELDS = (
    "format",
    "version",
    *TERMS_FIELDS,
    "n",
    "epoch",
    "test",
    "fingerprint",
    "dealers",
    "commitments_hash",
    "members",
    "signatures",
)
_PARTS = (
    "terms",
    "dealers",
    "commitments_hash",
    "points",
    "signatures",
    "place",
    "endorsements",
    "position",
    "table",
)


class Record:
    """The terms, the public key and public shares, and the signatures of those who hold a share.

    That of one key of a set also has its `position`. That of a whole set has the `table` of all its
    keys, and otherwise describes the first.
    """

    def __init__(
        self,
        terms: Terms,
        dealers: list[int],
        commitments_hash: bytes,
        points: list[bytes],
        signatures: dict[int, bytes],
        place: str = "the record",
        endorsements: dict[int, bytes] | None = None,
        position: Position = ONLY_KEY,
        table: KeyTable | None = None,
    ) -> None:
        self.terms = terms
        self.position = position
        self.table = table
        self.dealers = dealers
        self.commitments_hash = commitments_hash
        self.points = points
        """The public key, and then the public shares of members 1 to n."""
        self.signatures = signatures
        self.place = place
        """What messages call it, which is the path of its file if it has one."""
        self.endorsements = endorsements or {}
        """After a reshare: the signatures of the old members who dealt, by their old numbers."""

        self.n = len(terms.members)
        self.faults = terms.faults
        self.threshold = terms.threshold
        self.count = terms.count
        self.number = position.number
        self.curve = terms.curve
        self.domain = terms.domain
        self.method = terms.method
        self.epoch = terms.epoch
        self.sole_successor = terms.sole_successor
        self.beacon = terms.beacon
        self.validators = terms.validators
        self.test = terms.test
        """The key comes from the simulator, and anyone can work out its secret."""
        self.fingerprint = terms.sid().hex()
        self.public_key = points[0]
        self.public_shares = points[1:]
        self._is_verified = False

    def __repr__(self) -> str:
        return f"<Record {self.threshold} of {self.n}, {self.curve}: {self.public_key.hex()}>"

    @property
    def is_set(self) -> bool:
        return self.table is not None

    @property
    def public_keys(self) -> list[bytes]:
        """All that this record has."""
        return self.table.column(0) if self.table else [self.public_key]

    def key(self, number: int) -> "Record":
        """The record of one key of this set, from 1. It verifies alone."""
        if self.table is None and number == self.number:
            return self
        if self.table is None or number not in self.table.numbers:
            has = f"keys 1 to {self.count}" if self.table else f"only key {self.number}"
            raise UsageError(f"{self.place}: it has {has}, and not key {number}. Choose another.")
        return self.at(Position(number, self.table.path(number)), self.table.row(number))

    def at(self, position: Position, row: bytes) -> "Record":
        """Another key of the same set. If it is not, the digest is another."""
        return self._with(points=split_points(row, self.curve), position=position, table=None)

    def with_table(self, table: KeyTable) -> "Record":
        """The whole set. If it is another, so is the digest."""
        points = split_points(table.row(1), self.curve)
        return self._with(points=points, position=Position(1, table.path(1)), table=table)

    def require_one_key(self) -> None:
        if self.table:
            raise UsageError(
                f"{self.place}: it is the record of a set of {self.count} keys. Give that of one "
                f"key, as from `adkg export --format record --key {self.terms.key}/1`."
            )

    def describe_use(self) -> dict[str, object]:
        """The fields that a JSON output gains if the key has a use."""
        return self.terms.use.to_dict(self.public_key) if self.terms.use else {}

    @property
    def signers(self) -> list[int]:
        """The members who signed that they hold their share. `verify` checks that they did."""
        return sorted(self.signatures)

    def verify(self, previous: "Record | None" = None) -> None:
        """Raise AdkgError unless the degree is right and more than t members signed, all validly.

        That shows that the listed members made this key. Who they are is for the reader to judge,
        by the fingerprint or their identity keys. Given the `previous` epoch's record, which the
        caller has verified, it also checks that that committee passed the key on to this one.
        """
        self.verify_contents()
        if len(self.signatures) <= self.faults:
            raise self.invalid(
                f"it has too few signatures: {len(self.signatures)}, where it takes "
                f"{self.faults + 1} to be sure of an honest one"
            )
        if previous is not None:
            self.verify_descent(previous)

    def verify_descent(self, previous: "Record") -> None:
        """Raise unless the committee of `previous` passed its key on to this one."""
        if self.is_set and not previous.is_set:
            raise UsageError(
                f"{previous.place}: it is the record of one key, and says nothing of the others "
                f"in {self.place}. Give that of the whole set, or verify one key against it."
            )
        if previous.is_set and not self.is_set:
            return self.verify_descent(previous.key(self.number))
        if (self.number, self.public_keys) != (previous.number, previous.public_keys):
            raise self.invalid(f"its public key is not that of {previous.place}")
        if flaw := previous.flaw_in_successor(self.terms):
            raise self.invalid(flaw)
        if self.terms.operation == REFRESH:
            return None  # The same members have signed it.
        needed = previous.needed_to_reshare(sole_successor=self.sole_successor)
        if len(self.endorsements) != needed or max(self.endorsements) > previous.n:
            raise self.invalid(f"it is not endorsed by {needed} of the old members")
        statement = endorsed(self.terms.sid())
        for index, signature in self.endorsements.items():
            if not is_signed(previous.terms.members[index - 1].identity_key, statement, signature):
                cause = f"the endorsement by old {previous.label(index)} does not match it"
                raise self.invalid(cause)
        return None

    def flaw_in_successor(self, terms: Terms) -> str | None:
        """Why a ceremony on these terms cannot be this record's next."""
        if not terms.transition or terms.epoch != self.epoch + 1:
            return f"its epoch, {terms.epoch}, does not follow {self.epoch}, that of {self.place}"
        if terms.transition.previous != self.digest():
            return f"it continues from another record than {self.place}"
        kept = ["curve", "test", "count", "use"]
        if terms.operation == REFRESH:
            kept += ["faults", "threshold", "domain"]
            if tuple(member.identity_key for member in terms.members) != self.identity_keys:
                return f"it is a refresh, but its members are not those of {self.place}"
        for field in kept:
            if getattr(terms, field) != getattr(self.terms, field):
                return f"its {field} is not that of {self.place}, as a {terms.operation} requires"
        return None

    @property
    def identity_keys(self) -> tuple[bytes, ...]:
        return tuple(member.identity_key for member in self.terms.members)

    def needed_to_reshare(self, *, sole_successor: bool) -> int:
        """How many of these members must deal their shares.

        For a sole successor, any two such sets have an honest member in common (rule K.7).
        The threshold of a key with a use is high enough for that in every reshare.
        """
        if sole_successor:
            return max(self.threshold, (self.n + self.faults) // 2 + 1)
        return self.threshold

    @property
    def can_fork(self) -> bool:
        """Whether two sets of k members may have no honest one in common, and reshare apart."""
        return 2 * self.threshold <= self.n + self.faults

    def holders(self, *, sole_successor: bool) -> Holders:
        """What the next epoch's protocol needs to know of this one."""
        needed = self.needed_to_reshare(sole_successor=sole_successor)
        points = split_points(self.table.points, self.curve) if self.table else self.points
        return Holders(needed, self.domain, self.identity_keys, tuple(points))

    def committee(self) -> Committee:
        """For using this key. Each of a set has a `sid` of its own (rule M.7)."""
        committee = self.terms.committee()
        if self.count == 1:
            return committee
        return replace(committee, sid=digest("key-of-set", committee.sid, self.number), batch=1)

    def digest(self) -> bytes:
        """What the members sign: all of the record but their signatures."""
        # In a reshare, old member i deals under the number n + i.
        old_dealers = [self.n + i for i in self.endorsements]
        dealers = pack_dealers([*self.dealers, *old_dealers], self.n)
        points = b"".join(self.points)
        if self.count > 1:
            points = name_of_set(self.count, root_above(self.number, points, self.position.path))
        return result_digest(self.terms.sid(), dealers, self.commitments_hash, points)

    def with_signatures(self, signatures: dict[int, bytes]) -> "Record":
        return self._with(signatures=signatures, place="the record")

    def _with(self, **changes: Any) -> "Record":
        return Record(**{name: getattr(self, name) for name in _PARTS} | changes)

    def verify_once(self) -> None:
        self.require_one_key()
        if not self._is_verified:
            self.verify()
            self._is_verified = True

    def label(self, index: int) -> str:
        return self.terms.label(index)

    def shared_key(self) -> SharedKey:
        self.require_one_key()
        try:
            return SharedKey(self.curve, self.domain, self.threshold, self.points)
        except InvalidData as error:
            raise self.invalid(f"in its public key, {error}") from None

    def verify_contents(self) -> None:
        """Check all but the number of signatures, which is still growing in a member's own copy."""
        self._verify_degree(self.points, "")
        if len(self.dealers) < self.n - self.faults:
            raise self.invalid(f"it has fewer than n - t = {self.n - self.faults} dealers")
        if bool(self.endorsements) != (self.terms.operation == RESHARE):
            raise self.invalid("a reshare has endorsements, and nothing else does")
        signed = self.digest()
        for index, signature in self.signatures.items():
            if not is_signed(self.terms.members[index - 1].identity_key, signed, signature):
                raise self.invalid(f"the signature of {self.label(index)} does not match it")
        if table := self.table:
            for number in table.numbers[1:]:
                points = split_points(table.row(number), self.curve)
                self._verify_degree(points, f"in key {number}, ")

    def _verify_degree(self, points: list[bytes], where: str) -> None:
        try:
            verify_degree(self.curve, points, self.threshold, self.domain)
        except InvalidData as error:
            raise self.invalid(f"{where}{error}") from None

    @classmethod
    def load(cls, path: StrPath) -> Self:
        """Read a record, without verifying it."""
        return cls.from_json(files.read_long_text(path), str(path))

    @classmethod
    def from_json(cls, text: str, place: str = "record") -> Self:
        fields = files.parse(text, place, "record")
        fields.expect([*_FIELDS, *fields_of_points(fields)], [*OPTIONAL_FIELDS, "endorsements"])
        members = [Member.from_fields(table) for table in member_tables(fields)]
        n = len(members)
        terms = Terms.from_fields(fields, members)
        points, position, table = read_points(fields, terms)
        record = cls(
            terms=terms,
            points=points,
            position=position,
            table=table,
            dealers=fields.members("dealers", n),
            signatures=fields.by_member("signatures", n, SIGNATURE_SIZE),
            commitments_hash=fields.hex("commitments_hash", DIGEST_SIZE),
            place=place,
        )
        if "endorsements" in fields:
            record.endorsements = fields.by_member("endorsements", MAX_MEMBERS, ENDORSEMENT_SIZE)
        if fields.hex("fingerprint", DIGEST_SIZE).hex() != record.fingerprint:
            raise record.invalid("its fingerprint does not match its terms and members")
        if fields.integer("epoch") != record.epoch:
            raise record.invalid("its epoch is not 0, as that of a new key is")
        return record

    def to_json(self) -> str:
        members = [
            {"index": j, **member.to_fields()} for j, member in enumerate(self.terms.members, 1)
        ]
        values = {
            **self.terms.to_fields(),
            "domain": self.domain,
            "n": self.n,
            "epoch": self.epoch,
            "test": self.test,
            "fingerprint": self.fingerprint,
            **write_points(self.terms, self.points, self.position, self.table),
            "dealers": self.dealers,
            "commitments_hash": self.commitments_hash.hex(),
            "members": members,
            "signatures": {str(j): self.signatures[j].hex() for j in self.signers},
        }
        if self.endorsements:
            values["endorsements"] = {
                str(i): signature.hex() for i, signature in self.endorsements.items()
            }
        return files.to_json("record", values)

    @classmethod
    def of_outcome(cls, terms: Terms, outcome: Outcome) -> Self:
        """The record of a run that has just ended. Nobody has signed it yet."""
        n = len(terms.members)
        _, endorsements = split_vectors(outcome, n)
        table = KeyTable(outcome.points, terms.curve, n)
        is_set = terms.count > 1
        return cls(
            terms=terms,
            dealers=[dealer for dealer in bitmap.unpack(outcome.dealers) if dealer <= n],
            commitments_hash=sha256(outcome.vectors).digest(),
            points=split_points(table.row(1), terms.curve),
            position=Position(1, table.path(1)) if is_set else ONLY_KEY,
            table=table if is_set else None,
            signatures={},
            endorsements=endorsements,
        )

    def shortfall(self) -> str | None:
        """A warning, if too few shares are confirmed to use the key or to lose one."""
        count = len(self.signatures)
        if count > self.threshold:
            return None
        state = "there is none to spare" if count == self.threshold else "it may not be usable yet"
        return f"{count} shares are confirmed and the key needs {self.threshold}, so {state}."

    def invalid(self, cause: str) -> AdkgError:
        return AdkgError(
            f"{self.place} is not valid: {cause}. Do not use this key; ask a member for its "
            "record (`adkg export --format record`)."
        )
