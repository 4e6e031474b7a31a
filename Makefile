PYTHON ?= python3
BIN := .venv/bin

.PHONY: install demo test test-all

install: .venv/installed

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable ".[dev]"
	touch $@

demo: install
	$(BIN)/python experiments/demo.py

test: install
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/lint-imports
	$(BIN)/mypy
	$(BIN)/pytest --numprocesses 2 --dist loadfile -m "not slow"

test-all: test
	$(BIN)/pytest --numprocesses 2 --dist loadfile -m slow
