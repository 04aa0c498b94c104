"""Watching the watcher: Prometheus metrics, and pings to a dead-man's switch."""

import logging
import re
import threading
import time
from collections.abc import Callable, Iterator, Sequence

from prometheus_client import CollectorRegistry, start_http_server
from prometheus_client.core import GaugeMetricFamily

from batchdeck.engine.hosting import Host
from batchdeck.model.errors import BatchdeckError, InvalidInput
from batchdeck.model.instances import Status
from batchdeck.model.promises import Promise
from batchdeck.operations.context import Context
from batchdeck.operations.queries.baselines import baselines
from batchdeck.operations.queries.engine import GroupUse, pulse, undelivered_alerts
from batchdeck.operations.queries.listing import Query, counts

Values = dict[tuple[str, ...], float]  # by the values of a gauge's labels

_PING_SECONDS = 30

log = logging.getLogger("batchdeck")


def parse_address(text: str) -> tuple[str, int]:
    found = re.fullmatch(r"(?:\[?([^\]]*?)\]?:)?([0-9]{1,5})", text)
    if not found or int(found[2]) > 65535:
        raise InvalidInput(f'"{text}" is not an address for --metrics; write PORT or HOST:PORT.')
    return found[1] or "127.0.0.1", int(found[2])


def check_url(url: str | None) -> None:
    if url and not re.match(r"https?://[^/\s]", url):
        raise InvalidInput("--heartbeat-url must start with http:// or https://.")


def _gauge(name: str, meaning: str, values: Values, *labels: str) -> GaugeMetricFamily:
    family = GaugeMetricFamily(f"batchdeck_{name}", meaning, labels=labels)
    for label_values, value in values.items():
        family.add_metric(label_values, value)
    return family


class _Collector:
    def __init__(self, context: Context) -> None:
        self._context = context

    def collect(self) -> Iterator[GaugeMetricFamily]:
        state = pulse(self._context)
        is_up = state.running and not state.trouble
        yield _gauge("engine_up", "Whether the engine runs and has no trouble.", {(): is_up})
        age = (state.now - (state.heartbeat_at or 0)) / 1000
        yield _gauge("heartbeat_age_seconds", "Time since the engine's heartbeat.", {(): age})
        yield _gauge("standbys", "Standbys that could take over.", {(): len(state.standbys)})
        yield from self._instance_gauges()
        yield from _group_gauges(state.groups)
        yield _gauge("alerts_undelivered", "Alerts in the outbox.", {(): undelivered_alerts(self._context)})
        yield self._baseline_gauge()

    def _instance_gauges(self) -> Iterator[GaugeMetricFamily]:
        by_status = counts(self._context, Query(), None)
        due: Values = {(status.value,): by_status[status] for status in Status}
        yield _gauge("instances", "Stored real instances that are due.", due, "status")
        problems = counts(self._context, Query("is:problem"), None).total()
        yield _gauge("problems", "Instances that are a problem.", {(): problems})

    def _baseline_gauge(self) -> GaugeMetricFamily:
        values: Values = {}
        for row in baselines(self._context):
            for promise in Promise:
                values[row.baseline.name, promise.value] = float(row.state == promise)
        return _gauge("baseline_state", "1 for today's state of a baseline.", values, "baseline", "state")


def _group_gauges(groups: Sequence[GroupUse]) -> Iterator[GaugeMetricFamily]:
    def by_group(name: str, meaning: str, measure: Callable[[GroupUse], float]) -> GaugeMetricFamily:
        return _gauge(name, meaning, {(group.name,): measure(group) for group in groups}, "group")

    yield by_group("slots", "Places in a resource group.", lambda group: group.places)
    yield by_group("slots_used", "Places in use.", lambda group: group.used)
    yield by_group("paused", "Whether new tries are held.", lambda group: group.paused)
    yield by_group("workers", "Celery workers.", lambda group: len(group.workers))


def serve_metrics(context: Context, host: str, port: int) -> None:
    registry = CollectorRegistry()
    registry.register(_Collector(context))
    try:
        start_http_server(port, host, registry)
    except OSError as error:
        raise BatchdeckError(f"--metrics cannot listen on {host}:{port}: {error.strerror}.") from None


def start_pinging(context: Context, host: Host, url: str) -> None:
    """Ping the URL while passes go through. A stuck engine, a lost store or a full disk silences it."""
    import httpx

    def ping() -> None:
        pinged_at = 0.0
        while True:
            if host.last_pass_at <= pinged_at or context.home.disk_is_full():
                time.sleep(0.2)
                continue
            try:
                httpx.get(url, timeout=10, follow_redirects=True).raise_for_status()
            except (httpx.HTTPError, httpx.InvalidURL) as error:
                log.warning("The heartbeat ping failed (%s).", type(error).__name__)  # its URL is a secret
            time.sleep(_PING_SECONDS)
            pinged_at = time.monotonic()

    threading.Thread(target=ping, name="batchdeck-ping", daemon=True).start()
