"""The Prometheus endpoint."""

from collections.abc import Iterator
from dataclasses import dataclass

from prometheus_client import generate_latest
from prometheus_client.core import Metric
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from fairwatch.common.plugins import modules_in
from fairwatch.daemon.daemon import Daemon
from fairwatch.server import collectors
from fairwatch.server.requests import daemon_of

_COLLECTORS = list(modules_in(collectors))


@dataclass
class DaemonCollector:
    daemon: Daemon

    def collect(self) -> Iterator[Metric]:
        return (family for module in _COLLECTORS for family in module.collect(self.daemon) if family.samples)


def scrape(request: Request) -> Response:
    return Response(
        generate_latest(DaemonCollector(daemon_of(request))), media_type="text/plain; version=0.0.4; charset=utf-8"
    )


ROUTES = [Route("/metrics", scrape)]
