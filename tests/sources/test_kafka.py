"""Against librdkafka's mock cluster, which speaks the real protocol on loopback."""

import json

import pytest
from confluent_kafka import Consumer, Producer, TopicPartition

from fairwatch import ConfigError, load_config
from fairwatch.common import persist
from fairwatch.config.sources import Kafka
from fairwatch.decode.columns import Wanted
from fairwatch.sources import kafka
from fairwatch.sources.kafka import Interrupted, TopicReader
from fairwatch.sources.messages import read_messages
from tests.support.daemon import eventually, write_config
from tests.support.logs import config_for, gap_of, make_log, report_on

PARTITIONS = 4


class Cluster:
    def __init__(self):
        settings = {"test.mock.num.brokers": 1, "log_level": 0}
        self.producer = Producer(settings)
        self.brokers = ",".join(f"{each.host}:{each.port}" for each in self.producer.list_topics().brokers.values())

    def send(self, topic, values, partition=None):
        values = values.write_ndjson().splitlines() if hasattr(values, "write_ndjson") else values
        for index, value in enumerate(values):
            self.producer.produce(topic, value, partition=index % PARTITIONS if partition is None else partition)
        assert not self.producer.flush(60)

    def source(self, topic, **more):
        quick = {"session.timeout.ms": 6000, "heartbeat.interval.ms": 500}
        return {"brokers": self.brokers, "topic": topic, "settings": quick} | more

    def reader(self, stored=dict, warn=print):
        return TopicReader(Kafka(**self.source("scores")), "group", stored, warn)

    def committed(self, group, topic):
        consumer = Consumer({"bootstrap.servers": self.brokers, "group.id": group})
        found = consumer.committed([TopicPartition(topic, index) for index in range(PARTITIONS)], 30)
        consumer.close()
        return sum(max(each.offset, 0) for each in found)


@pytest.fixture
def cluster():
    return Cluster()


def test_a_killed_consumer_loses_nothing_and_counts_nothing_twice(cluster, daemon):
    # With no ids, only the offsets can prevent a row from counting twice.
    log = make_log(30_000, gap=0.1).select("score", "group")

    def config(group):
        return config_for(sources=[{"kafka": cluster.source("scores", group=group)}])

    cluster.send("scores", log[:10_000])
    running = daemon(config("first"))
    running.report_with(accepted=10_000)
    cluster.send("scores", log[10_000:20_000])
    running.kill()
    cluster.send("scores", log[20_000:25_000])
    running.start().report_with(accepted=25_000)
    running.kill()

    # A new group has no offsets, as if every kill had come between storing and committing.
    running.configure(config("second"))
    cluster.send("scores", log[25_000:])
    running.start()
    eventually(lambda: cluster.committed("second", "scores") == 30_000)
    report = running.report_with(accepted=30_000, duplicate=0)
    assert gap_of(report)["value"] == pytest.approx(gap_of(report_on(log))["value"], abs=1e-12)


def test_labels_join_and_bad_messages_block_nothing(cluster, daemon):
    log = make_log(2000)
    spoilt = [b"\x00\n\xff\n", b'{"score": "high"}', None]
    cluster.send("scores", log.drop("label")[:10])
    cluster.send("scores", spoilt, partition=0)
    cluster.send("scores", log.drop("label")[10:])
    cluster.send("outcomes", log.select("id", "label"))
    sources = [{"kafka": cluster.source("scores")}, {"kafka": cluster.source("outcomes"), "kind": "labels"}]
    running = daemon(config_for(sources=sources))
    report = running.report_with(accepted=2000, labelled=2000, rejected=2)
    assert gap_of(report, "fpr")["value"] == pytest.approx(gap_of(report_on(log), "fpr")["value"])
    eventually(lambda: [each.value for each in running.series("fairwatch_kafka_lag", topic="scores")] == [0] * 4)
    assert running.series("fairwatch_kafka_up", model="m", topic="scores")[0].value == 1

    cluster.producer = None
    eventually(lambda: not running.series("fairwatch_kafka_up", topic="scores")[0].value)
    assert not running.series("fairwatch_kafka_lag", topic="scores")
    eventually(lambda: any(line["event"] == "kafka error" for line in running.log()))
    assert running.post(make_log(3000)[2000:]).json()["accepted"] == 1000
    assert running.stop() == 0


def test_offsets_that_were_not_stored_are_not_committed(cluster):
    cluster.send("scores", ["{}"] * 100, partition=0)
    reader = cluster.reader()
    assert eventually(lambda: reader.poll().values)
    reader.close(all_stored=False)
    assert cluster.committed("group", "scores") == 0


