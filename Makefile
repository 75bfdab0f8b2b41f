# `make demo` and `make test` set up .venv the first time. They need Python 3.11 or later.
PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt --editable
PAGE := dashboard/radiofix_dashboard/page
CHECKED_JS = $(shell grep -rl "^// @ts-check" dashboard --include="*.js")

HA := .home-assistant

# Container images often set this, and each process that a test starts would compile the source again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test quick lint schemas home-assistant address

demo: .venv/installed
	$(BIN)/radiofix demo

# Four even on two cores, since many tests mostly wait for a server.
test: .venv/installed-dev
	$(BIN)/pytest --numprocesses 4 --dist worksteal

# The tests that need no server, process or browser, and are not slow.
quick: .venv/installed-dev
	$(BIN)/pytest --quick --numprocesses 2 --dist worksteal -rfE

lint: .venv/installed-dev node_modules/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	npx --no -- biome lint --error-on-warnings $(CHECKED_JS)
	npx --no -- tsc --noEmit --allowJs --strict --target es2022 --lib es2024,dom,dom.iterable \
		--module es2022 --moduleResolution bundler $(PAGE)/js/types.d.ts $(CHECKED_JS)

# Installs Home Assistant for the tests, and checks the integration's types against it.
home-assistant: $(HA)/installed
	$(HA)/bin/mypy --config-file= --strict --ignore-missing-imports --cache-dir $(HA)/mypy custom_components/radiofix

schemas: .venv/installed
	$(BIN)/python -m radiofix_schemas.documents

# Copies the address in pyproject.toml to the files that Home Assistant and HACS read.
address:
	$(PYTHON) deploy/addon/address.py

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("radiofix needs Python 3.11 or later: make PYTHON=python3.11 ...")'
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml constraints.txt | $(BIN)/python
	@echo "Installing into .venv; this takes a minute."
	$(INSTALL) .
	@touch $@

.venv/installed-dev: pyproject.toml constraints.txt | $(BIN)/python
	@echo "Installing into .venv; this takes a minute."
	$(INSTALL) '.[dev]'
	@touch $@ .venv/installed

$(HA)/installed: tests/home_assistant/requirements.txt
	micromamba create --quiet --yes --prefix ./$(HA) --channel conda-forge python=3.14 pip
	$(HA)/bin/python -m pip install --quiet --requirement $<
	@touch $@

node_modules/installed: package.json
	npm install --silent --no-package-lock --no-audit --no-fund
	@touch $@
