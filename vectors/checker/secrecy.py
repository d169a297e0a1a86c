"""Secrecy by rank: what a coalition's scalars determine.

The unknowns are the pads, which make up the dealers' polynomials, and any old polynomials. Every
scalar that is sent or kept is a linear form in them. If a view's span leaves all B keys free, they
are jointly uniform given that view.

This ignores group elements, which fix the keys for whoever can take logarithms. It ignores proofs,
and takes the outputs of hashes as independent.
"""

from collections.abc import Collection, Iterator
from itertools import combinations, product

from . import messages as m
from .dealing import Sharing
from .extractor import extract
from .forms import Form, Span
from .polynomials import evaluate
from .refusal import require
from .run import Run
from .vector import Vector


def _unknowns(values: list[int]) -> list[Form]:
    return [Form.unknown(value) for value in values]


class Secrecy:
    def __init__(self, run: Run, vector: Vector) -> None:
        assert run.derivation
        self.c = c = run.c
        self.public: list[Form] = []
        """What is on the wire, whoever it is sent to, and what complaints have opened."""
        self.private: dict[int, list[Form]] = {j: [] for j in c.everyone}
        """The pads that each member can compute."""
        self.of_holder: dict[int, list[Form]] = {}
        """By old number, the old shares, and the pads of the dealing that they seed."""

        self.old = [_unknowns(polynomial) for polynomial in c.old_polynomials]
        self.old_numbers = dict(c.old_numbers)
        if c.file.operation == "refresh":
            self.old_numbers = {j: j for j in c.everyone}
        for i in range(1, c.old.n + 1) if c.old else []:
            self.of_holder[i] = [evaluate(f, c.old_point(i), c.q) for f in self.old]
        for p, shares in c.old_shares.items():
            self._tie(self.of_holder[c.old_numbers[p]], c.group.encode(*shares))

        self.sharings = {d: self._deal(run, d) for d in run.dealings}
        self.T = run.derivation.T
        for entry in vector.messages:
            self._overhear(run, m.read(entry))

        self.keys = self._final(0)
        public_keys = [c.public(key.value(c.q)) for key in self.keys]
        require(public_keys == [row[0] for row in run.derivation.rows], "a form is not the key's")
        self.shares = {j: self._final(c.point(j)) for j in c.everyone}
        for j, texts in vector.shares.items():
            self._tie(self.shares[j], bytes.fromhex("".join(texts)))

    def _tie(self, forms: list[Form], real: bytes) -> list[Form]:
        values = [form.value(self.c.q) for form in forms]
        require(self.c.group.encode(*values) == real, "a form does not have the real value")
        return forms

    def _publish(self, values: list[Form], pads: list[Form], ciphertext: bytes) -> None:
        self.public += self._tie([v - pad for v, pad in zip(values, pads, strict=True)], ciphertext)

    def _deal(self, run: Run, d: int) -> Sharing[Form]:
        c, dealing = self.c, run.dealings[d]
        pads = {j: _unknowns(dealing.pads[j]) for j in c.everyone}
        sharing = Sharing(c, pads, self.of_holder[d - c.n] if d > c.n else [])
        self.public += self._tie(sharing.offsets, c.group.encode(*dealing.sharing.offsets))
        for j in c.everyone:
            (self.of_holder[d - c.n] if d > c.n else self.private[d]).extend(pads[j])
            if j in c.members:
                self.private[j] += pads[j]
            if j > c.t + 1:  # A spoiled ciphertext differs from the true one by a constant.
                self._publish(sharing.share(j), pads[j], dealing.true_ciphertexts[j])
        return sharing

    def _overhear(self, run: Run, sent: m.Sent[m.Message]) -> None:
        c, message, i, j = self.c, sent.message, sent.sender, sent.to[0]
        if isinstance(message, m.Complain | m.DispersedComplain):
            self.public += _unknowns(run.dealings[message.dealer].pads_of(i, message.proof[:32]))
        elif isinstance(message, m.Help | m.Randex):
            if isinstance(message, m.Help):
                values = self.sharings[message.dealer].share(i)
                pads = _unknowns(c.help_pads(len(values), message.dealer, i, j))
            else:
                values, pads = self.z(c.point(j), i), _unknowns(c.randex_pads(i, j))
            self._publish(values, pads, message.ciphertext)
            self.private[i] += pads
            self.private[j] += pads

    def z(self, x: int, holder: int = 0) -> list[Form]:
        return extract(self.c, {d: self.sharings[d].share(holder) for d in self.T}, x)

    def _final(self, x: int) -> list[Form]:
        z = self.z(x)[::2]
        if self.c.file.operation != "refresh":
            return z
        return [evaluate(old, x, self.c.q) + z[b] for b, old in enumerate(self.old)]

    def view(self, coalition: Collection[int]) -> Span:
        """All that these members see."""
        forms = [form for j in coalition for form in self.private[j]]
        forms += [form for i in self._holders(coalition) for form in self.of_holder[i]]
        forms += [form for j in coalition if j in self.c.members for form in self.shares[j]]
        return Span(self.c.q).including(forms + self.public)

    def _holders(self, coalition: Collection[int]) -> set[int]:
        return {self.old_numbers[j] for j in coalition if j in self.old_numbers}

    def _thefts(self, coalition: Collection[int]) -> Iterator[tuple[list[Form], str]]:
        """Each way to have k - 1 final shares in all, and also the old k - 1 old ones."""
        c = self.c
        final = _supersets(set(coalition) & set(c.members), c.everyone, c.k - 1)
        holders = self._holders(coalition)
        old = _supersets(holders, self.of_holder, c.old.threshold - 1) if c.old else [holders]
        for members, old_members in product(final, old):
            forms = [form for j in members for form in self.shares[j]]
            forms += [form for i in old_members for form in self.of_holder[i]]
            yield (
                forms,
                f"the shares of {sorted(members)} and the old ones of {sorted(old_members)}",
            )

    def check_coalition(self, coalition: Collection[int]) -> int:
        c, view, who = self.c, self.view(coalition), f"members {sorted(coalition)}"
        require(view.freedom(self.keys) == c.B, f"secrecy fails: {who} learn of a key")
        views = 1
        for forms, stolen in self._thefts(coalition):
            is_secret = view.including(forms).freedom(self.keys) == c.B
            require(is_secret, f"secrecy fails: {who} learn of a key with {stolen}")
            views += 1
        return views

    def _check_that_views_can_tell(self) -> None:
        """Forms that left something out would pass for secret. So t + 1 members must learn all."""
        c = self.c
        view = self.view(c.members[: c.t + 1])
        z = [form for x in range(c.k) for form in self.z(x)]
        require(view.freedom(z) == 0, "the forms are incomplete: t + 1 members do not learn z")
        stolen = [form for j in c.members[: c.k] for form in self.shares[j]]
        require(Span(c.q).including(stolen).freedom(self.keys) == 0, "k shares are not the key")

    def check(self) -> int:
        """Returns the number of views. A faulty dealer is always one of the t."""
        c = self.c
        self._check_that_views_can_tell()
        faulty = {c.fault.dealer} if c.fault else set()
        return sum(map(self.check_coalition, _supersets(faulty, c.everyone, c.t)))


def _supersets(known: set[int], among: Collection[int], size: int) -> list[set[int]]:
    more = combinations(sorted(set(among) - known), max(0, size - len(known)))
    return [known.union(extra) for extra in more]
