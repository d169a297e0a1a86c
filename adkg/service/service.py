"""One member's service: a desk, the keys of its home, and the gateways that it was given."""

import asyncio
import logging
import socket
from collections.abc import AsyncIterator, Mapping
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

from adkg.errors import AdkgError, Option, UsageError
from adkg.home import storage
from adkg.home.home import Home
from adkg.net.address import Address
from adkg.net.links import Links
from adkg.node.host import Host
from adkg.node.metrics import serving_collector
from adkg.service import api, control, control_port, http, ssh_agent
from adkg.service.audit import Audit
from adkg.service.ceremonies import Ceremonies
from adkg.service.chores import Chores
from adkg.service.desk import Desk
from adkg.service.drand import Drand
from adkg.service.keyring import Keyring
from adkg.service.metrics import ServiceMetrics
from adkg.service.orders import Orders
from adkg.service.policy import Policy
from adkg.service.policy_file import load_policy
from adkg.service.web3signer import MOST_CONNECTIONS, Web3Signer

log = logging.getLogger("adkg")

_LOOK_SECONDS = 1.0
"""How often the home is searched for new keys and epochs."""


@dataclass(frozen=True, kw_only=True)
class Settings:
    """The flags of `adkg serve`."""

    policy: str | None = None
    listen: str | None = None
    peers: Mapping[str, str] = field(default_factory=dict)
    api: str | socket.socket | None = None
    ssh_agent: str | None = None
    beacon: str | socket.socket | None = None
    web3signer: str | socket.socket | None = None
    metrics: str | None = None
    tls_cert: str | None = None
    tls_key: str | None = None


