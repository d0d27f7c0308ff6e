PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/$(if $(filter Windows_NT,$(OS)),Scripts,bin)
PINS ?=
# Tiny models gain little from threads, so two processes share the files.
PYTEST = OMP_NUM_THREADS=1 $(BIN)/python -m pytest --numprocesses 2 --dist loadfile
# Without its cache of bytecode, every new process would compile PyTorch and transformers again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test test-slow test-oldest gpu lint install

demo: install
	$(BIN)/hf-ssn demo

test: install
	$(PYTEST) -m "not slow"

test-slow: install
	$(PYTEST) -m slow

# Every test, on the oldest versions that setup.py admits, in an environment of its own.
test-oldest:
	$(MAKE) test test-slow VENV=.venv-oldest PINS="torch==2.11.0 transformers==5.17.0 accelerate==1.15.0 huggingface-hub==1.33.0"

# Checks and times the GPU path: make gpu DATA=folder-with-DailyDialog
gpu: install
	$(BIN)/python -m benchmarks.speed.recipes
	$(BIN)/python -m pytest -m gpu
	$(BIN)/python -m benchmarks.speed.scoring --data "$(DATA)"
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
	$(BIN)/python -m pip show --quiet torch 2>/dev/null || $(BIN)/python -m pip install --no-compile $(or $(firstword $(PINS)),torch==2.13.0)
	$(BIN)/python -m pip install --no-compile $(PINS) --editable ".[benchmarks,booking,dev,trl,ui]"
	touch $@
