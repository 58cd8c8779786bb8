"""What a hub tells others, so that their sums mean what its own do."""

import copy
import hashlib
from dataclasses import dataclass, replace
from itertools import product
from typing import Any

from fairwatch.common import persist
from fairwatch.config.model import Model
from fairwatch.decode.columns import attribute_columns
from fairwatch.engine.monitor import Monitor
from fairwatch.engine.summing import grain_of, vocabularies
from fairwatch.groups.base import Groups
from fairwatch.groups.latent import LatentGroups
from fairwatch.groups.proxy import ProxyGroups
from fairwatch.groups.sampled import SampledGroups
from fairwatch.groups.truth import KnownRows
from fairwatch.groups.vocabulary import Vocabulary
from fairwatch.sums.timeline import Timeline
from fairwatch.sums.view import View

# Rows are decoded where they arrive, so these must be the same everywhere. The hub's config decides the rest.
_READING = ("task", "columns", "time_format", "features")
_OUTCOMES = ("positive_label", "negative_label", "positive_decision", "negative_decision")


@persist.stored
@dataclass
class Reference:
    """The hub's config, group models, vocabularies and cell lists. It holds no row."""

    model: Model
    groups: dict[str, Groups]
    versions: Vocabulary
    views: list[View]
    whole_share: float
    ready: bool  # otherwise the hub is warming up, and needs every row whole
    extent: list[int]  # the length of each list
    version: str
    edition: str

    @classmethod
    def of(cls, monitor: Monitor, whole_share: float) -> "Reference":
        groups = {name: _without_rows(own) for name, own in monitor.groups.items()}
        views = [replace(lane.view, timeline=Timeline()) for lane in monitor.lanes]
        # A retraining hook may hold a secret.
        model = monitor.model.model_copy(update={"sources": [], "retrain": None})
        extent = list(map(len, _lists(monitor)))
        marks = version_of(monitor, extent), edition_of(monitor, whole_share)
        return copy.deepcopy(cls(model, groups, monitor.versions, views, whole_share, _ready(monitor), extent, *marks))


def version_of(monitor: Monitor, extent: list[int]) -> str:
    """What sums mean that use only so much of each list. Lists only grow, so a new group leaves it as it was."""
    model = monitor.model
    views = [(lane.view.attribute, lane.view.by_version) for lane in monitor.lanes]
    settings = model.model_dump_json(include={"attributes", "threshold", *_READING, *_OUTCOMES})
    lists = [own[:size] for own, size in zip(_lists(monitor), extent, strict=False)]
    fits = [(groups.warming, _fit(groups)) for groups in monitor.groups.values()]
    return _digest([settings, grain_of(model), views, repr(lists), fits])


def edition_of(monitor: Monitor, whole_share: float) -> str:
    """Changes whenever a newer reference is worth fetching, even though the older is still accepted."""
    refinements: list[Any] = []
    for groups in monitor.groups.values():
        if isinstance(groups, SampledGroups):
            refinements.append(groups.known_at_fit)
        elif isinstance(groups, LatentGroups) and groups.segments:
            refinements.append(groups.segments.scoring.shares)
    overflowed = [lane.view.overflowed for lane in monitor.lanes]
    return _digest([version_of(monitor, list(map(len, _lists(monitor)))), whole_share, refinements, overflowed])


def reading_of(model: Model) -> dict[str, str]:
    """A digest of each setting that decides how rows are decoded."""
    settings = model.model_dump(mode="json", include={*_READING, *_OUTCOMES})
    settings["attributes"] = sorted(attribute_columns(model).items())
    return {key: _digest(value) for key, value in settings.items()}


def _lists(monitor: Monitor) -> list[list[Any]]:
    names = [vocabulary.names for vocabulary, *_ in vocabularies(monitor.groups, monitor.versions)]
    return [*names, *(cells for lane in monitor.lanes for cells in (lane.view.known_cells, lane.view.guessed_cells))]


def _ready(monitor: Monitor) -> bool:
    def has_every_guessed_cell(view: View) -> bool:
        cells = product(*(range(len(monitor.groups[name].names)) for name in view.guessed))
        return not view.guessed or set(cells) <= set(view.guessed_cells)

    warming = any(groups.warming for groups in monitor.groups.values())
    return not warming and all(has_every_guessed_cell(lane.view) for lane in monitor.lanes)


def _fit(groups: Groups) -> Any:
    """A sampled attribute's classifier is no part of it: the correction holds whichever one made a guess."""
    if isinstance(groups, LatentGroups) and groups.segments:
        return groups.segments.encoding, groups.segments.reference
    return groups.classifier if isinstance(groups, ProxyGroups) else None


def _without_rows(groups: Groups) -> Groups:
    if isinstance(groups, LatentGroups):
        segments = groups.segments
        if segments:
            segments = replace(segments, run_times=segments.run_times[:0], run_shortfalls=segments.run_shortfalls[:0])
        return replace(groups, early={}, known=KnownRows(), segments=segments)
    return replace(groups, known=KnownRows()) if isinstance(groups, SampledGroups) else groups


def _digest(value: Any) -> str:
    return hashlib.sha256(persist.dumps(value)).hexdigest()[:16]
