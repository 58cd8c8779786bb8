"""The `sources` section."""

import pytest

from fairwatch import ConfigError, load_config
from tests.support.daemon import write_config
from tests.support.logs import config_for

BASE = {"brokers": "127.0.0.1:9092", "topic": "scores"}


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ({"fiel": "log.csv"}, "sources.0: a source is either `file: GLOB` or `kafka:"),
        ("log.csv", "sources.0: a source is either"),
        ({"file": "log.csv", "knid": "labels"}, "sources.0.knid: unknown key; did you mean `kind`?"),
        ({"kafka": {"brokers": "127.0.0.1:9092"}}, "sources.0.kafka.topic: this key is required"),
        ({"kafka": BASE | {"topic": "^.*"}}, "one topic's name"),
        ({"kafka": BASE | {"settings": {"sasl.password": "hunter2"}}}, "'sasl.password' is a secret"),
        ({"kafka": BASE | {"settings": {"group.id": "mine"}}}, "use `group`"),
        ({"kafka": BASE | {"settings": {"enable.auto.commit": True}}}, "fairwatch sets 'enable.auto.commit' itself"),
    ],
)
def test_a_mistyped_source_gets_one_clear_message(tmp_path, source, message):
    with pytest.raises(ConfigError, match=r"fairwatch\.yaml:\d+: models\.m\.") as caught:
        load_config(write_config(tmp_path, config_for(sources=[source])))
    assert message in str(caught.value) and "\n" not in str(caught.value) and "hunter2" not in str(caught.value)
