"""Replica and hub in this process, with the network between them replaced by a function call."""

import base64
import json
import shutil
from contextlib import contextmanager

import httpx
import numpy as np
import polars as pl
import pytest

from fairwatch import ConfigError, InputError, load_config
from fairwatch.common import persist
from fairwatch.common.times import MINUTE, now
from fairwatch.daemon import receiving
from fairwatch.daemon.erasure import erase
from fairwatch.daemon.jobs.shipping import Shipper
from fairwatch.daemon.receiving import Arrival, Outdated, receive
from fairwatch.daemon.worker import Overloaded
from fairwatch.fleet import pace
from fairwatch.fleet.link import HubUnreachable, Link
from fairwatch.fleet.reference import Reference, reading_of
from fairwatch.fleet.shipment import Numbers, Shipment
from fairwatch.ledger.fields import KEY
from fairwatch.ledger.keys import id_keys
from tests.support.fleet import differences
from tests.support.keeping import kept
from tests.support.logs import (
    LATENT,
    OBSERVED,
    PROXY,
    REGION,
    SAMPLED,
    START,
    alerts_of,
    config_for,
    gap_of,
    make_log,
    report_on,
)

FLEET = {"hub": "http://127.0.0.1:1", "name": "one"}
LOG = make_log(12_000)


@pytest.fixture(autouse=True)
def no_engine_errors(caplog):
    """The keeper recovers from them, which would hide them here."""
    yield
    assert "engine error" not in [record.getMessage() for record in caplog.get_records("call")]


class DirectLink(Link):
    def __init__(self, hub, replica):
        super().__init__(replica.daemon.config.fleet, "m", replica.keeper.monitor.model)
        self.hub, self.loses_replies = hub, False

    def _post(self, path, body):
        if path == "reference":
            return httpx.Response(200, content=persist.dumps(reference_of(self.hub)))
        receipt = deliver(self.hub, body)
        if self.loses_replies:
            raise HubUnreachable("the reply was lost")
        return httpx.Response(200, json=receipt)


def reference_of(hub):
    return hub.call(lambda: Reference.of(hub.keeper.monitor, 0.1))


def deliver(hub, body):
    return hub.call(lambda: receive(hub.keeper, Arrival.of(body)))


@contextmanager
def replica_of(hub, folder, config, **fleet):
    with kept(folder, config | {"fleet": FLEET | fleet}) as replica:
        replica.link = DirectLink(hub, replica)

        def ship(rows=None, kind="predictions"):
            if rows is not None:
                replica.post(rows, kind)
            shipper = Shipper(replica.daemon, replica.keeper, replica.link)
            while shipper.attempt():
                pass
            return replica.keeper.trouble

        replica.ship = ship
        yield replica


@contextmanager
def pair(folder, attributes=OBSERVED, crash=False, first=LOG[:1000], **model):
    config = config_for(attributes, **model)
    with kept(folder / "hub", config, crash) as hub, replica_of(hub, folder / "replica", config) as replica:
        assert replica.ship(first) is None
        yield hub, replica


def body_for(hub, replica, rows):
    replica.post(rows)
    load = replica.call(replica.keeper.outbox.oldest)
    numbers = {"run": load.run, "first": load.first, "last": load.last}
    reading = reading_of(hub.keeper.monitor.model)
    return Shipment(replica="one", reading=reading, cargo=load.cargo(reference_of(hub)), **numbers).model_dump_json()


def test_rows_without_ids_count_once_through_lost_replies_and_a_crash_of_the_hub(tmp_path):
    log = LOG.drop("id")
    with pair(tmp_path, crash=True, first=log[:1000]) as (hub, replica):
        replica.link.loses_replies = True
        assert "lost" in replica.ship(log[1000:5000])
        assert "lost" in replica.ship(log[5000:])
    with kept(tmp_path / "hub", config_for()) as hub, replica_of(hub, tmp_path / "replica", config_for()) as replica:
        assert replica.ship() is None
        assert replica.keeper.outbox.rows == 0
        assert hub.report()["rows"]["accepted"] == log.height
        assert differences(hub.report(), report_on(log))["observed"] == 0


