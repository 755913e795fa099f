PYTHON ?= python3
BIN = .venv/bin

.PHONY: run test quick lint requirements

run: .venv/installed
	$(BIN)/toldonce serve $(ARGS)

test: .venv/installed-for-tests
	$(BIN)/pytest -n logical --dist worksteal $(ARGS)

quick: .venv/installed-for-tests
	$(BIN)/pytest -n logical --dist worksteal -m "not slow" $(ARGS)

lint: .venv/installed-for-tests
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/python -m django makemigrations --check --dry-run --settings tests.settings

requirements:
	uv pip compile --universal --python-version 3.11 --extra dev --no-header --no-annotate pyproject.toml -o requirements.txt

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(not (3, 11) <= sys.version_info < (3, 15) and "Toldonce needs Python 3.11 to 3.14: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml requirements.txt | $(BIN)/python
	$(BIN)/python -m pip install --quiet --constraint requirements.txt --editable .
	touch $@

.venv/installed-for-tests: pyproject.toml requirements.txt | $(BIN)/python
	$(BIN)/python -m pip install --quiet --constraint requirements.txt --editable '.[dev]'
	$(BIN)/python tests/assets.py
	touch $@ .venv/installed
