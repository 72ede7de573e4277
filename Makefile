PYTHON ?= python3
BIN := .venv/bin
# More than the cores, since many tests wait on another process.
JOBS ?= $(shell echo $$(($$(getconf _NPROCESSORS_ONLN) + 2)))
EXTRAS := $(shell sed -n "/^\[project.optional-dependencies/,/^\[project.scripts/s/ = .*//p" pyproject.toml | grep -v gguf)

.PHONY: setup demo test check lock docs timings

setup: .venv/.ready

.venv/.ready: requirements.lock pyproject.toml
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Fixsmith needs Python 3.11 or newer: make PYTHON=python3.11")'
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --require-hashes --no-deps --requirement requirements.lock
	$(BIN)/pip install --quiet --no-deps --no-build-isolation --editable .
	@touch $@

demo: setup
	@VIRTUAL_ENV="$(CURDIR)/.venv" $(BIN)/fixsmith fix --repo examples/pager --model none

test: setup
	$(BIN)/pytest -q -rsf -n $(JOBS) --dist worksteal

check: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: setup
	$(BIN)/python tests/reference.py > docs/reference.md

# AIDER and MINI name the peers' programs, and LARGE a large project such as Django. Each may be left out.
PROJECT_ENV ?= $(CURDIR)/.venv
TIMED := PYTHONPATH=tests $(BIN)/python benchmarks
timings: setup
	$(TIMED)/doors.py
	$(TIMED)/startup.py --project-env $(PROJECT_ENV) $(AIDER:%=--aider %) $(MINI:%=--mini %)
	$(TIMED)/throughput.py --project-env $(PROJECT_ENV) --every 8
	$(TIMED)/engine.py
	$(TIMED)/operate_cost.py
	$(TIMED)/findings.py
	$(TIMED)/serving.py store
	$(TIMED)/dashboard.py
	$(if $(LARGE),$(TIMED)/locating/speed.py $(LARGE) --copies 10 $(AIDER:%=--aider %))
	$(if $(LARGE),$(TIMED)/copies.py $(LARGE))

# Needs uv.
lock:
	uv pip compile --quiet --universal --python-version 3.11 --generate-hashes --no-header --no-annotate \
		$(addprefix --extra ,$(EXTRAS)) --group dev pyproject.toml --output-file requirements.lock
