"""Says in words what sets each discovered segment apart."""

import numpy as np

from fairwatch.groups.proxies import Proxies
from fairwatch.groups.segments import Segments
from fairwatch.mixture.encoding import RARE

_TRAITS = 3
_NOTABLE = 0.25


def describe_segments(segments: Segments, proxies: Proxies) -> list[str]:
    """Such as "marital_status Married 99%, higher age (mean 44)", from the reference mixture."""
    mixture, encoding = segments.reference, segments.encoding
    means = mixture.gaussians.means
    traits: list[list[tuple[float, str]]] = [[] for _ in mixture.shares]
    for index, name in enumerate(proxies.numeric):
        overall = mixture.shares @ means[:, index]
        for group, mean in enumerate(means[:, index]):
            value = mean * encoding.scales[index] + encoding.centres[index]
            shown = f"{value:,.0f}" if abs(value) >= 10 else f"{value:.2g}"
            traits[group].append(
                (abs(mean - overall), f"{'higher' if mean > overall else 'lower'} {name} (mean {shown})")
            )
    columns = zip(proxies.categorical.items(), mixture.log_tables, encoding.level_of_code, strict=True)
    for (name, vocabulary), log_table, level_of_code in columns:
        table = np.exp(log_table[:, RARE + 1 :])
        overall = mixture.shares @ table
        for group, shares in enumerate(table if table.size else []):
            level = int(np.argmax(shares - overall))
            value = vocabulary.names[int(np.argmax(level_of_code == level + RARE + 1)) - 1]
            traits[group].append((2 * (shares - overall)[level], f"{name} {value} {shares[level]:.0%}"))
    return [
        ", ".join(text for weight, text in sorted(own, reverse=True)[:_TRAITS] if weight >= _NOTABLE)
        or "close to the average"
        for own in traits
    ]
