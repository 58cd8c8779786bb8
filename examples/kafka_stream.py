"""Tries the Kafka source with no broker: serves librdkafka's mock cluster, writes kafka.yaml, and produces rows."""

import json
import random
import time
from pathlib import Path

from confluent_kafka import Producer

producer = Producer({"test.mock.num.brokers": 1, "log_level": 0})
broker = next(iter(producer.list_topics().brokers.values()))
Path("kafka.yaml").write_text(f"""\
models:
  loans:
    sources:
      - kafka: {{brokers: "{broker.host}:{broker.port}", topic: predictions}}
    attributes:
      region: {{column: region}}
""")
for _ in range(60_000):
    region = random.choice(["north", "south"])
    score = random.random() ** (1.3 if region == "south" else 1)
    producer.produce("predictions", json.dumps({"time": time.time(), "score": score, "region": region}))
    producer.poll(0.01)