@pytest.mark.parametrize("state", ["empty", "restored"])
def test_a_replica_that_comes_back_with_other_state_loses_and_repeats_nothing(tmp_path, state):
    log, folder = LOG.drop("id"), tmp_path / "replica"
    with kept(tmp_path / "hub", config_for()) as hub:
        with replica_of(hub, folder, config_for()) as replica:
            replica.post(log[:1000])
        shutil.copytree(folder, tmp_path / "restored")
        with replica_of(hub, folder, config_for()) as replica:
            for at in range(1000, 5000, 1000):
                replica.ship(log[at : at + 1000])
        with replica_of(hub, tmp_path / state, config_for()) as replica:
            replica.ship(log[5000:6000])
        assert hub.report()["rows"]["accepted"] == 6000


@pytest.mark.parametrize(
    ("attributes", "model", "changed"),
    [
        (PROXY | REGION, {}, {}),
        (OBSERVED, {"task": "regression"}, {}),
        ({"band": {"column": "x0", "bins": [-1, 1]}, "many": {"column": "many", "max_groups": 4}}, {}, {}),
        # One row an hour, over more buckets than one pass takes.
        (OBSERVED | {"many": {"column": "many"}}, {}, {"time": START - pl.int_range(12_000, 0, -1) * 3600}),
    ],
    ids=["proxy", "regression", "bins and overflow", "sparse"],
)
def test_other_models_give_the_gaps_of_one_process(tmp_path, attributes, model, changed):
    log = LOG.with_columns(many=(pl.col("id") % 9).cast(pl.String), **changed)[:4000]
    with pair(tmp_path, attributes, first=log[:1000], **model) as (hub, replica):
        assert replica.ship(log[1000:]) is None
        report, alone = hub.report(), report_on(log, attributes, **model)
    assert report["summed_rows"] > 2500
    assert max(differences(report, alone).values()) < 1e-9
    assert (report["rows"], report["notices"]) == (alone["rows"], alone["notices"])


def test_a_sampled_attribute_may_come_later_by_id(tmp_path):
    log = make_log(12_000, sampled=0.4)
    with pair(tmp_path, SAMPLED, first=log[:5000]) as (hub, replica):
        replica.ship(log[5000:].drop("known"))
        replica.ship(log[5000:].select("id", "known").drop_nulls(), "labels")
        report, alone = hub.report(), report_on(log, SAMPLED)
    assert report["summed_rows"] > 6000
    assert report["attributes"]["group"]["health"]["known_rows"] == log["known"].count()
    assert gap_of(report)["value"] == pytest.approx(gap_of(alone)["value"], abs=1e-9)


def test_a_known_id_without_a_time_is_a_duplicate_and_bad_rows_reach_the_report(tmp_path):
    log = LOG.drop("time")
    with pair(tmp_path, first=log[:1000]) as (hub, replica):
        replica.ship(log[1000:3000])
        replica.ship(log[2000:4000])
        replica.ship(b'{"score": 7, "group": "a"}')
        report = hub.report()
    assert report["rows"] == {"accepted": 4000, "rejected": 1, "duplicate": 1000, "labelled": 4000}
    assert gap_of(report)["value"] == gap_of(report_on(log[:4000]))["value"]
    assert report["problems"][0]["reason"] == "bad_score"


def test_scattered_wrong_dates_do_not_move_the_clock(tmp_path):
    log = LOG.with_columns(time=pl.col("time") + (pl.col("id") % 500 == 250) * 86_400 * 300)
    with pair(tmp_path, first=log[:1000]) as (hub, replica):
        replica.ship(log[1000:])
        assert hub.report()["as_of"] == report_on(LOG)["as_of"]


