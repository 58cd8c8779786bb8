"""An attribute that every row states."""

from dataclasses import dataclass
from itertools import pairwise

from fairwatch.common.persist import stored
from fairwatch.config.attribute import Attribute
from fairwatch.groups.base import Groups
from fairwatch.groups.vocabulary import Vocabulary


@stored
@dataclass
class ObservedGroups(Groups):
    pass


def vocabulary_for(spec: Attribute, capacity: int) -> Vocabulary:
    """Bins and probability columns name their groups in advance. A bin includes its lower edge."""
    if not spec.bins:
        return Vocabulary(capacity, list(spec.probabilities or {}))
    edges = [f"{edge:.12g}" for edge in spec.bins]
    return Vocabulary(capacity, [f"<{edges[0]}", *(f"{low}-{high}" for low, high in pairwise(edges)), f">={edges[-1]}"])
