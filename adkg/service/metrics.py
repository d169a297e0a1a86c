"""The service's Prometheus metrics. They are read from another thread, so only copies are."""

from collections import Counter
from collections.abc import Iterator, Mapping

from prometheus_client import Histogram
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from adkg.service.beacon import Chain
from adkg.service.claims import PENDING, Claim
from adkg.service.desk import Desk


class ServiceMetrics(Collector):
    def __init__(self, desk: Desk, chains: Mapping[str, Chain]) -> None:
        self._desk = desk
        self._chains = chains
        self._latency = Histogram(
            "adkg_signing_seconds", "From this member's own request to its end.", registry=None
        )
        desk.on_signed = self._observe

    def _observe(self, claim: Claim) -> None:
        if claim.is_own:
            self._latency.observe(self._desk.clock() - claim.opened_at)

    def collect(self) -> Iterator[Metric]:
        desk = self._desk
        ended = CounterMetricFamily("adkg_requests", "By their end.", labels=["key", "outcome"])
        for labels, count in dict(desk.counts).items():
            ended.add_metric(labels, count)
        yield ended
        yield from self._latency.collect()
        yield CounterMetricFamily(
            "adkg_audit_failures", "Writes that failed.", desk.audit.database.failures
        )

        claims = Counter((claim.key_set, claim.status == PENDING) for claim in desk.claims())
        gauges = {
            name: GaugeMetricFamily(f"adkg_{name}", meaning, labels=["key"])
            for name, meaning in {
                "can_sign": "1 if enough members are linked.",
                "epoch": "The epoch that is served.",
                "requests_open": "Those that are being judged or signed.",
                "requests_pending": "Those that wait for the operator.",
                "beacon_round": "The latest round that is stored.",
                "beacon_round_due": "The latest round that is due.",
                "beacon_round_complete": "All rounds up to this one are stored.",
            }.items()
        }
        by_member = ["key", "member", "name"]
        linked = GaugeMetricFamily("adkg_member_linked", "1 if it is linked.", labels=by_member)
        faults = CounterMetricFamily("adkg_faults", "Proven ones.", labels=[*by_member, "fault"])
        for name, circle in list(desk.circles.items()):
            key = circle.key
            gauges["can_sign"].add_metric([name], circle.can_sign)
            gauges["epoch"].add_metric([name], key.record.epoch)
            gauges["requests_open"].add_metric([name], claims[name, False])
            gauges["requests_pending"].add_metric([name], claims[name, True])
            for j, stream in circle.entry.streams.items():
                linked.add_metric([name, str(j), key.name_of(j)], stream.is_linked)
            for (j, fault), count in dict(circle.faults).items():
                faults.add_metric([name, str(j), key.name_of(j), fault], count)
        for name, chain in list(self._chains.items()):
            gauges["beacon_round"].add_metric([name], chain.latest)
            gauges["beacon_round_due"].add_metric([name], chain.due)
            gauges["beacon_round_complete"].add_metric([name], chain.complete)
        yield from (*gauges.values(), linked, faults)
