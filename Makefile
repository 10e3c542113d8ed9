PYTHON ?= python3
PORT ?= 9092
BIN := .venv/bin

.PHONY: demo test lint kafka bench

demo: .venv/has-files
	@$(BIN)/streammeans demo

test: .venv/has-dev
	$(BIN)/pytest

lint: .venv/has-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

kafka:
	@$(PYTHON) -m tests.support.broker $(PORT)

bench: .venv/has-bench
	$(BIN)/python -m benchmarks.service

# .venv/has-NAME stands for an install of the project with the extra NAME.
.venv/has-%: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable ".[$*]"
	@touch $@
