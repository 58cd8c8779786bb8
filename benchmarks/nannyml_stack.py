"""The best stack that a user could assemble: polars parses, scikit-learn finds segments, NannyML gives their rates.

Runs in the peers' own environment, on the log that is named, and prints the CPU seconds of the better of two runs.
"""

import sys
import time
import warnings

import nannyml
import polars as pl
from sklearn.mixture import GaussianMixture

NUMBERS = [f"x{index}" for index in range(6)]
METRICS = ["recall", "specificity", "precision"]


def rates_by_group(path):
    log = pl.read_ndjson(path)
    numbers = log.select(NUMBERS).to_numpy()
    segments = GaussianMixture(2, random_state=0).fit(numbers[:5000]).predict_proba(numbers).argmax(1)
    log = log.select("score", "label", "c1", segment=segments, decision=(pl.col("score") >= 0.5).cast(pl.Int8))
    results = []
    for attribute in ("segment", "c1"):
        for group in log.partition_by(attribute):
            rows = group.select("score", "decision", "label").to_pandas()
            calculator = nannyml.PerformanceCalculator(
                METRICS, "label", "classification_binary", "decision", y_pred_proba="score", chunk_number=10
            )
            baseline = len(rows) // 10
            results.append(calculator.fit(rows[:baseline]).calculate(rows[baseline:].reset_index(drop=True)))
    return results


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    spent = []
    for _ in range(2):
        began = time.process_time()
        rates_by_group(sys.argv[1])
        spent.append(time.process_time() - began)
    print(min(spent))
