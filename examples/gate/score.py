"""Stands in for your own script: trains a model on Adult, and prints its scores for the held-out rows as CSV."""

import sys

from fairwatch.demo.adult import IncomeModel

model = IncomeModel.train()
rows = model.held_out.with_columns(score=model.score(model.held_out)).with_row_index("id")
rows.with_columns(fold=rows["id"] % 3).write_csv(sys.stdout)
