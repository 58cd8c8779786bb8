"""Reads one topic as a member of a consumer group.

The offsets that count are those stored with the rows. The group's are committed after them, and so may trail.
"""

import os
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import orjson
from confluent_kafka import Consumer, KafkaException, TopicPartition

from fairwatch.common.errors import ConfigError, FairwatchError
from fairwatch.config.sources import Kafka

_BATCH_MESSAGES = 20_000
_WAIT_SECONDS, _METADATA_SECONDS, _REQUEST_SECONDS = 0.5, 3, 10
_DEFAULTS = {
    "client.id": "fairwatch",
    # How long a killed daemon keeps its partitions from its successor.
    "session.timeout.ms": 10_000,
    "queued.max.messages.kbytes": 16_384,
    # The client's own log would break the daemon's JSON lines; its errors come through `error_cb`.
    "log_level": 0,
}
_FIXED = {"enable.auto.commit": False, "auto.offset.reset": "error", "statistics.interval.ms": 1000}


class Interrupted(FairwatchError):
    """This reader cannot go on. A new one resumes from the stored offsets."""


@dataclass
class Messages:
    values: list[bytes]
    ends: dict[int, int]  # for each of their partitions, the offset after the last of them


class TopicReader:
    """`stored` gives the saved offsets by `key`, and `warn` hears of trouble. One thread uses a reader."""

    def __init__(
        self, config: Kafka, group: str, stored: Callable[[], Mapping[str, int]], warn: Callable[[str], None]
    ) -> None:
        self.config, self._stored, self._warn = config, stored, warn
        self.up = False
        self.lag: dict[int, int] = {}  # replaced whole, so that other threads may read it
        self._next: dict[int, int] = {}
        self._committed: dict[int, int] = {}
        self._cluster: str | None = None
        self._fault = ""
        self._secrets = _secrets(config)
        own = {"bootstrap.servers": config.brokers, "group.id": group}
        callbacks = {"error_cb": self._on_error, "stats_cb": self._on_statistics}
        try:
            self._consumer = Consumer(_DEFAULTS | config.settings | self._secrets | own | _FIXED | callbacks)
        except (KafkaException, TypeError, ValueError) as error:
            raise ConfigError(f"the Kafka settings of {config.topic!r}: {self._cause(error.args[0])}") from None

    def key(self, partition: int) -> str:
        """Offsets mean nothing on another cluster, whatever its address."""
        return f"{self._cluster}/{self.config.topic}/{partition}"

    def poll(self) -> Messages:
        """The next messages. Store them before polling again: that commits their offsets to the group."""
        if self._fault:
            raise Interrupted(self._fault)
        try:
            if self._cluster is None:
                self._join()
            self._commit()
            fetched = self._consumer.consume(_BATCH_MESSAGES, _WAIT_SECONDS)
        except KafkaException as error:
            raise Interrupted(self._cause(error.args[0])) from None
        messages, positions = Messages([], {}), self._next
        for message in fetched:
            if fault := message.error():
                self._fault = self._cause(fault)
                break
            partition, offset = message.partition() or 0, message.offset() or 0
            # A rebalance in mid-fetch can hand over messages twice, or from a partition that has gone.
            if partition in positions and offset >= positions[partition]:
                positions[partition] = messages.ends[partition] = offset + 1
                messages.values.append(message.value() or b"")
        return messages

    def close(self, all_stored: bool) -> None:
        self.up, self.lag = False, {}
        try:
            if all_stored:
                self._commit()
        finally:
            self._consumer.close()

    def _join(self) -> None:
        """Not left to `_on_assign`: `list_topics` inside a callback makes confluent-kafka abort the process."""
        try:
            self._cluster = self._consumer.list_topics(self.config.topic, _METADATA_SECONDS).cluster_id or ""
        except KafkaException as error:
            self._warn(self._cause(error.args[0]))
        else:
            self._consumer.subscribe([self.config.topic], on_assign=self._on_assign, on_revoke=self._on_revoke)

    def _commit(self) -> None:
        if self._next and self._next != self._committed:
            self._committed = dict(self._next)
            self._consumer.commit(offsets=self._partitions(self._committed), asynchronous=True)

    def _partitions(self, offsets: dict[int, int]) -> list[Any]:
        return [TopicPartition(self.config.topic, *place) for place in offsets.items()]

    def _on_assign(self, consumer: Any, partitions: list[Any]) -> None:
        stored = self._stored()
        for found in consumer.committed(partitions, _REQUEST_SECONDS) if partitions else []:
            if found.error:
                raise KafkaException(found.error)
            known = [offset for offset in (found.offset, stored.get(self.key(found.partition), -1)) if offset >= 0]
            low, high = consumer.get_watermark_offsets(found, _REQUEST_SECONDS)
            self._next[found.partition] = self._resume_at(found.partition, known, low, high)
        consumer.assign(self._partitions(self._next))

    def _resume_at(self, partition: int, known: list[int], low: int, high: int) -> int:
        """The group's offset is ahead of the stored one if another member has had the partition meanwhile."""
        if not known:
            return low if self.config.start == "earliest" else high
        if min(known) > high:
            self._warn(f"partition {partition} ends before offset {min(known)}, so it is read from its start")
            return low
        offset = max(offset for offset in known if offset <= high)
        if offset < low:
            self._warn(f"partition {partition} deleted offsets {offset} to {low - 1} before they were read")
        return max(offset, low)

    def _on_revoke(self, consumer: Any, partitions: list[Any]) -> None:
        if self._committed:
            # The next owner starts from these, and the last commit may not have arrived.
            with suppress(KafkaException):
                consumer.commit(offsets=self._partitions(self._committed), asynchronous=False)
        self._next.clear()
        self._committed, self.lag = {}, {}

    def _on_error(self, error: Any) -> None:
        if error.fatal():
            self._fault = self._cause(error)
        else:
            self._warn(self._cause(error))

    def _on_statistics(self, text: str) -> None:
        statistics = orjson.loads(text)
        reachable = any(broker["state"] == "UP" for broker in statistics["brokers"].values())
        self.up = reachable and statistics["cgrp"]["state"] == "up" and statistics["cgrp"]["join_state"] == "steady"
        partitions = statistics["topics"].get(self.config.topic, {}).get("partitions", {}).values()
        # `app_offset` also steps over transaction markers, which take an offset but are never delivered.
        self.lag = {
            each["partition"]: max(each["ls_offset"] - max(self._next[each["partition"]], each["app_offset"]), 0)
            for each in partitions
            if self.up and each["partition"] in self._next and each["ls_offset"] >= 0
        }

    def _cause(self, error: Any) -> str:
        text: str = error if isinstance(error, str) else error.str()
        for secret in self._secrets.values():
            text = text.replace(secret, "...")
        return text


def _secrets(config: Kafka) -> dict[str, str]:
    """Read for each new reader, so that a rotated file takes effect."""
    secrets = {}
    for key, variable in config.settings_from_env.items():
        if not os.environ.get(variable):
            # The name is not shown, in case the secret itself was put there.
            raise ConfigError(f"the environment variable that `settings_from_env` names for {key!r} is not set")
        secrets[key] = os.environ[variable]
    for key, path in config.settings_from_files.items():
        try:
            secrets[key] = path.read_text().strip()
        except (OSError, UnicodeError) as error:
            raise ConfigError(f"{path}, for {key!r}: {getattr(error, 'strerror', 'not text')}") from None
        if not secrets[key]:
            raise ConfigError(f"{path}, for {key!r}: the file is empty")
    return secrets
