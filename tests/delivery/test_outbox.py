import json
from dataclasses import replace

import pytest

from fairwatch.common.errors import ConfigError
from fairwatch.common.times import DAY
from fairwatch.config.load import load_config
from fairwatch.delivery.announcements import Announcer
from fairwatch.delivery.bodies import webhook_body
from fairwatch.delivery.outbox import Message, Outbox
from tests.support.logs import config_for


def config(**notify):
    return load_config(config_for() | {"notify": notify})


def alert(number, day=None, ended=None, severity="page", attribute="sex", summary="It grew."):
    times = {"started": f"2026-01-0{day or number}T00:00:00Z", "ended": ended and f"2026-01-0{ended}T12:00:00Z"}
    return {
        "id": number,
        "incident": 1,
        "attribute": attribute,
        "severity": severity,
        "rule": "baseline",
        "summary": summary,
    } | times


def announced(*alerts):
    announcer = Announcer(config(), "m", [])
    return [announcer.announce(item) for item in announcer.leading(list(alerts))]


def told(*looks, history=()):
    """What a receiver is sent, if the outbox is stored and read back after every look at the alerts."""
    outbox = Outbox.after(announced(*history))
    for alerts in looks:
        outbox.update(announced(*alerts))
        outbox = Outbox.restored(json.loads(json.dumps(outbox.document())))
    return [(webhook_body(message)["status"], int(message.announcement.started[9])) for message in outbox.queue]


def test_an_incident_is_one_message_and_its_end_another():
    assert told([alert(1)], [alert(1)], [alert(1, ended=2)], [alert(1, ended=2)]) == [("firing", 1), ("resolved", 1)]


def test_a_page_that_follows_another_between_two_looks_is_sent():
    assert told([alert(1)], [alert(1, ended=1), alert(2)]) == [("firing", 1), ("resolved", 1), ("firing", 2)]


def test_a_page_that_came_and_went_unseen_is_told_once_as_over():
    assert told([], [alert(1, ended=2)], [alert(1, ended=2)]) == [("resolved", 1)]
    assert webhook_body(Message(announced(alert(1, ended=2))[0], 1, 1))["text"].startswith("Already over")


def test_a_new_receiver_hears_what_is_open_and_no_history():
    alerts = [alert(1, ended=1, attribute="age"), alert(2, ended=2), alert(3)]
    assert told(alerts, history=alerts) == [("firing", 3)]


def test_a_page_that_is_renumbered_or_redated_is_not_sent_again():
    assert told([alert(7, day=2)], [alert(1, day=3)], [alert(1, day=3, ended=4)]) == [("firing", 2), ("resolved", 3)]


def test_the_warnings_of_an_attribute_are_one_message():
    first, second = alert(1, severity="warning"), alert(2, severity="warning")
    assert told([first], [first, second], [alert(1, ended=3, severity="warning"), second]) == [("firing", 1)]


def test_an_end_waits_for_its_start_and_only_old_news_is_given_up():
    outbox = Outbox()
    outbox.update(announced(alert(1), alert(2, attribute="age")))
    outbox.update(announced(alert(1, ended=2), alert(2, attribute="age")))
    assert [message.resolved for message in outbox.due()] == [None, None]
    outbox.queue = [replace(message, since=message.since - 4 * DAY) for message in outbox.queue]
    assert [message.announcement.attribute for message in outbox.expire()] == ["sex"]
    assert [(item.announcement.attribute, bool(item.resolved)) for item in outbox.queue] == [
        ("age", False),
        ("sex", True),
    ]


def test_a_new_page_is_held_until_its_headline_comes_or_the_wait_is_over():
    announcer = Announcer(config(snapshot_wait="5m"), "a b", [alert(1)])
    assert not announcer.is_held(alert(1))
    assert announcer.is_held(alert(2))
    assert announcer.announce(alert(2, attribute="a&b")).url.endswith("/models/a%20b/incident?attribute=a%26b")
    announcer.headlines = {"alert-2": "Income went missing."}
    assert not announcer.is_held(alert(2))
    assert announcer.announce(alert(2)).url.endswith("/models/a%20b/snapshots/alert-2")
    assert not Announcer(config(snapshot_wait="0s"), "m", []).is_held(alert(2))


def test_only_the_first_warning_of_an_incident_is_held():
    announcer = Announcer(config(snapshot_wait="5m"), "m", [])
    first, second = alert(1, severity="warning"), alert(2, severity="warning")
    assert announcer.is_held(first)
    announcer.headlines = {"alert-1": "Income went missing."}
    assert not announcer.is_held(first)
    assert not announcer.is_held(second)


def test_a_group_name_cannot_mention_or_link_in_a_chat():
    [item] = announced(alert(1, summary="The rate of <!channel> @here\nRunbook: <x|y> rose."))
    text = webhook_body(Message(item, 1))["text"]
    assert not any(markup in text for markup in ("<", ">", "@here", "\nRunbook: &lt;"))


@pytest.mark.parametrize(
    ("receiver", "cause"),
    [
        ({}, "exactly one of"),
        ({"url": "https://example.com/SECRET", "url_env": "X"}, "exactly one of"),
        ({"url": "example.com/SECRET"}, "starts with http"),
        ({"url": "https://example.com:SECRET"}, "starts with http"),
        ({"url_env": "FAIRWATCH_UNSET"}, "FAIRWATCH_UNSET is not set"),
        ({"url_file": "absent"}, "absent: No such file"),
        ({"url_file": "two"}, "two: expected one URL"),
    ],
)
def test_a_bad_receiver_is_refused_without_quoting_its_url(receiver, cause, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "two").write_text("https://example.com/SECRET\nhttps://example.com/SECRET\n")
    with pytest.raises(ConfigError, match=cause) as refusal:
        config(webhooks={"chat": receiver}).notify.webhooks["chat"].read_url()
    assert "SECRET" not in str(refusal.value)
