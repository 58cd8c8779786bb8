"""The senders that a hub has heard from: how far each has shipped, and which are missing."""

from dataclasses import asdict, dataclass, field, replace
from typing import Any, Literal

from fairwatch.common.errors import InputError
from fairwatch.common.times import DAY, format_instant, now
from fairwatch.common.words import some_of
from fairwatch.store.documents import Documents

State = Literal["up", "silent", "refused", "stopped"]
MAX_REPLICAS = 10_000
_KEPT_RUNS, _KEPT, _NAMED = 100, 30 * DAY, 5
# A heartbeat is stored only now and then, since it changes nothing that is counted.
_STORED_EVERY = DAY // 24


@dataclass(frozen=True)
class Member:
    heard: int = 0
    cursors: dict[str, int] = field(default_factory=dict)  # by run, oldest first: the last entry taken
    shipped: int = 0  # when it last brought predictions
    reached: int | None = None  # their event time
    waiting: int = 0
    stopped: bool = False
    refusal: str | None = None

    def having_shipped(self, run: str, last: int) -> "Member":
        others = [(own, cursor) for own, cursor in self.cursors.items() if own != run]
        return replace(self, cursors=dict([*others[1 - _KEPT_RUNS :], (run, last)]))


class Roster:
    """Only the worker thread changes it. Any thread may read it."""

    def __init__(self, documents: Documents, silent_after: int) -> None:
        self._documents, self._silent_after, self._began = documents, silent_after, now()
        self.members = {name: Member(**body) for name, body in documents.all().items()}

    def member(self, name: str) -> Member:
        if name not in self.members and len(self.members) >= MAX_REPLICAS:
            stopped = [own for own, member in self.members.items() if member.stopped]
            if not stopped:
                raise InputError(f"a model may have {MAX_REPLICAS:,} replicas at most")
            self._remove(min(stopped, key=lambda own: self.members[own].heard))
        return self.members.get(name, Member())

    def store(self, name: str, member: Member) -> None:
        """Call within the transaction that stores what it shipped, and `show` it once that has committed."""
        was = self.members.get(name)
        same = was and replace(was, heard=member.heard, waiting=member.waiting) == member
        if not (was and same and was.heard // _STORED_EVERY == member.heard // _STORED_EVERY):
            self._documents.put(name, asdict(member))

    def show(self, name: str, member: Member) -> None:
        self.members = self.members | {name: member}

    def expire(self) -> None:
        for name in [name for name, member in self.members.items() if member.heard < now() - _KEPT]:
            self._remove(name)

    def states(self) -> dict[str, State]:
        """A hub that was down itself gives its replicas time to come back."""
        since = now() - self._silent_after
        return {name: _state(own, max(own.heard, self._began) < since) for name, own in self.members.items()}

    def describe(self) -> list[dict[str, Any]]:
        return [
            {"name": name, "state": state, "heard": format_instant(self.members[name].heard)}
            | {"waiting": self.members[name].waiting}
            for name, state in sorted(self.states().items())
        ]

    def notices(self) -> list[str]:
        states = self.states()
        notices = [
            f"the replica {name!r} is refused, so its rows are missing: {self.members[name].refusal}"
            for name, state in states.items()
            if state == "refused"
        ][:_NAMED]
        if silent := sorted(name for name, state in states.items() if state == "silent"):
            names = some_of(list(map(repr, silent)), _NAMED)
            notices.append(f"replicas have gone silent without stopping ({names}), so the gaps may lack their traffic")
        return notices

    def _remove(self, name: str) -> None:
        self._documents.delete(name)
        self.members = {own: member for own, member in self.members.items() if own != name}


def _state(member: Member, unheard: bool) -> State:
    return "stopped" if member.stopped else "silent" if unheard else "refused" if member.refusal else "up"
