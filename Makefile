# Every target sets up what it needs in .venv. Choose the interpreter with PYTHON=python3.12,
# and pass options on with ARGS, as in: make test ARGS="-k shifts"
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
PIP := $(BIN)/python -m pip --disable-pip-version-check --quiet

.PHONY: demo test test-slow test-trino lint benchmark
.DELETE_ON_ERROR:

demo: $(VENV)/installed
	$(BIN)/inspector demo $(ARGS)

test: $(VENV)/installed-dev
	$(BIN)/pytest -n auto $(ARGS)

test-slow: $(VENV)/installed-dev
	$(BIN)/pytest -n auto -m "slow and not trino" $(ARGS)

# Needs conda-forge's trino-server on PATH.
test-trino: $(VENV)/installed-dev
	$(BIN)/pytest -m trino $(ARGS)

lint: $(VENV)/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports --no-cache --no-logo
	$(BIN)/mypy

benchmark: $(VENV)/installed-dev
	$(BIN)/python -m benchmarks.speed $(ARGS)

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("Python 3.11 or newer is needed: make PYTHON=python3.11")'
	$(PYTHON) -m venv $(VENV)

$(VENV)/installed: pyproject.toml | $(BIN)/pip
	$(PIP) install --editable .
	touch $@

$(VENV)/installed-dev: pyproject.toml | $(BIN)/pip
	$(PIP) install --editable ".[dev]"
	touch $@ $(VENV)/installed
