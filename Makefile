# `make run` and `make test` need only Python (docs/install.md has the versions), and set up the rest in .venv.
PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check --constraint constraints.txt

.PHONY: run test lint check-install peers gpu-report endurance

run: .venv/.run
	$(BIN)/relook

test: .venv/.dev
	$(BIN)/python -m pytest --numprocesses auto --maxprocesses 4

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

check-install: .venv/.dev
	$(BIN)/python -m scripts.check_install

# Ultralytics is no dependency, and its own would bring a Qt that breaks the window.
peers: .venv/.dev
	$(BIN)/python -m pip install --quiet --upgrade --no-deps --target .venv/peers ultralytics==8.4.190
	PYTHONPATH=.venv/peers $(BIN)/python -m scripts.measure.peers "$(VIDEO)"

gpu-report: .venv/.dev .venv/.run
	-$(BIN)/python -m pytest -m gpu
	$(BIN)/python -m scripts.measure.gpu

endurance: .venv/.dev
	$(BIN)/python -m scripts.measure.endurance

# Without the GPU extra Relook still runs, on the CPU, and says so.
.venv/.run: pyproject.toml constraints.txt | .venv/.made
	$(INSTALL) --editable .
	-extra=$$($(BIN)/python -m scripts.setup gpu-extra) && { [ -z "$$extra" ] || $(INSTALL) --editable ".[$$extra]"; }
	$(BIN)/python -m scripts.setup qt
	touch $@

.venv/.dev: pyproject.toml constraints.txt | .venv/.made
	$(INSTALL) --editable ".[dev]"
	$(BIN)/python -m scripts.setup qt
	touch $@

.venv/.made:
	$(PYTHON) -m scripts.setup venv
	touch $@
