PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test test-spark lint bench

demo: .venv/.runtime
	$(BIN)/fairwatch demo

test: .venv/.test
	$(BIN)/pytest -n 2

test-spark: .venv/.test .venv/.spark
	$(BIN)/pytest tests/spark

lint: .venv/.lint .venv/.test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/.test .rigs/peers/.ready
	$(BIN)/python -m benchmarks.speed

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.runtime: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/.test .venv/.lint .venv/.spark: .venv/.%: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --editable '.[$*]'
	touch $@ .venv/.runtime

# NannyML needs older numpy and pandas, so it gets an environment of its own.
.rigs/peers/.ready:
	$(PYTHON) -m venv .rigs/peers
	.rigs/peers/bin/pip install --quiet nannyml==0.13.1 statsmodels 'numpy<2' 'pandas<3' 'pyarrow<21' polars
	touch $@
