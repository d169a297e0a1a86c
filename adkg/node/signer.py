"""A real member's part in one signature. Nothing is written to the home."""

import asyncio
import logging
import os
from collections.abc import Mapping
from contextlib import ExitStack

from msgspec.structs import replace

from adkg.ceremony.plan import Ceremony
from adkg.ceremony.runner import Runner
from adkg.ceremony.transport import Transport
from adkg.crypto import digest
from adkg.errors import UsageError
from adkg.net.address import Address
from adkg.net.connection import Roster
from adkg.net.links import Links
from adkg.node.home import Home
from adkg.node.overview import checked_key
from adkg.node.wiring import Way, Wiring, keys_of, linger_after, listen_at
from adkg.protocols.channel import Channel
from adkg.protocols.events import Blame, Event, Signed
from adkg.protocols.limits import signing_budget
from adkg.protocols.signing import Signing
from adkg.schemes.partials import Combined, Rejection
from adkg.schemes.signatures import require_signing

log = logging.getLogger("adkg")

LINGER = 5.0
_REMIND_SECONDS = 5.0


class SigningNode:
    def __init__(
        self, home: Home, message: bytes, key: str | None, peers: Mapping[int, str] | None
    ) -> None:
        self.key, self.result = checked_key(home, key), Combined(b"", [])
        record = self.key.record
        require_signing(record.curve)
        if strangers := [j for j in peers or () if j not in range(1, record.n + 1)]:
            raise UsageError(f"--peer: there is no member {strangers[0]}. Use 1 to {record.n}.")
        self._home, self._message, self._peers = home, message, dict(peers or {})
        self._share, self._identity = self.key._share(), home._unlock().identity
        self._key_name = digest("signing-key", record.fingerprint, record.public_key)
        # Members link only if this matches, so only over the message that each operator gave.
        self._sid = digest("signing", self._key_name, message)
        self._signed = asyncio.Event()
        self._reported: set[tuple[int, str]] = set()

    async def run(
        self, *, listen: str | None, linger: float, transport: Transport | None = None
    ) -> Combined:
        if not linger >= 0:
            raise UsageError(f"--linger {linger} is not a number of seconds. Give 0 or more.")
        record, me = self.key.record, self.key.index
        committee = replace(record._terms.committee(), sid=self._sid)
        budget = signing_budget(record.n, record.threshold)
        runner = Runner(committee, me, send=self._send, observe=self._observe, budget=budget)
        keys, summary = keys_of(committee, me), lambda: self._key_name
        roster = Roster(me, self._identity, keys, self._sid, summary, self._explain, budget)
        addresses = {} if transport else self._addresses()
        with ExitStack() as stack:
            way: Way = transport or stack.enter_context(listen_at(str(addresses[me]), listen))
            self._wiring = Wiring(way, roster, addresses, runner, self._on_link)
            log.info(f"Signing as {record._terms.label(me)}. It takes {record.threshold} members.")
            await self._wiring.run(
                runner.run(self._sign), linger_after(self._signed, linger), self._remind(runner)
            )
        return self.result

    async def _sign(self, channel: Channel) -> None:
        record = self.key.record
        await Signing(
            channel,
            curve=record.curve,
            public_key=record.public_key,
            key=record._shared_key(),
            k=record.threshold,
            share=self._share,
            message=self._message,
            tag=os.urandom(64),
        ).run()

    async def _remind(self, runner: Runner) -> None:
        """Say whom it waits for, whenever that has changed."""
        record, said = self.key.record, None
        while True:
            await asyncio.sleep(_REMIND_SECONDS)
            heard = {self.key.index, *runner.heard}
            if heard != said and not self._signed.is_set():
                absent = [record._terms.label(j) for j in runner.peers if j not in heard]
                log.info(
                    f"Waiting: {len(heard)} members are here, and it takes {record.threshold} "
                    f"honest ones. Not here: {', '.join(absent[:12]) or 'nobody'}."
                )
                said = heard

    def _addresses(self) -> dict[int, Address]:
        record, given = self.key.record, self._peers
        file = self._home.path / "ceremonies" / record.fingerprint / "ceremony.toml"
        present = record._terms.committee().participants
        if present.keys() - given.keys():
            if not file.exists():
                raise UsageError(
                    f"{file}: it is missing, and it holds the members' addresses. Put a copy of "
                    "the ceremony file there, or give every member with --peer J=HOST:PORT."
                )
            given = {j: card.address for j, card in enumerate(Ceremony.load(file).cards, 1)} | given
        return {
            j: Address.parse(address, f"--peer {j}") for j, address in given.items() if j in present
        }

    def _explain(self, summary: bytes) -> str:
        if summary == self._key_name:
            return "it is signing another message. All must give exactly the same bytes"
        return "it is signing with another key or epoch, or is still in a ceremony. Check --key"

    def _send(self, peer: int, frame: bytes) -> None:
        self._wiring.carrier.send(peer, frame)

    def _on_link(self, peer: int) -> None:
        links = self._wiring.carrier
        assert isinstance(links, Links)
        problem = links.problems.get(peer, "")
        is_news = problem and not problem.startswith("cannot reach") and not self._signed.is_set()
        # Cut short, so that a stranger cannot fill the set by varying the details.
        if is_news and (peer, problem[:20]) not in self._reported:
            self._reported.add((peer, problem[:20]))
            log.warning(f"{self.key.record._terms.label(peer)}: {problem}.")

    def _observe(self, event: Event) -> None:
        match event:
            case Signed(signature):
                self.result = Combined(signature, self.result.rejected)
                self._signed.set()
                log.info("Signed. Offering the signature to the members who lack it.")
            case Blame(member, fault, reason):
                text = f"{self.key.record._terms.label(member)} is faulty ({fault}): {reason}."
                self.result.rejected.append(Rejection(member, fault, text))
                log.warning(text)


async def sign(
    home: Home,
    message: bytes,
    *,
    key: str | None = None,
    listen: str | None = None,
    transport: Transport | None = None,
    peers: Mapping[int, str] | None = None,
    linger: float = LINGER,
) -> Combined:
    """Sign with the members who were given the same message. It waits until k honest ones are.

    It returns when every member has the signature, or `linger` seconds after this one has.
    `peers` replaces members' addresses. It is safe to cancel and to call again.
    """
    node = await asyncio.to_thread(SigningNode, home, message, key, peers)
    return await node.run(listen=listen, linger=linger, transport=transport)
