# Each target makes the environment that it needs, then calls the command line.
# `make test PYTHON=python3.12` picks the interpreter; `make serve PORT=8001` the port.
PYTHON ?=
PORT ?= 8000
PREPARE = $(or $(PYTHON),python3) scripts/environments.py $(if $(PYTHON),--this-python)
SCRIPTS = $(if $(filter Windows_NT,$(OS)),Scripts,bin)
BIN = .venv/$(SCRIPTS)
# The workers share the cores, so a framework's idle threads must sleep and not spin.
PYTEST = OMP_WAIT_POLICY=PASSIVE $(BIN)/pytest --numprocesses auto --maxprocesses 4 \
	--dist loadfile --no-loadscope-reorder
# uv keeps each version that the file already names, unless UPGRADE=1 is given.
COMPILE = .venv-uv/$(SCRIPTS)/uv pip compile --quiet --no-annotate $(if $(UPGRADE),--upgrade) \
	--python-platform x86_64-manylinux_2_28 --custom-compile-command "make constraints"

.PHONY: help serve book env lab test lint newest constraints book-env test-check test-build test-recipes

help:
	@echo "make serve        read the book on localhost (installs no framework)"
	@echo "make book         build the site into _build/html"
	@echo "make lab          open the notebooks in JupyterLab"
	@echo "make test         lint, re-run every notebook, build the site, run the tests"
	@echo "make env          install everything, run nothing"
	@echo "make newest       check the book against the newest framework releases"
	@echo "make constraints  pin every package that requirements*.txt bring in"

book-env:
	@$(PREPARE) book

env:
	@$(PREPARE) main megengine

serve: book-env
	.venv-book/$(SCRIPTS)/tensor-recipes serve --port $(PORT)

book: book-env
	.venv-book/$(SCRIPTS)/tensor-recipes build

lab: env
	$(BIN)/jupyter lab notebooks $(if $(filter 0,$(shell id -u)),--allow-root)

lint: env
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

# Two steps at a time, since each leaves a core idle for part of its run.
test: env
	@$(MAKE) --no-print-directory --jobs 2 --assume-old env lint test-check test-build test-recipes
	TENSOR_RECIPES_SITE=_build/html $(PYTEST) --ignore tests/recipes

test-check: env
	$(BIN)/tensor-recipes check

test-build: env
	$(BIN)/tensor-recipes build

# The recipes' code sets variables and meets faults that outlast a test, so it gets its own processes.
test-recipes: env
	$(PYTEST) tests/recipes

newest:
	@$(PREPARE) newest megengine
	.venv-newest/$(SCRIPTS)/pytest tests/test_torchvision_equivalents.py; images=$$?; \
	.venv-newest/$(SCRIPTS)/tensor-recipes check --json _build/newest.json && exit $$images

constraints:
	@$(PREPARE) uv
	$(COMPILE) --python-version 3.11 --no-emit-package tensor-recipes requirements.txt -o constraints.txt
	$(COMPILE) --python-version 3.10 requirements-megengine.txt -o constraints-megengine.txt
