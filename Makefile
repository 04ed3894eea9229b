PYTHON ?= python3
BIN := .venv/bin

.PHONY: report test lint clean

report: .venv/.installed
	$(BIN)/cuinspect report samples -o reports

test: .venv/.installed-dev
	$(BIN)/pytest -n auto

lint: .venv/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

clean:
	rm -rf .venv reports build *.egg-info

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/.installed: setup.cfg | $(BIN)/pip
	$(BIN)/pip install --quiet --editable '.[cuda]'
	touch $@

.venv/.installed-dev: setup.cfg | $(BIN)/pip
	$(BIN)/pip install --quiet --editable '.[cuda,dev]'
	touch $@ .venv/.installed
