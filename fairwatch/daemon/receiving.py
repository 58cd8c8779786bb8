"""The hub's side of a shipment: it is checked, stored with its sender's cursor in one commit, and then counted."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import polars as pl
from pydantic import ValidationError

from fairwatch.common.errors import FairwatchError, InputError
from fairwatch.common.times import SECOND, now
from fairwatch.config.sources import Kind
from fairwatch.daemon.intake import within_room
from fairwatch.daemon.keeper import Keeper, Storable
from fairwatch.decode.batch import Batch
from fairwatch.decode.tally import Tally
from fairwatch.engine.summed import Hold
from fairwatch.fleet.checks import check_left_out, check_rows, check_sums
from fairwatch.fleet.packing import Parcel
from fairwatch.fleet.reference import edition_of, reading_of, version_of
from fairwatch.fleet.roster import Member
from fairwatch.fleet.shipment import Cargo, Shipment
from fairwatch.store.entries import RowsEntry

_HEARTBEAT_SECONDS = 10.0


class Outdated(FairwatchError):
    """The sums were made with a reference that no longer holds."""


class OtherConfig(FairwatchError):
    """The sender reads rows differently."""


@dataclass
class Arrival:
    """A shipment, unpacked. That takes time, and needs no monitor."""

    shipment: Shipment
    parcels: list[Parcel]
    labels: pl.DataFrame

    @classmethod
    def of(cls, body: bytes) -> "Arrival":
        try:
            shipment = Shipment.model_validate_json(body)
        except ValidationError as error:
            problem = error.errors()[0]
            place = ".".join(map(str, problem["loc"]))[:200] or "body"
            raise InputError(f"this is not a shipment ({place}: {problem['msg']})") from None
        if shipment.last < shipment.first:
            raise InputError("this is not a shipment (`last` is before `first`)")
        return cls(shipment, *(shipment.cargo or Cargo()).opened())


def receive(keeper: Keeper, arrival: Arrival) -> dict[str, Any]:
    """On the worker thread. A shipment that overlaps what is held is not taken; the cursor tells where to go on."""
    keeper.catch_up()
    shipment, roster, fleet = arrival.shipment, keeper.roster, keeper.fleet
    name, cargo = shipment.replica, shipment.cargo
    member = replace(
        roster.member(name), heard=now(), waiting=shipment.waiting, stopped=shipment.stopping, refusal=None
    )
    entries: list[Storable] = []
    # A sender may come back under another name, as a Spark driver does in a new pod.
    held = max(own.cursors.get(shipment.run, -1) for own in (member, *roster.members.values()))
    try:
        _check_reading(shipment, keeper)
        if cargo and shipment.first > held:
            entries = list(_entries(arrival, cargo, keeper))
            member = member.having_shipped(shipment.run, shipment.last)
            if arrival.parcels:
                keeper.pace.note_shipment()
                before = _hold(keeper, {name: replace(member, shipped=now())})
                member = replace(member, shipped=now(), reached=arrival.parcels[-1].latest)
                entries = [before, *entries, _hold(keeper, {name: member})]
    except (OtherConfig, InputError) as error:
        member = replace(member, stopped=False, refusal=str(error))
        roster.store(name, member)
        roster.show(name, member)
        raise
    kinds: dict[Kind, bool] = {"predictions": bool(arrival.parcels), "labels": bool(arrival.labels.height)}
    with keeper.database.transaction():
        count = keeper.store(entries, [kind for kind, came in kinds.items() if came and entries])
        roster.store(name, member)
    roster.show(name, member)
    count()
    return {
        "cursor": max(held, member.cursors.get(shipment.run, -1)),
        "edition": edition_of(keeper.monitor, fleet.whole_share),
        "heartbeat": min(fleet.silent_after / SECOND / 4, _HEARTBEAT_SECONDS),
    }


def keep_pace(keeper: Keeper) -> None:
    """On the worker thread: lets the detectors go on, once a replica that they wait for has stopped or gone quiet."""
    keeper.catch_up()
    if (entry := _hold(keeper, {}))[0] != Hold(keeper.monitor.hold):
        with keeper.database.transaction():
            count = keeper.store([entry], [])
        count()


def _hold(keeper: Keeper, changed: dict[str, Member]) -> Storable:
    return Hold(keeper.pace.hold((keeper.roster.members | changed).values(), keeper.monitor.clock.now)), None, None


def _check_reading(shipment: Shipment, keeper: Keeper) -> None:
    own = reading_of(keeper.monitor.model)
    if differing := [f"`{key}`" for key in own if shipment.reading.get(key) != own[key]]:
        raise OtherConfig(f"the sender's config differs from the hub's in {', '.join(differing)}; make them the same")


def _entries(arrival: Arrival, cargo: Cargo, keeper: Keeper) -> Iterator[Storable]:
    monitor, left_out = keeper.monitor, cargo.left_out
    if any(parcel.summed for parcel in arrival.parcels) and cargo.version != version_of(monitor, cargo.extent):
        raise Outdated("the hub's groups or config have changed since this reference; fetch it again")
    check_left_out(left_out, monitor)
    for parcel in arrival.parcels:
        check_rows(parcel.whole, "predictions", monitor.model)
        if parcel.summed and parcel.reached:
            check_sums(parcel.summed, parcel.reached, monitor)
            yield parcel.summed, None, None
        if parcel.whole.height:
            admitted = monitor.joins.admit(parcel.whole)
            left_out.add("duplicate", len(admitted.duplicate_lines))
            if admitted.frame.height:
                yield RowsEntry("predictions", Tally()), admitted.frame, int(admitted.times.max())
        if parcel.reached:
            yield parcel.reached, None, None
    labels = Batch(arrival.labels)
    if labels.frame.height:
        check_rows(labels.frame, "labels", monitor.model)
        labels = within_room(labels, monitor)
        left_out.note(labels.faults, "labels", arrival.shipment.replica)
    newest = now() if monitor.clock.now is None else monitor.clock.now
    yield RowsEntry("labels", left_out), labels.frame if labels.frame.height else None, newest
