PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
# Only CI runs the tests of the rules a second time, on PostgreSQL, and the slow ones of failover and workers.
SCOPE := $(if $(CI),,--one-database --ignore=tests/cluster)

.PHONY: demo test lint dbt mutants bench docs stored-home

demo: $(VENV)/.installed
	$(BIN)/batchdeck demo

# The tests start the command hundreds of times, and it must not compile its source each time.
test: $(VENV)/.installed-dev
	env -u PYTHONDONTWRITEBYTECODE $(BIN)/pytest -q -n auto --maxprocesses 4 --dist worksteal $(SCOPE) $(ARGS)

lint: $(VENV)/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# The dbt for tests and benchmarks. From 1.12 on, installing it downloads a parser from outside the package index.
dbt: .venv-dbt/bin/dbt

.venv-dbt/bin/dbt:
	$(PYTHON) -m venv .venv-dbt
	.venv-dbt/bin/pip install --quiet "dbt-core>=1.11,<1.12" dbt-duckdb

# Plants a random sample of small changes in the rules, and counts those that the tests catch.
mutants:
	$(PYTHON) -m venv $(VENV)-mutants
	$(VENV)-mutants/bin/pip install --quiet -e ".[dev,mutants]"
	$(VENV)-mutants/bin/python tests/support/mutants.py $(ARGS)

# Measures an installed build, not the checkout.
bench: dbt
	$(PYTHON) -m venv $(VENV)-bench
	$(VENV)-bench/bin/pip install --quiet ".[postgres,celery]"
	$(VENV)-bench/bin/python benchmarks/run.py $(ARGS)

# Regenerates the screenshot and the generated reference pages.
docs: $(VENV)/.installed-dev
	for tool in docs/tools/*.py; do $(BIN)/python $$tool || exit; done

# Stores the tests' home in the newest format again. Once a format is released, its home never changes.
stored-home: $(VENV)/.installed-dev
	cd tests && $(abspath $(BIN))/python -m support.stored_homes

$(BIN)/pip:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.installed: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet -e .
	touch $@

$(VENV)/.installed-dev: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet -e ".[dev]"
	touch $@ $(VENV)/.installed
