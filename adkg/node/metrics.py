"""Prometheus metrics, read from the node's status when they are scraped."""

import io
import socket
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from socketserver import ThreadingMixIn
from typing import Any
from wsgiref.simple_server import WSGIRequestHandler, WSGIServer

from prometheus_client import CollectorRegistry, ProcessCollector, make_wsgi_app
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from adkg.errors import Option, UsageError
from adkg.home.status import Status
from adkg.net.address import Address
from adkg.protocols.runtime.events import Phase

MOST_CONNECTIONS = 16
"""Each has a thread and a descriptor. A further one replaces the oldest."""

_SILENCE_SECONDS = 10.0
_STOP_POLL_SECONDS = 0.1


class _StatusCollector(Collector):
    def __init__(self, status: Callable[[], Status]) -> None:
        self._status = status

    def collect(self) -> Iterator[Metric]:
        status = self._status()
        yield _phase_gauge(status)
        yield GaugeMetricFamily("adkg_has_share", "1 once the share is stored.", status.has_share)

        linked = {member.index for member in status.members if member.linked}
        confirmed = set(status.confirmed)
        blamed = {evidence.member for evidence in status.blamed}
        yield _member_gauge(status, "adkg_member_linked", "is linked", linked)
        yield _member_gauge(status, "adkg_member_confirmed", "has confirmed its share", confirmed)
        yield _member_gauge(status, "adkg_member_blamed", "is known to be faulty", blamed)

        yield CounterMetricFamily("adkg_sent_bytes", "Bytes written to links.", status.bytes_sent)
        yield CounterMetricFamily(
            "adkg_duplicate_frames", "Frames dropped as seen before.", status.duplicate_frames
        )
        yield CounterMetricFamily(
            "adkg_refused_connections",
            "Inbound handshakes that failed.",
            status.refused_connections,
        )


def _phase_gauge(status: Status) -> Metric:
    gauge = GaugeMetricFamily("adkg_phase", "1 for the current phase.", labels=["phase"])
    for phase in Phase:
        gauge.add_metric([phase], phase is status.phase)
    return gauge


def _member_gauge(status: Status, name: str, meaning: str, true_of: set[int]) -> Metric:
    gauge = GaugeMetricFamily(name, f"1 if the member {meaning}.", labels=["member", "name"])
    for member in status.members:
        gauge.add_metric([str(member.index), member.name], member.index in true_of)
    return gauge


class _Handler(WSGIRequestHandler):
    """It writes nothing to standard error, where a caller could otherwise spoil the log."""

    timeout = _SILENCE_SECONDS

    def log_message(self, format: str, *args: Any) -> None:
        pass

    def get_stderr(self) -> io.StringIO:
        return io.StringIO()


class _BoundedServer(ThreadingMixIn, WSGIServer):
    """Idle or slow callers can neither use up the member's descriptors nor keep a scraper out."""

    daemon_threads = True
    request_queue_size = 128

    def __init__(self, address: Address) -> None:
        self.address_family = socket.AF_INET6 if ":" in address.host else socket.AF_INET
        self._open: list[socket.socket] = []
        self._changed = threading.Condition()
        super().__init__((address.host, address.port), _Handler)

    def process_request(self, request: Any, client_address: Any) -> None:
        with self._changed:
            self._cut_down_to(MOST_CONNECTIONS - 1)
            self._open.append(request)
        super().process_request(request, client_address)

    def close_request(self, request: Any) -> None:
        with self._changed:
            request.close()
            if request in self._open:
                self._open.remove(request)
            self._changed.notify()

    def handle_error(self, request: Any, client_address: Any) -> None:
        """A caller that has gone silent, or has been cut off, is no news."""

    def server_close(self) -> None:
        super().server_close()
        with self._changed:
            self._cut_down_to(0)

    def _cut_down_to(self, most: int) -> None:
        """A connection's own thread closes it, once the shutdown has woken that."""
        while len(self._open) > most:
            with suppress(OSError):
                self._open[0].shutdown(socket.SHUT_RDWR)
            self._changed.wait()


@contextmanager
def serving(where: str, status: Callable[[], Status]) -> Iterator[None]:
    with serving_collector(where, _StatusCollector(status)):
        yield


@contextmanager
def serving_collector(where: str, collector: Collector) -> Iterator[None]:
    """Serve /metrics from a thread, at PORT on loopback or at HOST:PORT."""
    if ":" not in where:
        where = f"127.0.0.1:{where}"
    address = Address.parse(where, Option("metrics"))
    registry = CollectorRegistry()
    registry.register(collector)
    ProcessCollector(registry=registry)
    try:
        server = _BoundedServer(address)
    except OSError as error:
        raise UsageError(
            Option("metrics"),
            f": cannot listen on {address}: {error.strerror}. Choose another port.",
        ) from None
    server.set_app(make_wsgi_app(registry))
    thread = threading.Thread(target=server.serve_forever, args=[_STOP_POLL_SECONDS], daemon=True)
    thread.start()
    try:
        yield
    finally:
        server.shutdown()
        server.server_close()
        thread.join()
