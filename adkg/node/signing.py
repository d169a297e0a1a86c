"""A real member's part in one signature, in any scheme. Only a pool is written to the home."""

import asyncio
import logging
from collections.abc import Callable, Coroutine, Mapping, Sequence
from functools import partial
from typing import Any

from adkg.home.home import Home
from adkg.home.keys import checked_key
from adkg.net.transport import Transport
from adkg.node.chain_code import stored_xpub
from adkg.node.host import Host
from adkg.node.key_session import Errand, KeySession, Network, signer_of
from adkg.node.tasks import check_seconds, linger_after
from adkg.protocols.runtime.events import Event
from adkg.protocols.signing.announcement import Signed
from adkg.schemes import registry
from adkg.schemes.partials import Combined
from adkg.schemes.paths import Path
from adkg.schemes.scheme import Request
from adkg.schemes.uses import require_signable

log = logging.getLogger("adkg")

LINGER = 5.0

Signatures = dict[tuple[bytes, int], Combined]
"""By session and member."""

_made_meanwhile: dict[object, Signatures] = {}
"""For each call that is preparing, what other calls have signed since it began. It reads its home
on a thread, and the run that it would have shared may be over by then, at every member."""


class SigningRun:
    def __init__(
        self, home: Home, name: str | None, scheme: str | None, request: Request, network: Network
    ) -> None:
        key = checked_key(home, name)
        chosen = registry.find(key.record.curve, scheme, request)
        require_signable(key.record, chosen.name, request.message)
        request = request.derived_from(lambda: stored_xpub(home, key.record))
        signer = signer_of(home, key)
        self.n = key.record.n
        self._me = key.index
        self._share = signer.share
        """This call's copy. A refresh may retire the share while the call only lingers."""
        self._signing = chosen.prepare(signer, request)
        self.warning = self._signing.warning
        self._signature: bytes | None = None
        self._has_begun = False
        errand = Errand(
            sid=self._signing.sid,
            program=self._signing.program,
            needed=self._signing.needed,
            needed_from_pool=self._signing.needed_from_pool,
            doing="Signing",
            mismatch="it is signing another message. All must give exactly the same bytes"
            + (", scheme and path" if "path" in chosen.options else ""),
        )
        self._session = KeySession(home, key, signer, errand, network)

    @property
    def result(self) -> Combined | None:
        """It stands even if the run is interrupted while it lingers."""
        if self._signature is None:
            return None
        return Combined(self._signing.encode(self._signature), self._session.rejected)

    async def run(self, linger: float, call: object = None) -> Combined:
        """No session is opened if the signature has been made since the `call` began."""
        check_seconds("linger", linger)
        sid = self._signing.sid
        try:
            async with self._session.attach() as host:
                made = _made_meanwhile.pop(call, {})
                signed = made.get((sid, self._me)) or await host.run_once(
                    sid, lambda: self._begin(host, linger), on_join=self._share.erase
                )
        finally:
            if not self._has_begun:  # A run outlives its call, if another call shares it.
                self._share.erase()
        return Combined(self._signing.encode(signed.value), list(signed.rejected))

    def _begin(self, host: Host, linger: float) -> Coroutine[Any, Any, Combined]:
        self._has_begun = True
        return self._sign(host, linger)

    async def _sign(self, host: Host, linger: float) -> Combined:
        session = self._session
        try:
            await session.run(host, self._observe, lambda _: linger_after(session.finished, linger))
        finally:
            self._share.erase()
        assert self._signature is not None
        signed = Combined(self._signature, session.rejected)
        for made in list(_made_meanwhile.values()):
            made[self._signing.sid, self._me] = signed
        return signed

    def _observe(self, event: Event) -> None:
        if isinstance(event, Signed):
            self._signature = event.signature
            self._share.erase()
            self._session.finished.set()
            log.info("Signed. Offering the signature to the members who lack it.")


async def sign(
    home: Home,
    message: bytes | None = None,
    *,
    key: str | None = None,
    listen: str | None = None,
    transport: Transport | None = None,
    peers: Mapping[int, str] | None = None,
    linger: float = LINGER,
    digest: bytes | None = None,
    tweak: bytes | None = None,
    recoverable: bool = False,
    scheme: str | None = None,
    path: Path | None = None,
    merkle_root: bytes | None = None,
) -> Combined:
    """Sign with the members who were given the same message. It waits until k honest ones are.

    It returns when every member has the signature, or `linger` seconds after this one has.
    `peers` replaces members' addresses. It is safe to cancel and to call again, and any number of
    calls may run at once. The `scheme` is by default the usual one of the key's curve.

    A beacon's key signs only a `DrandRound` that is due by this machine's clock.

    ECDSA and BBS are experimental, and with them t + 1 members who cheat can get the whole key,
    whatever k is. They are sure to finish with n - t honest members. From a pool, k can be enough
    if they are more than (n + t) / 2.

    ECDSA alone has `digest`, `tweak` and `recoverable`. Compute a digest yourself, from a message
    that you have read.

    On secp256k1 the child at a BIP 32 `path` can sign, once `xpub` has been called. "taproot" takes
    the `merkle_root` of an output that has scripts.
    """
    request = Request.of(
        message,
        digest=digest,
        tweak=tweak,
        recoverable=recoverable,
        path=path,
        merkle_root=merkle_root,
    )
    network = Network(listen=listen, transport=transport, peers=peers)
    return await _prepare_and_run(partial(SigningRun, home, key, scheme, request, network), linger)


async def sign_bbs(
    home: Home,
    messages: Sequence[bytes],
    *,
    header: bytes = b"",
    plus: bool = False,
    key: str | None = None,
    listen: str | None = None,
    transport: Transport | None = None,
    peers: Mapping[int, str] | None = None,
    linger: float = LINGER,
) -> Combined:
    """As `sign`, in the IETF form of BBS, or with `plus` in BBS+. Experimental.

    With BBS, t + 1 members who cheat can get the whole key, whatever k is.
    """
    request = Request.of(None, messages=messages, header=header, plus=plus)
    network = Network(listen=listen, transport=transport, peers=peers)
    return await _prepare_and_run(partial(SigningRun, home, key, "bbs", request, network), linger)


async def _prepare_and_run(prepare: Callable[[], SigningRun], linger: float) -> Combined:
    call = object()
    _made_meanwhile[call] = {}
    try:
        signing = await asyncio.to_thread(prepare)
        return await signing.run(linger, call)
    finally:
        _made_meanwhile.pop(call, None)
