PYTHON ?= python3
BIN := .venv/bin
FUZZ_TARGETS ?= ptx cubin fatbin windows dump package stub sass gimple listings markers
FUZZ_SECONDS ?= 300
QUICK := -n auto --dist loadfile -rfE --ignore tests/toolchain

.PHONY: report test quick lint bench fuzz clean

report: .venv/.installed
	$(BIN)/cuinspect report samples -o reports

test: .venv/.installed-dev
	$(BIN)/pytest -n auto --dist loadfile

quick: .venv/.installed-dev
	$(BIN)/pytest $(QUICK) --recorded

lint: .venv/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	npx --yes @biomejs/biome@2.6.11 lint --error-on-warnings templates

bench: .venv/.installed-dev
	$(BIN)/python -m compileall -q inspector
	for name in reporting simulating running growth annotating diffing trying libraries; do $(BIN)/python -m benchmarks.$$name || exit; done

fuzz: .venv/.installed-dev
	$(BIN)/pip install --quiet atheris
	for name in $(FUZZ_TARGETS); do $(BIN)/python tests/fuzz/run.py $$name -max_total_time=$(FUZZ_SECONDS) || exit; done

clean:
	rm -rf .venv reports tests/recordings build *.egg-info

$(BIN)/pip:
	$(PYTHON) -m venv .venv

# pip does not compile an editable install, and under PYTHONDONTWRITEBYTECODE every run would.
.venv/.installed: setup.cfg | $(BIN)/pip
	$(BIN)/pip install --quiet --editable '.[cuda]'
	$(BIN)/python -m compileall -q inspector
	touch $@

.venv/.installed-dev: setup.cfg | $(BIN)/pip
	$(BIN)/pip install --quiet --editable '.[cuda,dev]'
	$(BIN)/python -m compileall -q inspector
	touch $@ .venv/.installed
