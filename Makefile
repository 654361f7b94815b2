# Needs only Python 3.14 and make. Each target creates the environment that it uses.

PYTHON_VERSION := $(shell cat .python-version)
PYTHON ?= python$(PYTHON_VERSION)
VENV ?= .venv
BIN := $(VENV)/bin
PIP := $(BIN)/python -m pip --disable-pip-version-check install --quiet

.PHONY: run test lint format bench pins

run: $(VENV)/.runtime  ## serve on port 8000; ARGS="--port 9000 --workers 2" passes options
	$(BIN)/ridgeline serve $(ARGS)

test: $(VENV)/.development  ## ARGS="-m slow" runs the tests that take minutes
	$(BIN)/python -m pytest $(ARGS)

lint: $(VENV)/.development
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

format: $(VENV)/.development
	$(BIN)/ruff format .
	$(BIN)/ruff check --fix .

bench: $(VENV)/.development
	$(BIN)/python -m benchmarks $(ARGS)

pins: $(VENV)/.development  ## follow pyproject.toml; ARGS=--upgrade also moves to new releases
	$(BIN)/uv pip compile --quiet --universal --python-version $(PYTHON_VERSION) --all-extras \
		--group dev --no-annotate --custom-compile-command "make pins" -o requirements.txt pyproject.toml $(ARGS)

$(BIN)/python:
	@$(PYTHON) -c '' || { echo "Python $(PYTHON_VERSION) is needed. Set PYTHON to its path."; exit 1; }
	$(PYTHON) -m venv $(VENV)

$(VENV)/.runtime: pyproject.toml requirements.txt | $(BIN)/python
	$(PIP) --constraint requirements.txt --editable ".[onnx]"
	touch $@

$(VENV)/.development: $(VENV)/.runtime
	$(PIP) --requirement requirements.txt
	touch $@
