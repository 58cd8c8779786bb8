"""Messages as each kind of receiver takes them."""

import html
from dataclasses import asdict
from typing import Any

from fairwatch.common.times import HOUR, format_instant, now
from fairwatch.delivery.outbox import Message

# Alertmanager resolves an alert that is not renewed. This outlasts a restart, which would otherwise page again.
_LEASE = 6 * HOUR


def webhook_body(message: Message) -> dict[str, Any]:
    """Slack reads `text`; the other keys are for programs."""
    item = message.announcement
    subject = f"{item.severity} for model {item.model}, attribute {item.attribute}"
    if message.resolved is None:
        lines = [f"Fairness {subject}.", item.summary, item.headline]
    elif item.ended:
        lines = [f"Already over: a fairness {subject}, from {item.started} to {item.ended}.", item.summary]
    else:
        lines = [f"Resolved: the fairness {subject}."]
    prose = [_inert(line) for line in lines if line]
    return {
        "text": "\n".join([*prose, f"Snapshot: {item.url}", f"Runbook: {item.runbook_url}"]),
        "id": message.id,
        "status": "firing" if message.resolved is None else "resolved",
        "severity": item.severity,
        **asdict(item),
    }


def alertmanager_body(messages: list[Message]) -> list[dict[str, Any]]:
    return [
        {
            "labels": {
                "alertname": item.name,
                "model": item.model,
                "attribute": item.attribute,
                "severity": item.severity,
            },
            "annotations": {
                "summary": f"{item.model}: {item.summary}",
                "description": item.headline or "",
                "snapshot_url": item.url,
                "runbook_url": item.runbook_url,
            },
            "startsAt": format_instant(message.since),
            "endsAt": format_instant(max(message.resolved or now() + _LEASE, message.since)),
            "generatorURL": item.url,
        }
        for message in messages
        for item in [message.announcement]
    ]


def _inert(text: str) -> str:
    """Group names come from the log, and must not become links or mentions in a chat."""
    return html.escape(" ".join(text.split()), quote=False).replace("@", "@\N{ZERO WIDTH SPACE}")
