PYTHON ?= python3
# Set it empty to keep a torch that you installed in .venv yourself.
CONSTRAINTS ?= constraints.txt
BIN := .venv/bin
READY := .venv/.installed
PYTEST := OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2 --dist loadfile --no-loadscope-reorder
# A program that fails, with the remedy, in a Python that is too old.
NEW_ENOUGH := 'import sys; sys.version_info >= (3, 11) or sys.exit("numeracy needs Python 3.11 or later. Name one, as in: make PYTHON=python3.12")'

.PHONY: book lab test test-all lint notebooks install

book: $(READY)
	$(BIN)/numeracy book

lab: $(READY)
	test -x $(BIN)/jupyter-lab || $(BIN)/pip install --quiet jupyterlab
	$(BIN)/jupyter-lab notebooks

test: $(READY)
	$(PYTEST) -m "not slow"

test-all: $(READY)
	$(PYTEST)

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

notebooks: $(READY)
	$(BIN)/jupytext --sync notebooks/*.py

install: $(READY)

$(READY): pyproject.toml $(CONSTRAINTS)
	$(BIN)/python -c $(NEW_ENOUGH) 2>/dev/null || { $(PYTHON) -c $(NEW_ENOUGH) && $(PYTHON) -m venv --clear .venv; }
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --no-compile $(addprefix -c ,$(CONSTRAINTS)) -e ".[dev]"
	@# As pip would, but on every core. Some packages ship files that are not meant to compile.
	$(BIN)/python -m compileall -qq -j 0 .venv/lib src || true
	touch $@
