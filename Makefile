PYTHON ?= python3
BIN = .venv/bin

.PHONY: demo test lint test-lowest test-python

# Runs the tests in the environment $(1). The demo goes first, so that numba compiles once for all workers.
define run-tests
	$(1)/bin/askwho demo > /dev/null
	$(1)/bin/python -m pytest -q -n auto --maxprocesses 4 --dist loadfile
endef

# Makes the environment $(1) anew with $(PYTHON), and installs the tests' dependencies by uv's strategy $(2).
define make-environment
	$(BIN)/uv venv --quiet --clear --python $(PYTHON) $(1)
	$(BIN)/uv pip install --quiet --python $(1) --resolution $(2) --editable '.[test]'
endef

demo: .venv/installed
	$(BIN)/askwho demo

test: .venv/installed-test
	$(call run-tests,.venv)

lint: .venv/installed-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Tests the lower bounds in pyproject.toml. Use Python 3.11: the oldest releases have no wheels for later ones.
# numba's cache does not notice another NumPy or SciPy, so each environment has its own.
test-lowest: export NUMBA_CACHE_DIR = $(CURDIR)/.venv-lowest/numba
test-lowest: .venv/bin/uv
	$(call make-environment,.venv-lowest,lowest-direct)
	$(call run-tests,.venv-lowest)

# Tests the newest dependencies on another Python: make test-python PYTHON=python3.13
test-python: export NUMBA_CACHE_DIR = $(CURDIR)/.venv-python/numba
test-python: .venv/bin/uv
	$(call make-environment,.venv-python,highest)
	$(call run-tests,.venv-python)

.venv/pyvenv.cfg:
	$(PYTHON) -m venv .venv

.venv/bin/uv: | .venv/pyvenv.cfg
	$(BIN)/pip install --quiet 'uv>=0.8'

.venv/installed: pyproject.toml | .venv/pyvenv.cfg
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/installed-%: .venv/installed
	$(BIN)/pip install --quiet --editable '.[$*]'
	touch $@
