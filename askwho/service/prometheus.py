"""The Prometheus metrics. Their names are public: dashboards depend on them."""

import time
from collections.abc import Iterator
from functools import cache

from prometheus_client import CollectorRegistry, Histogram, ProcessCollector
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from askwho.dispatch.outbox import Outbox
from askwho.service.maintenance import Maintenance
from askwho.store.connection import last_sync

_BUCKETS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.1, 0.5, 2.5, 10)


class Metrics(Collector):
    """Times requests, and reads the other metrics from the service whenever it is scraped."""

    def __init__(self, outbox: Outbox, maintenance: Maintenance) -> None:
        self.outbox, self.maintenance, self.registry = outbox, maintenance, CollectorRegistry()
        self._requests = Histogram(
            "askwho_request_seconds",
            "Time to answer.",
            ["route", "status"],
            buckets=_BUCKETS,
            registry=self.registry,
        )
        # Looking a series up by its labels costs more than recording in it.
        self._series = cache(self._requests.labels)
        ProcessCollector(registry=self.registry)
        self.registry.register(self)

    def observe(self, route: str, status: int, seconds: float) -> None:
        self._series(route, status).observe(seconds)

    def collect(self) -> Iterator[Metric]:
        live, dispatcher = self.maintenance.live, self.outbox.dispatcher
        for name, meaning, value in (
            ("answerers", "People who can be asked.", live.router.index.slots),
            ("last_post_timestamp_seconds", "The time of the latest post.", live.router.index.clock),
            (
                "assignments_today",
                "Questions sent to people on this UTC day.",
                live.assignments.load(time.time()).total(),
            ),
            (
                "waiting_questions",
                "Questions with a follow-up ahead.",
                len(dispatcher.follow_ups),
            ),
            ("unsent_notices", "Notifications in the outbox.", len(dispatcher.notifications)),
            (
                "failed_deliveries",
                "Notifications that were given up, and are listed in /v1/deliveries.",
                dispatcher.notifications.failed_count(),
            ),
            ("upkeep_running", "Whether the index is being saved or retrained.", self.maintenance.is_running),
        ):
            yield GaugeMetricFamily(f"askwho_{name}", meaning, value)
        if synced := last_sync(live.facts):
            for name, meaning, value in (
                ("timestamp_seconds", "When the last pull began.", synced.at),
                ("success", "Whether the last pull succeeded.", synced.error is None),
                ("success_timestamp_seconds", "When the last good pull began.", synced.succeeded_at or 0),
            ):
                yield GaugeMetricFamily(f"askwho_last_sync_{name}", meaning, value)
        yield CounterMetricFamily("askwho_index_loads", "Times that an index was swapped in.", live.loads)
        yield CounterMetricFamily(
            "askwho_upkeep_failures", "Failed saves or retrainings.", self.maintenance.failures
        )
        notifications = CounterMetricFamily(
            "askwho_notices", "Attempts to send a notification.", labels=["outcome"]
        )
        for outcome in ("sent", "failed", "abandoned", "withdrawn"):
            notifications.add_metric([outcome], self.outbox.outcomes[outcome])
        yield notifications
