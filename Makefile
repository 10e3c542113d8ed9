PYTHON ?= python3
PORT ?= 9092
SEED ?= 0
BIN := .venv/bin

.PHONY: demo test lint kafka chaos bench bench-replicas

demo: .venv/has-files
	@$(BIN)/streammeans demo

# The Kafka tests mostly wait, so three workers pay even on two cores.
test: .venv/has-dev
	$(BIN)/pytest --numprocesses 3 --dist loadfile

lint: .venv/has-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

kafka:
	@$(PYTHON) -m tests.support.broker $(PORT)

chaos: .venv/has-dev
	$(BIN)/python -m tests.chaos --seed $(SEED)

bench: .venv/has-bench
	$(BIN)/python -m benchmarks.service

bench-replicas: .venv/has-dev
	$(BIN)/python -m benchmarks.replicas $(PARTS)

# .venv/has-NAME stands for an install of the project with the extra NAME.
.venv/has-%: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable ".[$*]"
	@touch $@
