PYTHON ?= python3
PORT ?= 9092
SEED ?= 0
IMAGE_EXTRAS ?= msk registry
BIN := .venv/bin

.PHONY: demo test test-install requirements lint kafka chaos bench bench-replicas

demo: .venv/has-files
	@$(BIN)/streammeans demo

# The Kafka tests mostly wait, so three workers pay even on two cores.
test: .venv/has-dev
	OPENBLAS_NUM_THREADS=1 OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses 3 --dist loadfile

# Each of these downloads and installs everything anew.
test-install: .venv/has-dev
	$(BIN)/pytest -m install --numprocesses 2 --dist loadfile tests/deploy

# The image's pins. They stay while they satisfy pyproject.toml; UPGRADE=1 takes the newest.
PIN = $(BIN)/uv pip compile --quiet --universal --python-version 3.13 --generate-hashes \
	--no-header --no-annotate $(if $(UPGRADE),--upgrade)
requirements: $(BIN)/uv
	$(PIN) pyproject.toml $(IMAGE_EXTRAS:%=--extra %) --output-file deploy/requirements.txt
	echo hatchling | $(PIN) - --output-file deploy/requirements-build.txt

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
	$(BIN)/python -m benchmarks

bench-replicas: .venv/has-dev
	$(BIN)/python -m benchmarks.replicas $(PARTS)

$(BIN)/uv:
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet uv

# .venv/has-NAME stands for an install of the project with the extra NAME.
.venv/has-%: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable ".[$*]"
	@touch $@
