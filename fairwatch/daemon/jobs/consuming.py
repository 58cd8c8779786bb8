"""Feeds each model from its Kafka sources."""

import logging
import re
import threading
import time
from contextlib import suppress
from importlib.util import find_spec
from typing import TYPE_CHECKING

from fairwatch.common.errors import ConfigError, FairwatchError
from fairwatch.common.logs import log
from fairwatch.config.sources import KafkaSource
from fairwatch.daemon.submissions import Submission
from fairwatch.daemon.worker import Overloaded
from fairwatch.sources.messages import read_messages
from fairwatch.store.documents import Documents

if TYPE_CHECKING:
    from fairwatch.daemon.daemon import Daemon
    from fairwatch.sources.kafka import Messages, TopicReader

_FIRST_PAUSE, _LONGEST_PAUSE, _STOP_SECONDS, _WARNING_SECONDS = 1.0, 30.0, 5.0, 60.0


class Feed:
    """After any failure, a new reader resumes from what is stored, so nothing is lost or counted twice."""

    def __init__(self, daemon: "Daemon", model: str, source: KafkaSource) -> None:
        self.daemon, self.model, self.source = daemon, model, source
        self.errors = 0
        self._kind = f"kafka offsets of {source.kind}"
        self._warned: dict[str, float] = {}
        self._stopping = threading.Event()
        # The first is made here, so that a bad setting stops the start.
        self.reader: TopicReader | None = self._open()
        self._thread = threading.Thread(target=self._run, name="fairwatch-kafka", daemon=True)
        self._thread.start()
        daemon.on_stop.callback(self.stop)

    def stop(self) -> None:
        self._stopping.set()
        # Leaving the group can take long when the brokers are gone, and no row depends on it.
        self._thread.join(_STOP_SECONDS)

    def _open(self) -> "TopicReader":
        if not find_spec("confluent_kafka"):
            raise ConfigError("a Kafka source needs the extra: pip install 'fairwatch[kafka]'")
        from fairwatch.sources.kafka import TopicReader

        kafka, offsets = self.source.kafka, Documents(self.daemon.database, self.model, self._kind)
        group = kafka.group or f"fairwatch-{self.model}-{self.source.kind}-{kafka.topic}"
        return TopicReader(kafka, group, lambda: self.daemon.worker.call(offsets.all).result(), self._warn)

    def _run(self) -> None:
        pause = _FIRST_PAUSE
        while self.reader or not self._stopping.wait(pause):
            all_stored = False
            try:
                self.reader = self.reader or self._open()
                while not self._stopping.is_set():
                    messages = self.reader.poll()
                    if messages.values:
                        self._store(self.reader, messages)
                        pause = _FIRST_PAUSE
                all_stored = True
            except Exception as error:
                self._warn(str(error) if isinstance(error, FairwatchError) else "unexpected error", error)
                pause = min(2 * pause, _LONGEST_PAUSE)
            reader, self.reader = self.reader, None
            if reader:
                with suppress(Exception):
                    reader.close(all_stored)

    def _store(self, reader: "TopicReader", messages: "Messages") -> None:
        batch = read_messages(messages.values, self.daemon.keepers[self.model].wanted)
        offsets = {(self._kind, reader.key(partition)): offset for partition, offset in messages.ends.items()}
        origin = f"a batch from {self.source.kafka.topic}"
        while True:
            try:
                self.daemon.worker.submit(Submission(self.model, self.source.kind, batch, origin, offsets)).result()
            except Overloaded:
                time.sleep(0.1)
            else:
                return

    def _warn(self, cause: str, error: Exception | None = None) -> None:
        """Trouble repeats with every reconnection, so each cause is logged once a minute."""
        self.errors += 1
        now, gist = time.monotonic(), re.sub(r"\(after .*", "", cause)
        self._warned = {text: until for text, until in self._warned.items() if until > now}
        if gist not in self._warned:
            self._warned[gist] = now + _WARNING_SECONDS
            unexpected = None if isinstance(error, FairwatchError) else error
            log(
                "kafka error", logging.WARNING, unexpected, model=self.model, topic=self.source.kafka.topic, cause=cause
            )


def start(daemon: "Daemon") -> list[Feed]:
    return [
        Feed(daemon, name, source)
        for name, model in daemon.config.models.items()
        for source in model.sources
        if isinstance(source, KafkaSource)
    ]
