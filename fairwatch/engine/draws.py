"""Draws the baseline's rows and an incident's from a monitor's sample, weighted into the two sides of a gap."""

import numpy as np

from fairwatch.attribution.case import Column, Rows, Sample
from fairwatch.attribution.features import LEVELS, NUMBERS
from fairwatch.attribution.sample import Span
from fairwatch.attribution.weighted import normalised
from fairwatch.common.arrays import Array, padded
from fairwatch.common.records import Records, length
from fairwatch.engine.course import Course
from fairwatch.gaps.moments import OVERALL
from fairwatch.groups.base import Groups
from fairwatch.ledger.fields import DECISION, LABEL, SCORE

# With this many known rows in each period, a sampled attribute needs no guesses.
_ENOUGH_KNOWN = 400


def draw_sample(course: Course, earlier: Span, later: Span) -> Sample | None:
    monitor, view = course.monitor, course.lane.view
    sampled = [monitor.groups[name].code_field for name, level in view.evidence_of.items() if level == "sampled"]
    periods = [monitor.sample.draw(span, monitor.draw_size, sampled) for span in (earlier, later)]
    if not all(map(length, periods)):
        return None
    features = monitor.sample.features
    # Another attribute's bins or segments would only echo the features that they are made from.
    attributes = [
        groups
        for name, groups in monitor.groups.items()
        if name in view.evidence_of or (groups.spec.evidence == "observed" and not groups.spec.bins)
    ]
    columns = [Column(name, list(vocabulary.names)) for name, vocabulary in features.categorical.items()]
    columns += [Column(own.name, list(own.names), own.spec.evidence) for own in attributes]
    known = [_known_weights(course, records) for records in periods]
    guessed = max(1 - min(map(np.count_nonzero, known)) / _ENOUGH_KNOWN, 0) if sampled else 0
    before, after = (
        Rows(
            records[NUMBERS],
            np.column_stack([records[LEVELS], *(_codes(groups, records) for groups in attributes)]),
            records[SCORE],
            records[DECISION],
            records[LABEL],
            _sides(course, records) * _blend(own, guessed),
        )
        for records, own in zip(periods, known, strict=True)
    )
    regression = monitor.model.task == "regression"
    return Sample(list(features.numeric), columns, before, after, regression, monitor.model.min_support)


def _codes(groups: Groups, records: Records) -> Array:
    member = groups.membership(records)
    if member.codes is not None or member.guess is None:
        return np.asarray(member.codes, np.int16)
    return np.asarray(np.argmax(np.pad(member.guess, ((0, 0), (1, 0))), axis=1), np.int16)


def _sides(course: Course, records: Records) -> Array:
    cells = [course.pair.one[0]] if course.own_rate else [course.pair.one[0], course.pair.other[0]]
    sides, view = np.ones((len(cells), length(records))), course.lane.view
    for side, cell in zip(sides, cells, strict=True):
        if cell != OVERALL:
            home, guess = divmod(int(cell), len(view.guessed_cells) if view.guessed else 1)
            known = [code - 1 for code in view.known_cells[home]] if view.known else []
            indices = [*known, *(view.guessed_cells[guess] if view.guessed else ())]
            for name, index in zip([*view.known, *view.guessed], indices, strict=True):
                side *= _membership(course.monitor.groups[name], records, index)
    return sides


def _membership(groups: Groups, records: Records, index: int) -> Array:
    member = groups.membership(records)
    guess = 0.0 if member.guess is None else padded(member.guess, [index + 1])[:, index]
    return np.asarray(guess if member.codes is None else np.where(member.codes > 0, member.codes == index + 1, guess))


def _known_weights(course: Course, records: Records) -> Array:
    """How many rows each one stands for. 0 where a sampled attribute of the gap is not known."""
    weights, known = np.ones(length(records)), np.ones(length(records), bool)
    for name in course.lane.view.evidence_of:
        member = course.monitor.groups[name].membership(records)
        if member.odds is not None and member.codes is not None:
            weights, known = np.maximum(weights, member.odds), known & (member.codes > 0)
    return weights * known


def _blend(known: Array, guessed: float) -> Array:
    """Gives the rows with a guessed group the same share in both periods, as a guess blurs the groups."""
    return np.asarray((1 - guessed) * normalised(known) + guessed * normalised(1.0 * (known == 0)))
