"""Brings a stored monitor in line with the present config, keeping whatever the change does not touch."""

import hashlib
from dataclasses import replace
from pathlib import Path
from typing import Any, cast

from fairwatch.alerts.baseline import Baseline
from fairwatch.alerts.signal import Signal
from fairwatch.common.logs import log
from fairwatch.common.times import now
from fairwatch.config.alerts import Metric
from fairwatch.config.model import Model
from fairwatch.daemon.rebuild import Plan, rebuild
from fairwatch.decode.decoder import Decoder
from fairwatch.engine.monitor import Monitor
from fairwatch.engine.operations import record_change
from fairwatch.replay.references import new_monitor
from fairwatch.store.checkpoints import load_monitor
from fairwatch.store.documents import Documents
from fairwatch.store.journal import Journal
from fairwatch.store.meanings import Meaning

# These say how an attribute's groups are compared, not who is in them.
_NOT_DEFINING = {"reference_group", "precision"}
# These cut the same sums differently.
_CALENDAR = {"windows", "labels", "baseline"}
_Settings = dict[str, Any]


def monitor_for(journal: Journal, model: Model) -> tuple[Monitor, bool]:
    """The model's monitor, and whether it needs a checkpoint. Call within a transaction that takes one if so."""
    # Sources are no part of what is measured, and may hold passwords.
    model = model.model_copy(update={"sources": []})
    facts = Documents(journal.database, journal.model, "facts")
    monitor, digests = load_monitor(journal.database, journal.model), facts.get("digests") or {}
    before = _settings(monitor.model, dict(digests), reread=False) if monitor else {}
    after = _settings(model, digests, reread=True)
    if before != after:
        facts.put("digests", digests)
    if monitor is None:
        return new_monitor(journal.model, model), True
    moved = monitor.model != model
    if keys := [key for key in after if before[key] != after[key]]:
        plan = _plan(monitor, model, before, after, journal)
        held = dict(monitor.book.holding)
        raised = rebuild(monitor, model, plan, journal)
        _adopt(monitor, model, plan)
        _carry_alerts(monitor, held, raised, keys)
        record_change(monitor, now(), "config", keys=keys, rebuilt=plan.rebuilt, notes=plan.notes)
        log("config changed", model=monitor.name, change=monitor.changes[-1])
    else:
        _adopt(monitor, model, Plan())
    return monitor, moved or bool(keys)


def _settings(model: Model, digests: dict[str, str], reread: bool) -> _Settings:
    """The config, with each file standing for its content. A file that has gone is taken to be as it was."""

    def content(role: str, path: Path | None) -> str | None:
        if path is None:
            return None
        if reread and path.is_file():
            with path.open("rb") as file:
                digests[role] = f"{path.name} {hashlib.file_digest(file, 'sha256').hexdigest()}"
        name, _, digest = digests.get(role, "").rpartition(" ")
        return digest if name == path.name else path.name

    settings = model.model_dump(exclude={"sources"})
    settings["baseline"]["file"] = content("/baseline", model.baseline.file)
    for name, attribute in model.attributes.items():
        settings["attributes"][name]["reference"] = content(name, attribute.reference)
    return {key: _without_folders(value) for key, value in settings.items()}


def _without_folders(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _without_folders(item) for key, item in value.items()}
    return value.name if isinstance(value, Path) else value


def _plan(monitor: Monitor, model: Model, before: _Settings, after: _Settings, journal: Journal) -> Plan:
    old = monitor.model
    in_words = old.positive_decision is None and monitor.decoder.decisions.positive != "1"
    meant, means = Meaning.of(old, in_words), Meaning.of(model, in_words)
    if meant != means:
        journal.eras.begin(journal.database.last_seq() + 1, meant, means)
    plan = Plan(
        complete=journal.total("height", "predictions") >= monitor.tally["accepted"],
        new_outputs=meant.outputs != means.outputs,
        new_labels=meant.labels != means.labels,
        attributes={name for name in model.attributes if _definition(before, name) != _definition(after, name)},
    )
    redefined = old.threshold != model.threshold or before["baseline"]["file"] != after["baseline"]["file"]
    recut = any(before[key] != after[key] for key in _CALENDAR)
    plan.everything = redefined or meant != means or (recut and plan.complete)
    if not plan.everything and old.baseline.first != model.baseline.first:
        for watch in (watch for lane in monitor.lanes for watch in lane.watches if not watch.baseline.from_file):
            watch.restart(Baseline(model.baseline.first, watch.baseline.start))
    return plan


def _definition(settings: _Settings, attribute: str) -> _Settings:
    return {key: value for key, value in settings["attributes"].get(attribute, {}).items() if key not in _NOT_DEFINING}


def _adopt(monitor: Monitor, model: Model, plan: Plan) -> None:
    """What the decoder has learned stays, unless the config now says otherwise."""
    blank, was = Decoder.for_model(model), Decoder.for_model(monitor.model)
    stated = [role for role in ("labels", "decisions") if getattr(blank, role) != getattr(was, role)]
    if plan.new_outputs or plan.new_labels:
        stated = ["labels", "decisions"]
    monitor.decoder = replace(monitor.decoder, model=model, **{role: getattr(blank, role) for role in stated})
    monitor.model, monitor.clock.tolerance = model, model.shortest_window
    for name, groups in monitor.groups.items():
        groups.spec = model.attributes[name]


def _carry_alerts(monitor: Monitor, held: dict[Any, Signal], raised: list[Signal], keys: list[str]) -> None:
    """Everything switches at one moment, so an alert that holds before and after stays the same alert."""
    clock, model = monitor.clock.now or 0, monitor.model
    signals = [signal for signal in (*monitor.book.holding.values(), *raised) if signal.on]
    if {"alerts", "min_support", "attributes", *_CALENDAR}.intersection(keys):
        signals = [signal for signal in signals if _outlasts_rules(signal, model)]
        for lane in monitor.lanes:
            paging = {signal.metric for signal in signals if signal.attribute == lane.view.attribute}
            for watch in lane.watches:
                watch.memory.warned.clear()
                if "alerts" in keys:
                    # Evidence that an old line was crossed says nothing of a new one.
                    watch.memory.keep_detectors_of(paging)
                if monitor.clock.now is not None:
                    signals += watch.look_now(
                        lane.scope(model, monitor.groups, watch.needs_labels), clock, monitor.hold
                    )
    ended = [replace(signal, on=False) for signal in held.values()]
    monitor.book.apply([replace(signal, time=clock) for signal in (*ended, *signals)], clock)


def _outlasts_rules(signal: Signal, model: Model) -> bool:
    """Warnings are found again from the windows. Pages cannot be, so they stay while they are allowed."""
    return signal.rule == "groups_changed" or (
        signal.severity == "page" and model.alerts.pages_on(cast(Metric, signal.metric))
    )
