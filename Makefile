PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/$(if $(filter Windows_NT,$(OS)),Scripts,bin)
# Without its cache of bytecode, every new process would compile PyTorch and transformers again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test gpu lint install

demo: install
	$(BIN)/hf-ssn demo

# Tiny models gain little from threads, so two processes share the files.
test: install
	OMP_NUM_THREADS=1 $(BIN)/python -m pytest --numprocesses 2 --dist loadfile

# Checks and times the GPU path: make gpu DATA=folder-with-DailyDialog
gpu: install
	$(BIN)/python -m pytest -m gpu
	$(BIN)/python -m benchmarks.speed.against_baseline --data "$(DATA)" --device cuda --json

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

install: $(VENV)/.installed

# The tested PyTorch goes in first, unless the environment already has a build of the user's choice. Python compiles
# the few modules that are used much sooner than pip compiles them all.
$(VENV)/.installed: setup.py
	test -x $(BIN)/python || $(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip show --quiet torch 2>/dev/null || $(BIN)/python -m pip install --no-compile torch==2.13.0
	$(BIN)/python -m pip install --no-compile --editable ".[benchmarks,booking,dev,trl,ui]"
	touch $@
