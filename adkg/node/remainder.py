"""What is left for a participant to do in a ceremony, judged by what its home holds."""

import logging
from functools import partial
from typing import NamedTuple

from adkg.crypto import Held, Secret
from adkg.errors import AdkgError, UsageError
from adkg.home.journal import DamagedJournal
from adkg.home.ledger import Ledger
from adkg.protocols.dkg import roles
from adkg.protocols.dkg.events import Farewell
from adkg.protocols.dkg.generation import Secrets
from adkg.protocols.runtime.committee import REFRESH
from adkg.protocols.runtime.node import Node
from adkg.protocols.runtime.session import Program

log = logging.getLogger("adkg")


class Role(NamedTuple):
    program: Program
    is_fresh: bool
    """Whether the card, or an old share, has yet to be committed to the ceremony."""
    can_serve: bool = True
    """Whether it ends retired, with something to tell latecomers."""


class Remainder:
    def __init__(self, ledger: Ledger, generate: roles.Generate | None = None) -> None:
        self._ledger = ledger
        self._committee = ledger.ceremony.committee
        self._generate = generate
        self._may_vote = True
        self._unsealed: list[Held] = []

    def role(self) -> Role:
        ledger = self._ledger
        identity = ledger.home.unlock().identity
        seed = None if ledger.farewell else ledger.seed()
        old_share = ledger.held()
        self._unsealed += filter(None, (seed, old_share))
        if ledger.has_share and (seed is None or ledger.succession):
            # Never confirm, or erase for, a share that is no longer there.
            ledger.require_share()

        if seed is not None:
            return self._member(Secrets(identity=identity, seed=seed, old_share=old_share))
        # An old share is erased only on the others' word, whatever has become of the card.
        if ledger.succession and not ledger.farewell and (ledger.card is None or ledger.has_share):
            return self._holder(identity, old_share)
        if ledger.is_stored:
            return self._retired(identity)
        return self._onlooker(identity, old_share)

    def begin(self) -> None:
        """Commit the card and any old share. Until now both were free for another ceremony."""
        self._ledger.begin()
        if self._ledger.has_begun and self._ledger.seed():
            self._open_journal()

    def erase(self) -> None:
        """Wipe what the roles were given. One that never ran has not done so itself."""
        for secret in self._unsealed:
            secret.erase()

    def stop_voting(self, cause: str) -> None:
        self._may_vote = False
        log.warning(
            f"The journal cannot be used: {cause}. So as not to contradict itself, this member "
            "will not vote again. It gets its share when the others finish."
        )

    def _member(self, secrets: Secrets) -> Role:
        ledger = self._ledger
        if self._committee.operation == REFRESH and secrets.old_share is None:
            raise UsageError(
                f"{ledger.home.path}: the share that this refresh began with is gone. Restore the "
                "key's folder from a backup, or give the refresh up with `adkg abort`."
            )
        if other := self._generate:
            if ledger.has_begun:
                raise AdkgError(
                    f"{ledger.home.path}: its card has been in this run already, and a measurement "
                    "is never resumed. Make new orders from fresh cards."
                )
            return Role(lambda node: other(node, self._committee, secrets), is_fresh=True)
        if ledger.has_begun and self._may_vote:
            log.info("Resuming from the journal.")
            self._open_journal()

        async def generate(node: Node) -> None:
            stored = ledger.outcome() if ledger.has_share and not self._may_vote else None
            await roles.generate(node, self._committee, secrets, vote=self._may_vote, stored=stored)

        return Role(generate, is_fresh=not ledger.has_begun)

    def _holder(self, identity: Secret, old_share: Held | None) -> Role:
        """A guest, or a member who has its new share and has lost its one-use key."""
        is_guest = self._ledger.card is None
        program = partial(
            roles.hand_over_and_retire,
            committee=self._committee,
            identity=identity,
            old_share=old_share,
            stored=None if is_guest else self._ledger.outcome(),
        )
        return Role(program, is_fresh=is_guest)

    def _retired(self, identity: Secret) -> Role:
        ledger = self._ledger
        assert ledger.record is not None
        farewell = ledger.farewell or Farewell(done=False, randex={})
        ledger.retire(farewell)  # The last run may have died in the middle of this.
        program = partial(
            roles.serve_latecomers,
            committee=self._committee,
            identity=identity,
            outcome=ledger.outcome(),
            farewell=farewell,
            confirmed=ledger.record.signers,
            departed=ledger.departed,
        )
        return Role(program, is_fresh=False)

    def _onlooker(self, identity: Secret, old_share: Held | None) -> Role:
        ledger = self._ledger
        log.warning(
            "The one-use key of this member's card is not in the home, so it cannot get a "
            "share. It will only learn the public result."
        )
        if ledger.has_begun and ledger.succession and not ledger.succession.is_authorised:
            old_share = None  # The ceremony has been aborted here, which a rerun must not undo.
            self.erase()
        program = partial(
            roles.learn_outcome, committee=self._committee, identity=identity, old_share=old_share
        )
        return Role(program, is_fresh=old_share is not None, can_serve=False)

    def _open_journal(self) -> None:
        try:
            self._ledger.open_journal()
        except DamagedJournal as damage:
            self.stop_voting(str(damage))