class Service:
    desk: Desk

    def __init__(self, home: Home, settings: Settings) -> None:
        """Whatever is wrong with the settings is raised here, before anything is asked or begun."""
        if settings.tls_key and not settings.tls_cert:
            raise UsageError(Option("tls_key"), " needs its ", Option("tls_cert"), ". Give both.")
        for name, address in settings.peers.items():
            Address.parse(address, f"--peer {name}")
        if settings.listen is not None:
            Address.parse(settings.listen, Option("listen"))
        self.home = home
        self._settings = settings
        self._policy = Policy() if settings.policy is None else load_policy(settings.policy)
        self._api = _address("api", settings.api)
        self._beacon = _address("beacon", settings.beacon)
        self._web3signer = _address("web3signer", settings.web3signer)
        self._tls = None
        if settings.tls_cert:
            self._tls = http.tls_context(settings.tls_cert, settings.tls_key)
        self._has_news = asyncio.Event()

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        home = self.home
        settings = self._settings
        busy = UsageError(f"{home.path}: a service is running on this home already. Stop it first.")
        async with AsyncExitStack() as stack:
            home.require_writable()
            storage.make_folder(control.lock_path(home.path).parent)
            stack.enter_context(storage.locked(control.lock_path(home.path), busy))
            control.address_path(home.path).unlink(missing_ok=True)
            stack.enter_context(home.in_use())
            audit = Audit(home.path)
            stack.push_async_callback(audit.database.close)
            host = await stack.enter_async_context(Host.attach(home.unlock().identity))
            assert isinstance(host.carrier, Links)
            host.carrier.gathers_writes = True
            self.desk = Desk(host, self._policy, audit)
            self._keyring = Keyring(home, self.desk, listen=settings.listen, peers=settings.peers)
            self._chores = Chores(home, self.desk, self._keyring)
            stack.push_async_callback(self._chores.close)
            ceremonies = Ceremonies(home, settings.listen, self._has_news.set)

            async with AsyncExitStack() as keys:
                keys.push_async_callback(self._keyring.close)
                keys.push_async_callback(self._chores.stop)
                keys.push_async_callback(ceremonies.close)
                await self._serve_keys()
                await self._open_gateways(stack)
                orders = Orders(home, self.desk, self._keyring, ceremonies, settings.listen)
                await keys.enter_async_context(control_port.serving(home.path, orders))
                await ceremonies.resume()
                self._warn_of_unknown_names()
                log.info("The service is up.")
                yield  # The keys close before the gateways, so that waiting clients get an answer.

    async def run(self) -> None:
        """Until it is cancelled."""
        async with self.running():
            await self.follow_the_home()

    async def follow_the_home(self) -> None:
        while True:
            with suppress(TimeoutError):
                async with asyncio.timeout(_LOOK_SECONDS):
                    await self._has_news.wait()
            self._has_news.clear()
            await self._keyring.update()
            self._chores.update()

    def reload(self) -> None:
        """Requests that have been judged stay as they are."""
        if self._settings.policy is None:
            log.warning("There is no policy file to reload. Restart the service with --policy.")
            return
        try:
            self._policy = load_policy(self._settings.policy)
        except AdkgError as error:
            log.error(f"The old policy stays: {error.for_command_line()}")
            return
        if hasattr(self, "desk"):
            self.desk.judge.policy = self._policy
            self._warn_of_unknown_names()
        self._has_news.set()
        log.info(f"The policy is reloaded. Rules: {len(self._policy.rules)}.")

    async def _serve_keys(self) -> None:
        await self._keyring.update()
        if not self.desk.circles:
            for problem in self._keyring.problems.values():
                raise problem
            log.warning("This home has no share yet. `adkg run` will go through the service.")
        self._chores.update()

    async def _open_gateways(self, stack: AsyncExitStack) -> None:
        settings = self._settings
        if self._api:
            host = _host_and_port(self._api).host
            is_open = not http.is_loopback(host)
            names = None if is_open else {"localhost", host}
            served = api.Api(self.desk, api.token_of(self.home.path), names)
            await stack.enter_async_context(
                http.serving("api", self._api, served.routes, served.guard, self._tls)
            )
            log.info(f"The API is at {self._url(self._api)}.")
            if is_open and not self._tls:
                log.warning(
                    "The API is UNPROTECTED beyond loopback: whoever can read its traffic gets its "
                    "token. Give --tls-cert and --tls-key."
                )
        if self._beacon:
            drand = Drand(self._chores.chains, self.desk.clock)
            await stack.enter_async_context(
                http.serving("beacon", self._beacon, drand.routes, drand.guard, self._tls)
            )
            log.info(f"The beacon is at {self._url(self._beacon)}.")
            if not self._chores.chains:
                log.warning("This home has no beacon's key. Plan one with `adkg plan --beacon`.")
        if self._web3signer:
            await self._open_web3signer(stack, self._web3signer)
        if settings.ssh_agent:
            await stack.enter_async_context(ssh_agent.serving(Path(settings.ssh_agent), self.desk))
            log.info(f"The SSH agent is at {settings.ssh_agent}.")
        if settings.metrics:
            metrics = ServiceMetrics(self.desk, self._chores.chains)
            stack.enter_context(serving_collector(settings.metrics, metrics))
            if not http.is_loopback(http.parse_address("metrics", settings.metrics).host):
                log.warning("The metrics are UNPROTECTED: they have no token and no TLS.")

    async def _open_web3signer(self, stack: AsyncExitStack, where: Address | socket.socket) -> None:
        host = _host_and_port(where).host
        signer = Web3Signer(self.desk, None if self._tls else host)
        await stack.enter_async_context(
            http.serving(
                "web3signer", where, signer.routes, signer.guard, self._tls, MOST_CONNECTIONS
            )
        )
        log.info(f"The remote signer is at {self._url(where)}.")
        if not http.is_loopback(host):
            log.warning(
                "The remote signer is UNPROTECTED beyond loopback: it has no token, so whoever can "
                "reach it can choose the validators' blocks, and make them miss their duties."
            )
        if not any(circle.key.guard for circle in self.desk.circles.values()):
            log.warning("This home has no validators. Plan some with `adkg plan --validators`.")

    def _url(self, where: Address | socket.socket) -> str:
        return f"{'https' if self._tls else 'http'}://{_host_and_port(where)}"

    def _warn_of_unknown_names(self) -> None:
        records = [circle.key.record for circle in self.desk.circles.values()]
        members = {member.name for record in records for member in record.terms.members}
        for warning in self._policy.unknown_names(self.desk.circles, members):
            log.warning(f"Warning: {warning} That name matches nothing. Check its spelling.")
        for name in self._settings.peers.keys() - members:
            log.warning(f"--peer: no member is named {name!r}.")


def _address(option: str, given: str | socket.socket | None) -> Address | socket.socket | None:
    return http.parse_address(option, given) if isinstance(given, str) else given


def _host_and_port(where: Address | socket.socket) -> Address:
    return where if isinstance(where, Address) else Address(*where.getsockname()[:2])
