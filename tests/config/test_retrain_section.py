"""The `retrain` section and its cron expressions."""

from datetime import UTC, datetime, timedelta

import pytest

from fairwatch import ConfigError, load_config
from fairwatch.config.cron import cron_trigger
from tests.support.logs import config_for


@pytest.mark.parametrize(
    ("expression", "days"),
    [
        ("0 3 * * 0", [3, 10, 17]),
        ("0 3 * * 7", [3, 10, 17]),
        ("@weekly", [3, 10, 17]),
        ("0 3 * * 1-5", [1, 4, 5]),
        ("0 3 * * FRI-sun", [1, 2, 3]),
        ("0 3 * * */2", [2, 3, 5]),
        ("0 3 6 * 1", [4, 6, 11]),
        ("0 3 */2 * 1", [11, 25, 1]),
    ],
)
def test_cron_means_what_it_does_to_cron(expression, days):
    """1 January 2027 is a Friday."""
    trigger, moment, found = cron_trigger(expression), datetime(2027, 1, 1, tzinfo=UTC), []
    for _ in days:
        moment = trigger.get_next_fire_time(None, moment + timedelta(seconds=1))
        found.append(moment.day)
    assert found == days


@pytest.mark.parametrize(
    ("section", "cause"),
    [
        ({"schedule": "weekly"}, "is not cron"),
        ({"schedule": "0 25 * * *"}, "is not cron"),
        ({"schedule": "0 3 * * 8"}, "a weekday is 0 to 7"),
        ({"schedule": "0 3 30 2 *"}, "never comes"),
        ({"timezone": "Mars/Olympus"}, "not a time zone"),
        ({"methods": ["group_models"]}, "group_aware: true"),
    ],
)
def test_a_bad_section_is_refused(section, cause):
    with pytest.raises(ConfigError, match=cause):
        load_config(config_for(retrain=section))
