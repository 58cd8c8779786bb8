"""A hub and three replicas, as real daemons."""

from contextlib import ExitStack, closing

import polars as pl
import pytest
import yaml

from tests.support.daemon import eventually
from tests.support.fleet import ATTRIBUTES, MODEL, WARM_UP, assert_same_gaps, hard_log, labels_of
from tests.support.forked import ForkedDaemon
from tests.support.logs import alerts_of, config_for, report_on
from tests.support.tokens import bearer, write_tokens

CONFIG = config_for(ATTRIBUTES, **MODEL)


@pytest.fixture
def fleet(tmp_path):
    with ExitStack() as running:

        def launch(name, settings):
            (tmp_path / name).mkdir()
            daemon = running.enter_context(closing(ForkedDaemon(tmp_path / name, CONFIG | settings)))
            daemon.launch()
            return daemon

        hub = launch("hub", {"access": write_tokens(tmp_path), "fleet": {"silent_after": "10m"}})
        hub.http.headers.update(bearer("admin"))
        joined = {"hub": hub.url, "token_file": str(tmp_path / "write"), "ship_every": "0.1s"}
        daemons = [hub, *(launch(name, {"fleet": joined | {"name": name}}) for name in "abc")]
        for daemon in daemons:
            eventually(daemon.is_ready)
        yield daemons


def states(hub):
    return {replica["name"]: replica["state"] for replica in hub.report().get("replicas", [])}


def test_three_replicas_give_the_gaps_of_one_process(fleet):
    hub, a, b, c = fleet
    log = hard_log()
    labels, rows = labels_of(log), log.drop("label")
    # Each sidecar sees its own kind of traffic, so that their gaps would not average.
    homes = pl.when(pl.col("x0") > 1).then(0).when(pl.col("score") > 0.5).then(1).otherwise(2)

    def spread(part):
        for index, replica in enumerate((a, b, c)):
            assert replica.post(part.filter(homes == index)).is_success

    # The same first rows give the same reference mixture.
    a.post(rows[:WARM_UP])
    hub.report_with(accepted=WARM_UP)
    b.post(labels[35_000:], "labels")
    for at in range(WARM_UP, 25_000, 5000):
        spread(rows[at : at + 5000])
        hub.report_with(accepted=at + 5000)

    # The hub dies, and then a replica, with rows that it has acknowledged.
    hub.kill()
    spread(rows[25_000:30_000])
    eventually(lambda: a.series("fairwatch_shipping_failing")[0].value)
    assert a.series("fairwatch_outbox_rows")[0].value > 0
    a.kill()
    a.launch()
    hub.start()
    eventually(a.is_ready)
    hub.report_with(accepted=30_000)

    # Kafka delivers rows again, to another consumer.
    again = rows[20_000:22_000].drop_nulls("id")
    c.post(again)
    for at in (30_000, 35_000):
        spread(rows[at : at + 5000])
        hub.report_with(accepted=at + 5000)
    assert a.stop() == 0
    b.post(labels[:35_000], "labels")

    report = hub.report_with(accepted=log.height, labelled=labels.height, duplicate=again.height)
    alone = report_on(rows, ATTRIBUTES, labels, **MODEL)
    assert_same_gaps(report, alone)
    assert report["summed_rows"] > 0.7 * (log.height - WARM_UP)
    assert not [line for line in hub.log() if line["level"] == "error"]
    assert report["versions"]["seen"] == alone["versions"]["seen"]
    assert _pages(report) == _pages(alone) != []
    assert hub.series("fairwatch_gap") and not b.series("fairwatch_gap") and not b.series("fairwatch_rows_total")
    assert not b.report()["alerts"] and "replica" in b.report()["notices"][0]

    assert all(hub.http.get(page).is_success and hub.url in b.http.get(page).text for page in ("/", "/models/m"))

    c.kill()
    hub.reload(_config_of(hub) | {"fleet": {"silent_after": "3s"}})
    b.reload()
    eventually(lambda: states(hub) == {"a": "stopped", "b": "up", "c": "silent"})
    up = {sample.labels["replica"]: sample.value for sample in hub.series("fairwatch_replica_up")}
    assert up.keys() == {"b", "c"} and up["c"] == 0
    assert [notice for notice in hub.report()["notices"] if "silent" in notice and "'c'" in notice]
    assert hub.http.delete("/v1/models/m/replicas/c").is_success
    assert states(hub)["c"] == "stopped"

    b.reload(_config_of(b) | config_for(ATTRIBUTES, positive_label=0, **MODEL))
    eventually(lambda: states(hub)["b"] == "refused")
    eventually(lambda: "`positive_label`" in b.report()["notices"][-1])


def _config_of(daemon):
    return yaml.safe_load(daemon.config_path.read_text())


def _pages(report):
    """Labels come late here, so only the page that needs none can start at the same moment."""
    pages = alerts_of(report, severity="page", attribute="group")
    return [page["started"] for page in pages]
