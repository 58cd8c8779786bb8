"""The words and links that alert rules and dashboards quote, and how direct delivery is going."""

from collections.abc import Iterator

from fairwatch.daemon.daemon import Daemon
from fairwatch.daemon.jobs.announcing import Announcing
from fairwatch.delivery.announcements import model_url, runbook_url
from fairwatch.server.series import Family, family


def collect(daemon: Daemon) -> Iterator[Family]:
    config = daemon.config
    job: Announcing = daemon.jobs.get("announcing") or Announcing({}, [])
    yield family(
        "model_info",
        "The addresses of a model's page and of the runbook.",
        (
            ({"model": name, "url": model_url(config, name), "runbook": runbook_url(config)}, 1)
            for name in config.models
        ),
    )
    yield family(
        "snapshot_pending",
        "1 for the few seconds that a new page waits for its snapshot.",
        (
            ({"model": model, "attribute": attribute}, 1)
            for model, desk in job.desks.items()
            for attribute in desk.held_attributes()
        ),
    )
    yield family(
        "announcement_info",
        "An open alert in words, with the address of its snapshot.",
        (
            ({key: getattr(item, key) or "" for key in ("model", "attribute", "name", "summary", "headline", "url")}, 1)
            for desk in job.desks.values()
            for item in desk.announcements()
            if not item.ended
        ),
    )
    couriers = [({"receiver": courier.name}, courier) for courier in job.couriers]
    yield family(
        "deliveries_total",
        "Messages sent, attempts that failed, and messages given up.",
        (
            (labels | {"outcome": outcome}, count)
            for labels, courier in couriers
            for outcome, count in courier.outcomes.items()
        ),
    )
    yield family("delivery_queued", "Messages not yet sent.", ((labels, one.queued) for labels, one in couriers))
    yield family(
        "delivery_failing", "1 if the last attempt failed.", ((labels, one.failing) for labels, one in couriers)
    )
