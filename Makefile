PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint benchmarks

demo: .venv/.product
	$(BIN)/ospace demo

test: .venv/.test
	$(BIN)/pytest -n 3

lint: .venv/.lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/pyright

benchmarks: .venv/.test
	$(BIN)/python benchmarks/speed.py

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/.product: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable .
	$(BIN)/python -m compileall -q $(dir $(wildcard */py.typed))
	touch $@

.venv/.test: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable '.[test]'
	touch $@

.venv/.lint: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable '.[test,lint,deep]'
	touch $@
