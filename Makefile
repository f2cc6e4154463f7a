PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

# Without bytecode, each of the many processes that these start would compile Homonym again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: fuzz test test-slow test-newest test-lowest lint

export NEWEST_JAX := jax==0.12.1

# Every target that can run here. Findings are the expected result, so they do not fail the make.
fuzz: $(VENV)/.all $(VENV)/.newest
	$(BIN)/homonym fuzz --time 100s --exit-zero $$(cat $(VENV)/.newest)

# The newest JAX needs Python 3.12, and Enzyme-JAX needs 3.11. Where the newest installs, this
# file has the flags that give it to JAX's own targets.
FOR_JAX := --with jax:$(NEWEST_JAX) --with jax-cudnn:$(NEWEST_JAX)
$(VENV)/.newest: $(VENV)/.all Makefile
	@if $(BIN)/homonym doctor jax-cudnn --with $(NEWEST_JAX) >/dev/null; then echo '$(FOR_JAX)' >$@; \
	else echo 'Going on with the JAX in $(VENV). To try again, delete $@.'; : >$@; fi

test: $(VENV)/.all
	$(BIN)/pytest -n auto --dist worksteal

# What `make test` has no time for.
test-slow: $(VENV)/.all
	$(BIN)/pytest -n auto --dist worksteal -m slow

# The newest JAX needs a newer Python, so it gets a toolchain of its own. One job and one target
# at a time, so that every run has the same cases.
NEWEST := --with $(NEWEST_JAX) --cases 12 --seed 1 --jobs 1 --allow-known
test-newest: $(VENV)/.all
	$(BIN)/pytest -m newest tests/targets
	$(BIN)/homonym fuzz jax $(NEWEST)
	$(BIN)/homonym fuzz jax-cudnn $(NEWEST)

# The lowest versions that pyproject.toml allows, installed as a user would.
test-lowest: $(VENV)/.all
	ci/lowest $(BIN)/python

lint: $(VENV)/.lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

$(VENV)/.all: pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Homonym needs Python 3.11 or later: make PYTHON=...")'
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet -c constraints.txt -e '.[all]'
	@touch $@

$(VENV)/.lint: $(VENV)/.all
	$(BIN)/pip install --quiet -c constraints.txt ruff mypy import-linter types-psutil
	@touch $@
