"""From decoded rows to records, and from records to bucket sums. Monitors, replicas and Spark all sum this way."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from fairwatch.common.arrays import Array
from fairwatch.common.records import Records, column
from fairwatch.common.times import NEVER
from fairwatch.config.model import Model
from fairwatch.decode import batch
from fairwatch.engine.joins import Admitted
from fairwatch.groups.base import Groups, Membership
from fairwatch.groups.vocabulary import Vocabulary
from fairwatch.ledger.fields import DECISION, KEY, LABEL, SCORE, TIME, VERSION, decisions_in, floats
from fairwatch.sums.calendar import Calendar
from fairwatch.sums.channels import entries
from fairwatch.sums.timeline import Buckets
from fairwatch.sums.view import VERSION_AXIS, View, bucket_indices

# The most numbers that one view's sums may hold in one pass.
PASS_SIZE = 4_000_000
# Before the first rows, a view does not know how many groups it has.
_UNKNOWN_WIDTH = 10_000


def read_records(rows: Admitted, model: Model, groups: Mapping[str, Groups], versions: Vocabulary) -> Records:
    """Values that are new join their vocabularies."""
    frame = rows.frame
    scores, decisions = floats(frame, batch.SCORE), decisions_in(frame, model.threshold).view(np.int8)
    records = {KEY: rows.keys, TIME: rows.times, SCORE: scores, DECISION: decisions, LABEL: floats(frame, batch.LABEL)}
    if model.columns.version:
        records[VERSION] = versions.codes(frame, batch.VERSION)
    for own in groups.values():
        records |= own.read(frame)
    return records


def grain_of(model: Model) -> int:
    return Calendar.of(model, needs_labels=False).grain


def buckets_per_pass(views: Sequence[View]) -> int:
    used = [bool(view.known_cells or view.guessed_cells or len(view.timeline.starts)) for view in views]
    widths = (int(np.prod(view.shape)) if own else _UNKNOWN_WIDTH for view, own in zip(views, used, strict=True))
    return max(PASS_SIZE // max(widths), 1)


def passes(times: Array, model: Model, views: Sequence[View]) -> Iterator[tuple[Array | slice, Array, Array, int]]:
    """Rows that span very many buckets are taken in several passes, oldest first.

    Each is its rows, its buckets' starts, each row's index into those, and when the next pass begins.
    """
    starts, buckets = bucket_indices(times, grain_of(model))
    done = 0
    while done < len(starts):
        stop = done + buckets_per_pass(views)
        whole = not done and stop >= len(starts)
        rows = slice(None) if whole else np.flatnonzero((buckets >= done) & (buckets < stop))
        yield rows, starts[done:stop], buckets[rows] - done, int(starts[stop]) if stop < len(starts) else NEVER
        done = stop


def memberships(records: Records, groups: Mapping[str, Groups]) -> dict[str, Membership]:
    members = {name: own.membership(records) for name, own in groups.items()}
    return members | {VERSION_AXIS: Membership(codes=column(records, VERSION, np.int16))}


def summarise(
    records: Records, groups: Mapping[str, Groups], views: Sequence[View], starts: Array, buckets: Array
) -> Iterator[Buckets]:
    """Each view's sums in turn. Cells that are new join its lists."""
    members = memberships(records, groups)
    channels = {kind: entries(records, kind) for kind in {view.channel_set for view in views}}
    return (view.summarise(members, channels[view.channel_set], starts, buckets) for view in views)


def version_spans(records: Records) -> dict[int, tuple[int, int]]:
    """The first and last time of each model version, by its code."""
    codes = np.flatnonzero(np.bincount(records[VERSION])[1:]) + 1 if VERSION in records else ()
    own_times = ((int(code), records[TIME][records[VERSION] == code]) for code in codes)
    return {code: (int(times.min()), int(times.max())) for code, times in own_times}


def vocabularies(groups: Mapping[str, Groups], versions: Vocabulary) -> list[tuple[Vocabulary, str, int]]:
    """Every vocabulary, with the field of a record that holds its codes, and the column within that field."""
    found = [(versions, VERSION, 0)]
    for own in groups.values():
        found.append((own.vocabulary, own.code_field, 0))
        if proxies := getattr(own, "proxies", None):
            found += [(words, proxies.fields[1], index) for index, words in enumerate(proxies.categorical.values())]
    return found
