"""Spark on two executors, against one process on the same rows."""

import polars as pl
import pytest

import fairwatch
from tests.support.daemon import eventually
from tests.support.fleet import ATTRIBUTES, MODEL, WARM_UP, assert_same_gaps, hard_log, labels_of
from tests.support.logs import alerts_of, config_for, report_on

CONFIG = config_for(ATTRIBUTES, **MODEL)
LOG = hard_log()


def frame_of(spark, rows, folder):
    folder.mkdir()
    for index, part in enumerate(rows.iter_slices(rows.height // 3 + 1)):
        part.write_parquet(folder / f"{index}.parquet")
    return spark.read.parquet(str(folder))


def executors_with_tasks(spark):
    executors = spark._jsc.sc().statusStore().executorList(True)
    return sum(executors.apply(index).completedTasks() > 0 for index in range(executors.size()))


def test_a_batch_gives_the_report_of_one_process(spark, tmp_path):
    from fairwatch.spark import report

    rows, labels = LOG.drop("label").rename({"p_a": "odd.`name`"}), labels_of(LOG)
    repeated = rows[20_000:21_000].drop_nulls("id")
    reused = rows[6000:7000].with_columns(pl.col("time") + 3600.15)
    bad = rows[:3].with_columns(score=7.0)
    rows = pl.concat([rows, repeated, reused, bad]).sample(fraction=1, shuffle=True, seed=0)
    labels = pl.concat([labels, labels[:5].with_columns(pl.col("id") - 100)])

    found = report(CONFIG, frame_of(spark, rows, tmp_path / "rows"), frame_of(spark, labels, tmp_path / "labels"))
    found, alone = found["models"]["m"], report_on(rows, ATTRIBUTES, labels, **MODEL)

    assert_same_gaps(found, alone)
    assert (found["rows"], found["labels"]) == (alone["rows"], alone["labels"])
    assert found["rows"]["duplicate"] == repeated.height and found["rows"]["rejected"] == 3
    assert found["summed_rows"] > 0.85 * (LOG.height - WARM_UP)
    story = ("attribute", "metric", "rule", "severity", "started", "ended")
    told, expected = (sorted(str([alert[key] for key in story]) for alert in own["alerts"]) for own in (found, alone))
    assert told == expected
    assert alerts_of(found, severity="page", attribute="group")[0]["causes"]
    assert executors_with_tasks(spark) == 2


def test_a_missing_column_is_named(spark, tmp_path):
    from fairwatch.spark import report

    with pytest.raises(fairwatch.InputError, match="no row has a value for 'region'"):
        report(CONFIG, frame_of(spark, LOG[:100].drop("region"), tmp_path / "rows"))


def test_a_stream_that_restarts_counts_nothing_twice(spark, daemon, tmp_path, monkeypatch):
    from pyspark.errors import StreamingQueryException

    from fairwatch.fleet.link import Link
    from fairwatch.spark import Sink, streaming

    hub = daemon(CONFIG | {"fleet": {"silent_after": "4s"}})
    config = CONFIG | {"fleet": {"hub": hub.url, "name": "spark"}}
    rows, labels = LOG.drop("label"), labels_of(LOG)

    def add(kind, name, part):
        (tmp_path / kind).mkdir(exist_ok=True)
        part.write_parquet(tmp_path / "new")
        (tmp_path / "new").rename(tmp_path / kind / f"{name}.parquet")

    def start(kind, partitions):
        folder, sink = str(tmp_path / kind), Sink(config, kind)
        stream = spark.readStream.schema(spark.read.parquet(folder).schema).parquet(folder).repartition(partitions)
        return sink, stream.writeStream.foreachBatch(sink).start(checkpointLocation=f"{folder}-checkpoint")

    def state():
        return hub.report()["replicas"][0]["state"]

    # The same first rows give the same reference mixture.
    add("predictions", "first", rows[:WARM_UP])
    monkeypatch.setattr(streaming, "SLICE_ROWS", 10_000)
    _, query = start("predictions", 2)
    query.processAllAvailable()

    # The driver fails once the hub has stored two slices of an epoch, before Spark has committed it.
    send, cargoes = Link.send, []

    def send_and_fail(link, **contents):
        cursor = send(link, **contents)
        cargoes.extend(contents.keys() & {"cargo"})
        if "cargo" in contents and len(cargoes) == 2:
            raise RuntimeError("the driver died")
        return cursor

    with monkeypatch.context() as failing:
        failing.setattr(Link, "send", send_and_fail)
        add("predictions", "second", rows[WARM_UP:30_000])
        with pytest.raises(StreamingQueryException, match="the driver died"):
            query.processAllAvailable()
    assert WARM_UP < hub.report()["rows"]["accepted"] < 30_000
    eventually(lambda: state() == "silent")

    add("predictions", "third", rows[30_000:])
    sink, query = start("predictions", 3)
    query.processAllAvailable()
    query.stop()
    sink.close()

    add("labels", "all", labels)
    sink, query = start("labels", 2)
    query.processAllAvailable()
    assert sink._heart.is_alive(), "an idle stream must go on sending heartbeats"
    query.stop()
    sink.close()

    report = hub.report_with(labelled=labels.height)
    assert_same_gaps(report, report_on(rows, ATTRIBUTES, labels, **MODEL))
    assert (report["rows"]["accepted"], report["rows"]["duplicate"]) == (LOG.height, 0)
    assert report["summed_rows"] > 15_000
    assert alerts_of(report, severity="page", attribute="group")
    eventually(lambda: state() == "stopped")
