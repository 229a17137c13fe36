PYTHON ?= python3
BIN := .venv/bin
# Compute workers lower their own priority, and would starve beside tests that kept theirs.
TEST := nice -n 19 $(BIN)/python -m

.PHONY: setup demo test test-quick test-sqlite test-postgres lint format

setup: .venv/installed

.venv/installed: requirements.txt pyproject.toml
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Similis needs Python 3.11 or newer: try make PYTHON=python3.12")'
	$(PYTHON) -m venv .venv
	$(BIN)/pip install -r requirements.txt
	touch $@

node_modules/installed: package-lock.json
	npm ci
	touch $@

demo: setup
	$(BIN)/similis demo

# The small simulation compiles the kernels once, before several processes would each do so.
test: setup
	tests/install-tools.sh
	$(BIN)/similis simulate --images 12 --seeds 1 --rounds 2 -o .pytest_cache/simulation >/dev/null
	$(MAKE) -j2 test-sqlite test-postgres

test-sqlite:
	$(TEST) pytest -q --numprocesses 2 --dist loadfile --no-loadscope-reorder

test-postgres:
	$(TEST) tests.on_postgres -q

# For use between edits: tests that start no deployment or browser, and fit nothing large.
QUICK := tests/server tests/library/judgments tests/library/stimuli tests/library/interchange
test-quick: setup
	$(BIN)/python -m pytest -q -x --numprocesses 2 --dist loadfile $(QUICK)

lint: setup node_modules/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	SIMILIS_DATA_DIR=.mypy_cache/data $(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/python manage.py makemigrations --check --dry-run --settings tests.settings
	npm run lint

format: setup
	$(BIN)/ruff check --fix .
	$(BIN)/ruff format .
