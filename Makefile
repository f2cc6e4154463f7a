PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: fuzz test test-newest lint

# A campaign of about a minute. Findings are the expected result, so they do not fail the make.
fuzz: $(VENV)/.base
	$(BIN)/homonym fuzz numba --time 60s --exit-zero

test: $(VENV)/.dev
	$(BIN)/pytest -n auto

# The newest JAX needs a newer Python, so it gets a toolchain of its own. One lane and one target
# at a time, so that every run has the same cases.
NEWEST := --with jax==0.12.1 --cases 15 --seed 1 --jobs 1 --allow-known
test-newest: $(VENV)/.base
	$(BIN)/homonym fuzz jax $(NEWEST)
	$(BIN)/homonym fuzz jax-cudnn $(NEWEST)

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

$(VENV)/.base: pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Homonym needs Python 3.11 or later: make PYTHON=...")'
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet -c constraints.txt -e .
	@touch $@

$(VENV)/.dev: $(VENV)/.base
	$(BIN)/pip install --quiet -c constraints.txt -e '.[all]' ruff mypy import-linter types-psutil
	@touch $@
