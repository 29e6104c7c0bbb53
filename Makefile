# Every target sets up what it needs in .venv. Choose the interpreter with PYTHON=python3.12,
# and pass options on with ARGS, as in: make test ARGS="-k shifts"
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
PIP := $(BIN)/python -m pip --disable-pip-version-check --quiet
# There is a worker for each core, so threads for linear algebra would only compete. With `worksteal` a file's tests
# mostly stay on one worker, which builds their fixtures and starts their servers once.
PYTEST := OPENBLAS_NUM_THREADS=1 $(BIN)/pytest -n auto --dist worksteal

.PHONY: demo test test-slow test-trino lint benchmark
.DELETE_ON_ERROR:

demo: $(VENV)/installed
	$(BIN)/inspector demo $(ARGS)

# Some tests start the command, which would be compiled each time where Python is told to keep no bytecode.
test: $(VENV)/installed-dev
	$(BIN)/python -m compileall -q inspector
	$(PYTEST) $(ARGS)

test-slow: $(VENV)/installed-dev
	$(PYTEST) -m "slow and not trino" $(ARGS)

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
