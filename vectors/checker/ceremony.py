"""A ceremony's terms, its people and their secrets: the ceremony file, and "Seeds and pads"."""

from . import signatures
from .groups import RISTRETTO, WORKING_GROUPS, twin
from .hashes import Field, H, secret
from .outcome import PreviousRecord, read_previous
from .polynomials import evaluate, interpolate
from .refusal import require
from .vector import CeremonyFile, Vector, unhex


def fingerprint(file: CeremonyFile) -> bytes:
    fields: list[Field] = [1, file.operation, file.curve, unhex(file.id), file.key, file.test]
    fields += [file.faults, file.threshold, len(file.members)]
    for card in file.members:
        fields += [card.name, unhex(card.identity_key), unhex(card.encryption_key)]
    if file.operation != "keygen":
        fields += [file.epoch, unhex(file.previous), len(file.absent), *sorted(file.absent)]
    if file.domain != "integers":
        fields += ["domain", file.domain]
    if file.coin:
        fields += ["coin", file.coin]
    if file.sole_successor:
        fields += ["sole_successor"]
    if file.dispersal:
        fields += ["dispersal"]
    if file.count > 1:
        fields += ["count", file.count]
    return H("sid", *fields)


def member_point(member: int, n: int, domain: str, q: int) -> int:
    if domain == "integers":
        return member
    return pow(7, (q - 1) // (1 << (n - 1).bit_length()) * (member - 1), q)


class Ceremony:
    def __init__(self, vector: Vector) -> None:
        self.file = file = vector.ceremony
        self.fault = vector.fault
        self.n, self.t, self.k, self.B = len(file.members), file.faults, file.threshold, file.count
        self.group = WORKING_GROUPS[file.curve]
        self.q = self.group.q
        self.has_twins = file.curve == "bls12-381-g2"
        self._check_terms()
        self.sid = fingerprint(file)
        require(vector.h == self.group.H.hex(), "h is not the generator H")

        self.everyone = range(1, self.n + 1)
        self.members = [j for j in self.everyone if j not in file.absent]
        """Those who are not absent."""
        self.identity_seeds = {p.number: unhex(p.identity_seed) for p in vector.participants}
        self.seeds = {p.number: unhex(p.card_seed) for p in vector.participants if p.card_seed}
        self.guests = sorted(self.identity_seeds.keys() - self.seeds.keys())
        require(sorted(self.seeds) == self.members, "the card seeds are not the members'")
        seeds = [*self.seeds.values(), *self.identity_seeds.values()]
        require(all(len(seed) == 32 for seed in seeds), "a seed is not of 32 bytes")
        self.x = {j: RISTRETTO.scalar("decryption-key", seed) for j, seed in self.seeds.items()}
        self.X = {j: self._one_use_key(j) for j in self.everyone}
        self._check_cards()

        self.old: PreviousRecord | None = None
        self.old_rows: list[list[bytes]] = []
        self.old_polynomials: list[list[int]] = []
        self.old_numbers: dict[int, int] = {}
        self.old_shares = {
            p.number: self.group.decode(unhex("".join(p.old_shares)))
            for p in vector.participants
            if p.old_shares
        }
        if file.operation == "keygen":
            require(not self.guests and not self.old_shares, "a new key has no old members")
        else:
            self._meet_old_members()

        self.dealers = {j: j for j in self.members}
        """Who makes each dealing."""
        self.dealing_count = self.n
        self.holders_needed = 0
        if self.old and file.operation == "reshare":
            self.dealers |= {self.n + self.old_numbers[p]: p for p in self.old_shares}
            self.dealing_count += self.old.n
            majority = (self.old.n + self.old.faults) // 2 + 1
            self.holders_needed = max(self.old.threshold, majority if file.sole_successor else 0)

    def _check_terms(self) -> None:
        file, n, t = self.file, self.n, self.t
        require(t >= 1 and n > 3 * t and t < self.k <= n - t and self.B >= 1, "bad n, t, k or B")
        require([card.index for card in file.members] == [*range(1, n + 1)], "bad member numbers")
        require(len(file.absent) <= t, "too many are absent")
        require((file.epoch == 0) == (file.operation == "keygen"), "wrong epoch")
        version = 4 if self.B > 1 else 3 if file.dispersal else 2 if file.sole_successor else 1
        require(file.version == version, "wrong version of the ceremony file")
        if self.fault:
            require(1 <= self.fault.dealer <= n and t + 1 < self.fault.victim <= n, "bad fault")

    def _one_use_key(self, j: int) -> bytes:
        if j in self.x:
            return RISTRETTO.mul(self.x[j], RISTRETTO.G)
        return RISTRETTO.curve(b"adkg-v1-absent", self.sid + j.to_bytes(2, "big"))

    def _check_cards(self) -> None:
        for j in self.members:
            card, key = self.file.members[j - 1], self.identity_key(j)
            require(card.identity_key == key.hex(), f"member {j}'s identity key is not its seed's")
            require(card.encryption_key == self.X[j].hex(), f"member {j}'s one-use key is wrong")
            signed = H("card", card.name, key, self.X[j])
            signatures.verify(key, signed, unhex(card.signature or ""), f"member {j}'s card")

    def _meet_old_members(self) -> None:
        self.old, self.old_rows = read_previous(self.file)
        old_keys = [card.identity_key for card in self.old.members]
        keys = {p: self.identity_key(p).hex() for p in self.identity_seeds}
        self.old_numbers = {
            p: old_keys.index(key) + 1 for p, key in keys.items() if key in old_keys
        }
        staying = {keys[j] for j in self.members}
        leaving = dict(enumerate((key for key in old_keys if key not in staying), self.n + 1))
        require({g: keys[g] for g in self.guests} == leaving, "the guests are not those who leave")
        for p, shares in self.old_shares.items():
            require(p in self.old_numbers, f"participant {p} is no old member")
            expected = [row[self.old_numbers[p]] for row in self.old_rows]
            require(
                [*map(self.public, shares)] == expected, f"participant {p}'s old share is wrong"
            )
        require(len(self.old_shares) >= self.old.threshold, "too few hold old shares")
        holders = sorted(self.old_shares)[: self.old.threshold]
        points = [0, *(self.old_point(i) for i in range(1, self.old.n + 1))]
        for b, row in enumerate(self.old_rows):
            known = {points[self.old_numbers[p]]: self.old_shares[p][b] for p in holders}
            polynomial = interpolate(known, self.q)
            values = [evaluate(polynomial, x, self.q) for x in points]
            require([*map(self.public, values)] == row, "an old row is not on one polynomial")
            self.old_polynomials.append(polynomial)
        if self.file.operation == "refresh":
            before = (old_keys, self.old.faults, self.old.threshold, self.old.domain)
            now = [card.identity_key for card in self.file.members]
            require(before == (now, self.t, self.k, self.file.domain), "a refresh changes terms")

    def identity_key(self, participant: int) -> bytes:
        return signatures.identity_key(self.identity_seeds[participant])

    def point(self, member: int) -> int:
        return member_point(member, self.n, self.file.domain, self.q)

    def old_point(self, old_number: int) -> int:
        assert self.old
        return member_point(old_number, self.old.n, self.old.domain, self.q)

    def public(self, scalar: int) -> bytes:
        """A key or a share as a record shows it."""
        return twin(scalar % self.q) if self.has_twins else self.group.mul(scalar, self.group.G)

    def _pair(self, i: int, j: int) -> bytes:
        return secret("pair", self.sid, RISTRETTO.mul(self.x[i], self.X[j]))

    def help_pads(self, count: int, d: int, sender: int, recipient: int) -> list[int]:
        pair = self._pair(sender, recipient)
        return self.group.scalars(count, "help", self.sid, d, sender, recipient, pair)

    def randex_pads(self, sender: int, recipient: int) -> list[int]:
        pair = self._pair(sender, recipient)
        return self.group.scalars(2 * self.B, "randex", self.sid, sender, recipient, pair)

    def encrypt(self, values: list[int], pads: list[int]) -> bytes:
        return self.group.encode(*(v - pad for v, pad in zip(values, pads, strict=True)))
