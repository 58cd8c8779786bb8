"""What one receiver has been told about one model, and what it is still owed."""

import uuid
from dataclasses import asdict, dataclass, field, replace
from typing import Any, Self

from fairwatch.common.times import DAY, now
from fairwatch.delivery.announcements import PAGE, Announcement

_PATIENCE = 3 * DAY


@dataclass(frozen=True)
class Message:
    announcement: Announcement
    since: int  # by the wall clock, as receivers know nothing of event time
    resolved: int | None = None
    id: str = field(default_factory=lambda: str(uuid.uuid4()))

    @classmethod
    def restored(cls, body: dict[str, Any]) -> Self:
        return cls(Announcement(**body["announcement"]), body["since"], body["resolved"], body["id"])


@dataclass
class Outbox:
    """It is compared with the open alerts rather than fed events, so a crash at any point loses nothing.

    It goes by topic, not by alert, so an incident stays one while its alerts take over from each other.
    """

    firing: dict[str, Message] = field(default_factory=dict)
    newest_pages: dict[str, str] = field(default_factory=dict)  # by attribute, when the last one announced started
    queue: list[Message] = field(default_factory=list)

    @classmethod
    def after(cls, history: list[Announcement]) -> Self:
        """A new receiver hears what is open, and nothing that is over."""
        return cls(newest_pages={item.attribute: item.started for item in history if item.ended})

    @classmethod
    def restored(cls, body: dict[str, Any]) -> Self:
        firing = {topic: Message.restored(message) for topic, message in body["firing"].items()}
        return cls(firing, body["newest_pages"], [Message.restored(message) for message in body["queue"]])

    def document(self) -> dict[str, Any]:
        return asdict(self)

    def update(self, announcements: list[Announcement]) -> None:
        opened = {item.topic: item for item in announcements if not item.ended}
        ended = {(item.topic, item.started): item for item in announcements if item.ended}
        for topic, told in list(self.firing.items()):
            if topic not in opened or (topic, told.announcement.started) in ended:
                del self.firing[topic]
                self.queue.append(Message(told.announcement, told.since, resolved=now()))
        for item in ended.values():
            # It came and went between two looks, as happens when the daemon catches up with a log.
            if item.topic not in opened and item.started > self.newest_pages.get(item.attribute, ""):
                self.queue.append(Message(item, now(), resolved=now()))
        for topic, item in opened.items():
            if topic not in self.firing:
                self.firing[topic] = Message(item, now())
                self.queue.append(self.firing[topic])
            else:
                self.firing[topic] = replace(self.firing[topic], announcement=item)
        for item in announcements:
            if item.name == PAGE:
                self.newest_pages[item.attribute] = max(item.started, self.newest_pages.get(item.attribute, ""))

    def due(self) -> list[Message]:
        """The first message of each topic, so that an end never overtakes its start."""
        return list({message.announcement.topic: message for message in reversed(self.queue)}.values())

    def expire(self) -> list[Message]:
        """Gives up on old news. What still fires is never given up."""
        firing = {message.id for message in self.firing.values()}
        old = [
            item for item in self.queue if item.id not in firing and (item.resolved or item.since) < now() - _PATIENCE
        ]
        self.queue = [message for message in self.queue if message not in old]
        return old