def test_members_of_a_group_share_the_partitions_and_hand_over_their_place(cluster, monkeypatch):
    # Another callback then follows each rebalance within one fetch, which is where the client library is fragile.
    monkeypatch.setitem(kafka._FIXED, "statistics.interval.ms", 50)
    readers, read = [], [[], []]

    def poll():
        for reader, values in zip(readers, read, strict=False):
            values += reader.poll().values
        return len(read[0]) + len(read[1])

    cluster.send("scores", map(str, range(100)))
    readers.append(cluster.reader())
    eventually(lambda: poll() == 100 and cluster.committed("group", "scores") == 100)
    readers.append(cluster.reader())
    eventually(lambda: poll() and all(len(reader.lag) == 2 for reader in readers))
    cluster.send("scores", map(str, range(100, 200)))
    eventually(lambda: poll() >= 200)
    assert sorted(map(int, read[0] + read[1])) == list(range(200)) and len(read[1]) == 50
    for reader in readers:
        reader.close(all_stored=True)


def test_lag_is_what_is_left_to_read(cluster, monkeypatch):
    monkeypatch.setattr(kafka, "_BATCH_MESSAGES", 1)
    cluster.send("scores", ["{}"] * 5000, partition=2)
    reader, read = cluster.reader(), []
    eventually(lambda: read.extend(reader.poll().values) or 2 in reader.lag, seconds=120)
    assert 5000 - len(read) <= reader.lag[2] <= 5000
    reader.close(all_stored=True)


def test_offsets_outside_the_topic_are_reported_and_reading_goes_on(cluster):
    # The mock cluster keeps about 5 MB a partition, so the start of partition 0 is deleted.
    for _ in range(16):
        cluster.send("scores", ["x" * 500_000], partition=0)
    cluster.send("scores", ["{}"] * 3, partition=1)
    warnings, ends, values = [], {}, []
    reader = cluster.reader(lambda: {reader.key(0): 1, reader.key(1): 99}, warnings.append)
    while ends != {0: 16, 1: 3}:
        messages = eventually(lambda: (polled := reader.poll()).values and polled)
        ends, values = ends | messages.ends, values + messages.values
    assert values.count(b"{}") == 3
    assert "partition 0 deleted offsets 1 to" in warnings[0] and "partition 1 ends before offset 99" in warnings[1]

    with pytest.raises(Interrupted):
        # A reader that falls behind the deletion must not skip ahead in silence.
        reader._consumer.seek(TopicPartition("scores", 0, 0))
        eventually(lambda: reader.poll() and False)
    reader.close(all_stored=False)


@pytest.mark.parametrize(
    ("value", "rows", "rejected"),
    [
        (b'{"a": 1}\n', 1, 0),
        (json.dumps({"a": {"b": 1}}, indent=2).encode(), 1, 0),
        (b'{"a": 1}\n{"a": 2}', 2, 0),
        (b'[{"a": 1}, {"a": NaN}, 3]', 2, 1),
        (b"", 0, 0),
        (b'{"a": ', 0, 1),
        (b"{\x00\n\xff\n\x01", 0, 1),
    ],
)
def test_a_message_holds_any_number_of_rows(value, rows, rejected):
    batch = read_messages([b'{"a": 0}', value, b'{"a": 0}'], Wanted())
    assert (batch.frame.height - 2, len(batch.rejected_lines)) == (rows, rejected)


def test_secrets_reach_the_client_and_neither_the_state_nor_an_error(tmp_path, monkeypatch, cluster):
    monkeypatch.setenv("KAFKA_PASSWORD", "hunter2")
    (tmp_path / "protocol").write_text("hunter3\n")
    places = {
        "settings_from_env": {"sasl.password": "KAFKA_PASSWORD"},
        "settings_from_files": {"security.protocol": "protocol"},
    }
    sources = [{"kafka": cluster.source("scores", **places)}, {"file": "log.csv"}]
    model = load_config(write_config(tmp_path, config_for(sources=sources))).models["m"]
    assert b"hunter" not in persist.dumps(model) and persist.loads(persist.dumps(model)) == model
    with pytest.raises(ConfigError, match=r'Invalid value "\.\.\." for .*security\.protocol'):
        TopicReader(model.sources[0].kafka, "group", dict, print)
    monkeypatch.delenv("KAFKA_PASSWORD")
    with pytest.raises(ConfigError, match=r"'sasl\.password' is not set"):
        TopicReader(model.sources[0].kafka, "group", dict, print)