def test_a_new_group_comes_whole_without_tilting_the_sample(tmp_path):
    log = LOG.with_columns(
        group=pl.when(pl.col("id") % 2 == 0, pl.col("id") >= 1000).then(pl.lit("c")).otherwise("group")
    )
    with pair(tmp_path, first=log[:1000]) as (hub, replica):
        replica.ship(log[1000:])
        monitor = hub.keeper.monitor
        drawn = hub.call(lambda: monitor.sample.draw((START * 10**6, 2**62), 4000, []))
        assert hub.stored_rows() > 6500
    assert len(drawn[KEY]) == pytest.approx(1200, rel=0.15)
    assert np.mean(drawn["code/group"] == 3) == pytest.approx(5500 / 12_000, abs=0.05)


def test_the_hub_sees_from_the_whole_rows_that_the_groups_changed(tmp_path):
    with pair(tmp_path, LATENT, first=LOG[:5000]) as (hub, replica):
        replica.ship(LOG[5000:].with_columns(pl.col("x0") * 100))
        assert hub.report()["summed_rows"] > 6000
        assert "groups_changed" in {alert["rule"] for alert in hub.report()["alerts"]}


@pytest.mark.parametrize("ending", ["ships", "stops", "goes quiet", "lags for ever"])
def test_pages_wait_for_a_replica_with_a_backlog(tmp_path, monkeypatch, ending):
    """One replica's slice has a gap of 0.3 and the other's of -0.3, so together they have none."""
    place = np.arange(24_000)
    log, config = make_log(24_000, gap=np.where(place % 2, 0.3, -0.3)), config_for(baseline={"first": "30m"})
    with (
        kept(tmp_path / "hub", config) as hub,
        replica_of(hub, tmp_path / "one", config) as one,
        replica_of(hub, tmp_path / "two", config, name="two") as two,
    ):
        for replica, own in ((one, 0), (two, 1)):
            replica.ship(log[own:200:2])
        for replica, own in ((one, 0), (two, 1)):
            replica.ship(log[200 + own : 8000 : 2])
        one.ship(log[8000::2])
        assert not alerts_of(hub.report(), severity="page")
        if ending == "ships":
            two.ship(log[8001::2])
        elif ending == "stops":
            two.link.send(stopping=True)
        began = now()
        for minutes in {"goes quiet": [3], "lags for ever": range(1, 14)}.get(ending, []):
            for module in (pace, receiving):
                monkeypatch.setattr(module, "now", lambda minutes=minutes: began + minutes * MINUTE)
            if ending == "lags for ever":
                one.ship(log[-2:-1])
                two.ship(log[8001 + 2 * minutes])
        hub.call(lambda: receiving.keep_pace(hub.keeper))
        assert bool(alerts_of(hub.report(), severity="page")) == (ending != "ships")


def test_a_change_of_config_refuses_old_sums_and_says_what_cannot_be_rebuilt(tmp_path):
    with pair(tmp_path) as (hub, replica):
        replica.ship(LOG[1000:10_000])
        old = body_for(hub, replica, LOG[10_000:])
    with kept(tmp_path / "hub", config_for(threshold=0.7)) as hub:
        with pytest.raises(Outdated):
            deliver(hub, old)
        assert "came from replicas as sums" in hub.report()["changes"][-1]["notes"][0]
        with replica_of(hub, tmp_path / "replica", config_for()) as replica:
            assert replica.ship() is None
        report = hub.report()
    gap = gap_of(report)
    assert report["rows"]["accepted"] == LOG.height
    assert gap["lower"] <= gap_of(report_on(LOG, threshold=0.7))["value"] <= gap["upper"]


def test_erasure_reaches_the_outbox_and_the_records_of_summed_rows(tmp_path):
    ids = [str(number) for number in range(1500, 2500)]
    with pair(tmp_path) as (hub, replica):
        replica.ship(LOG[1000:2000])
        replica.post(LOG[2000:3000])
        assert erase(replica.daemon, replica.keeper, ids, "asked") == 500
        erase(hub.daemon, hub.keeper, ids, "asked")
        replica.ship()
        assert hub.report()["rows"]["accepted"] == 2500
        assert not len(hub.keeper.monitor.joins.predictions.latest(id_keys(pl.Series(ids)))[0])


