"""Months of traffic in seconds: draws each minute's sums directly, and runs the real alert rules on them.

Rows come in a few hundred kinds. The engine gives each kind's sums once, and a minute is a Poisson count of each.
"""

from itertools import product

import numpy as np

from fairwatch import load_config
from fairwatch.alerts.book import AlertBook
from fairwatch.common.times import MINUTE
from fairwatch.engine.lanes import lanes_for
from fairwatch.groups.base import Groups, Membership
from fairwatch.groups.vocabulary import Vocabulary
from fairwatch.ledger.fields import DECISION, LABEL, SCORE
from fairwatch.sums.channels import entries
from fairwatch.sums.timeline import Buckets

DAY = 1440
KNOWN_SHARE, GUESS = 0.05, 0.9
REGIONS = np.array([0.6, 0.395, 0.005])
ATTRIBUTES = {
    "observed": {"column": "group"},
    "sampled": {"column": "group", "sample": "random"},
    "proxy": {"probabilities": {"a": "a", "b": "b"}},
    "latent": {"infer": {"numeric": ["x"]}},
}


class Simulation:
    def __init__(self, evidence, baseline_days, seed, rough, tied=False):
        """`rough` adds daily cycles, bursts, late labels, and a second attribute with a tiny group.

        `tied` makes labels independent of scores, so that the TPR and FPR gaps equal the parity gap at all times.
        """
        attributes = {"group": ATTRIBUTES[evidence]} | ({"region": {"column": "region"}} if rough else {})
        config = {"models": {"m": {"attributes": attributes, "baseline": {"first": f"{baseline_days}d"}}}}
        config["models"]["m"]["alerts"] = {"limits": {"fpr": 0.1 if tied else 0.05}}
        self.model, self.rough, self.random = load_config(config).models["m"], rough, np.random.default_rng(seed)
        self.lanes, self.book, self.minute, self.overdue = lanes_for(self.model), AlertBook(), 0, None
        names = {"group": ["a", "b"], "region": ["x", "y", "z"]}
        self.groups = {
            name: Groups(name, spec, Vocabulary(9, names[name])) for name, spec in self.model.attributes.items()
        }
        # Weighting by a guess shrinks a gap. The true one is widened so that the watched one has the stated size.
        self.widening = 1 / (2 * GUESS - 1) ** 2 if evidence in ("proxy", "latent") else 1
        rights, knowns = ([1], [1]) if evidence == "observed" else ([1, 0], [1, 0] if evidence == "sampled" else [1])
        kinds = product([0, 1], rights, knowns, range(3) if rough else [0], (np.arange(10) + 0.5) / 10, [0, 1])
        self.in_b, right, known, region, score, self.label = map(np.array, zip(*kinds, strict=True))
        self.approved = score >= 0.5
        self.odds = (
            (np.full(len(score), 0.5) if tied else np.where(self.label, score, 1 - score))
            / 5
            * (REGIONS[region] if rough else 1)
        )
        self.odds *= np.where(right, GUESS, 1 - GUESS) if len(rights) > 1 else 1
        self.odds *= np.where(known, KNOWN_SHARE, 1 - KNOWN_SHARE) if len(knowns) > 1 else 1
        says_b = np.where(self.in_b == right, GUESS, 1 - GUESS)
        guess, codes = np.column_stack([1 - says_b, says_b]), (self.in_b + 1) * known
        group = {"observed": Membership(codes), "sampled": Membership(codes, guess, np.ones(len(codes)))}
        members = {"group": group.get(evidence, Membership(guess=guess)), "region": Membership(region + 1)}
        self.labelled, self.unlabelled = (
            self._sums_of_kinds(members, {SCORE: score, DECISION: self.approved.astype(np.int8), LABEL: label})
            for label in (self.label.astype(float), np.full(len(score), np.nan))
        )

    def run(self, gaps, per_minute):
        """One minute for each gap. Returns those minutes' sums for the first attribute."""
        minutes = self.minute + np.arange(len(gaps))
        swing = self.rough * np.array([np.sin(minutes / DAY * 2 * np.pi), np.cos(minutes / DAY * 2 * np.pi)])
        bursts = self.rough * np.repeat(self.random.random(len(gaps) // 10 + 1) < 0.01, 10)[: len(gaps)]
        traffic = per_minute * (1 + 0.8 * swing[0]) * np.where(bursts, 20, 1)
        share_b, rate_a = 0.5 + 0.05 * swing[0][:, None], 0.4 + 0.05 * swing[1][:, None]
        rate = rate_a - self.in_b * self.widening * np.asarray(gaps)[:, None]
        odds = self.odds * np.where(self.in_b, share_b, 1 - share_b) * np.where(self.approved, rate, 1 - rate)
        counts = self.random.poisson(traffic[:, None] * odds).astype(float)
        # Good outcomes are not known until the next call: on alternate minutes, and every third day on all.
        slow = counts * (self.rough * ((minutes % 2 == 0) | (minutes // DAY % 3 == 0))[:, None] * self.label)
        overdue = []
        for index, lane in enumerate(self.lanes):
            missing = np.tensordot(slow, self.labelled[index] - self.unlabelled[index], 1)
            lane.add(Buckets(minutes * MINUTE, np.tensordot(counts, self.labelled[index], 1) - missing), True)
            overdue.append(Buckets(minutes * MINUTE, missing))
            if self.overdue:
                lane.add(self.overdue[index], True)
        self.overdue, self.minute = overdue if self.rough else None, int(minutes[-1]) + 1
        clock = self.minute * MINUTE
        self.book.apply(
            [signal for lane in self.lanes for signal in lane.advance(self.model, self.groups, clock)], clock
        )
        return counts

    def raised(self, severity):
        """The minute of each alert."""
        return [alert.signal.time // MINUTE for alert in self.book.alerts if alert.signal.severity == severity]

    def _sums_of_kinds(self, members, records):
        each = np.arange(len(records[SCORE]))
        views = (lane.view for lane in self.lanes)
        return [view.summarise(members, entries(records, view.channel_set), each, each).sums for view in views]