def test_a_full_outbox_refuses_rows_and_is_never_abandoned(tmp_path):
    with kept(tmp_path, config_for() | {"fleet": FLEET | {"outbox": "10KB"}}) as replica:
        replica.post(LOG[:1000])
        with pytest.raises(Overloaded, match="outbox is full"):
            replica.post(LOG[1000:1001])
    with pytest.raises(ConfigError, match="1,000 rows of 'm' have yet to be shipped"), kept(tmp_path, config_for()):
        pass


def test_a_setting_of_the_other_role_is_refused():
    with pytest.raises(ConfigError, match="set it in the hub's config"):
        load_config(config_for() | {"fleet": FLEET | {"whole_share": 0.5}})


def changed(numbers, change):
    array = Numbers.model_validate_json(json.dumps(numbers)).opened()
    numbers.update(json.loads(Numbers.of(np.asarray(change(array))).model_dump_json()))


def with_whole(cargo, **columns):
    frame = pl.read_ipc_stream(base64.urlsafe_b64decode(cargo["whole"])).with_columns(**columns)
    cargo["whole"] = base64.urlsafe_b64encode(frame.write_ipc_stream(None).getvalue()).decode()


DAMAGE = {
    "not a shipment": lambda cargo, sums: sums["starts"].update(type="object"),
    "fill its shape": lambda cargo, sums: sums["starts"].update(shape=[10**9]),
    "buckets are not ours": lambda cargo, sums: changed(sums["starts"], lambda own: own + 1),
    "out of range": lambda cargo, sums: changed(sums["reached"], lambda own: own * 1000),
    "other attributes": lambda cargo, sums: sums["sums"].pop(),
    "misshapen": lambda cargo, sums: sums["sums"][0].__setitem__(0, [10**6, 40, 10**6]),
    "misplaced": lambda cargo, sums: changed(sums["sums"][0][1], lambda own: own - 10**6),
    "not finite": lambda cargo, sums: changed(sums["sums"][0][2], lambda own: own * np.nan),
    "add up": lambda cargo, sums: changed(sums["sums"][0][2], lambda own: own * 2),
    "other fields": lambda cargo, sums: sums["records"].pop("score"),
    "differ in length": lambda cargo, sums: changed(sums["records"]["label"], lambda own: own[1:]),
    "unknown group": lambda cargo, sums: changed(sums["records"]["code/group"], lambda own: own + 5),
    "not 0 or 1": lambda cargo, sums: changed(sums["records"]["decision"], lambda own: own + 5),
    "outside its buckets": lambda cargo, sums: changed(sums["records"]["time"], lambda own: own - 10**12),
    "model version": lambda cargo, sums: sums.update(versions={"3": [0, 0]}),
    "unknown outcomes": lambda cargo, sums: cargo["left_out"]["counts"].update(accepted=1),
    "damaged": lambda cargo, sums: cargo.update(whole=cargo["whole"][:400]),
    "wrong type": lambda cargo, sums: with_whole(cargo, **{"@time": pl.lit("noon")}),
    "from 0 to 1": lambda cargo, sums: with_whole(cargo, **{"@score": pl.lit(-3.0)}),
}


def test_a_damaged_shipment_is_refused_and_changes_nothing(tmp_path):
    with pair(tmp_path) as (hub, replica):
        sound = body_for(hub, replica, LOG[1000:2000])
        for cause, damage in DAMAGE.items():
            shipment = json.loads(sound)
            damage(shipment["cargo"], shipment["cargo"]["parcels"][0][0])
            with pytest.raises(InputError, match=cause):
                deliver(hub, json.dumps(shipment))
        deliver(hub, sound)
        assert differences(hub.report(), report_on(LOG[:2000]))["observed"] == 0
