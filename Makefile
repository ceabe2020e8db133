PYTHON ?= python3
COMPOSE ?= docker compose
BIN := .venv/bin
# uv reads the system's certificates, as pip does, so that it works behind a company's proxy.
UV := UV_SYSTEM_CERTS=1 $(BIN)/uv

# Taken from the command line only, and handed on through the environment, so that quotes and $ stay text.
given = $(if $(filter command line,$(origin $(1))),$(value $(1)))
unexport GOAL FILE
run: export RUN_GOAL := $(call given,GOAL)
run: export RUN_FILE := $(call given,FILE)

.PHONY: run setup install voice test lint lock eval bench-starter bench-busy bench-long bench-schedules bench-sandbox
.PHONY: test-api test-models bench-relevance bench-search bench-database
.PHONY: dev docker-start test-image test-kubernetes test-cluster test-upgrade
.PHONY: bench bench-growth fuzz test-bombs overload chaos chaos-mutants soak

run: install
	@sh deploy/bootstrap.sh
	@exec $(BIN)/hartline start $${RUN_GOAL:+--goal "$$RUN_GOAL"} $${RUN_FILE:+--file "$$RUN_FILE"}

setup: install
	@sh deploy/bootstrap.sh
	@exec $(BIN)/hartline setup

dev: install
	@sh deploy/bootstrap.sh
	@PATH="$(CURDIR)/$(BIN):$$PATH" exec sh deploy/reload.sh

docker-start:
	$(COMPOSE) --file docker-compose.yml $(addprefix --file ,$(wildcard docker-compose.override.yml)) \
		--file docker-compose.dev.yml up

install: .venv/installed

.venv/installed: pyproject.toml requirements.lock
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Hartline needs Python 3.11 or later. Name one: make PYTHON=python3.12")'
	@echo "Installing Hartline into .venv"
	@test -x $(BIN)/uv || PYTHON="$(PYTHON)" sh deploy/make-venv.sh
	@$(UV) pip install --quiet --python $(BIN)/python --compile-bytecode --constraints requirements.lock \
		--editable '.[starter,embeddings,reload,kubernetes,dev]'
	@touch $@

voice: install
	@$(UV) pip install --quiet --python $(BIN)/python --constraints requirements.lock --editable '.[voice]'

test: install
	PYTHONDONTWRITEBYTECODE= $(BIN)/pytest --numprocesses 5 --dist loadgroup --no-loadscope-reorder -m 'not real_model' $(ARGS)

test-models: voice
	tests/real_models.sh $(ARGS)

test-image: install
	tests/deploy/image/run.sh $(ARGS)

test-kubernetes: install
	tests/deploy/kubernetes/run.sh $(ARGS)

test-api: install
	HARTLINE_TEST_EXAMPLES=40 $(BIN)/pytest -s tests/bots/web/test_fuzz.py $(ARGS)

test-cluster: install
	HARTLINE_TEST_NO_SKIPS=1 $(BIN)/pytest -s tests/cluster/check_*.py $(ARGS)

fuzz: install
	HARTLINE_TEST_EXAMPLES=$${HARTLINE_TEST_EXAMPLES:-1000} $(BIN)/pytest tests/fuzz/test_*.py tests/fuzz/check_*.py $(ARGS)

test-bombs: install
	HARTLINE_TEST_NO_SKIPS=1 $(BIN)/pytest -s tests/bombs/check_*.py $(ARGS)

overload: install
	$(BIN)/python -m tests.benchmarks.overload $(ARGS)

chaos: install
	$(BIN)/python -u -m tests.chaos $(ARGS)

chaos-mutants: install
	$(BIN)/python -u -m tests.chaos.mutants $(ARGS)

soak: install
	$(BIN)/python -u -m tests.chaos.soak $(ARGS)

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo

eval: install
	@$(BIN)/python -m tests.eval $(ARGS)

bench: install
	$(BIN)/python -u -m tests.benchmarks.overhead $(ARGS)

bench-growth: install
	$(BIN)/python -u -m tests.benchmarks.overhead.growth $(ARGS)

bench-starter: install
	$(BIN)/python -m tests.benchmarks.starter_goals

bench-busy: install
	$(BIN)/python -m tests.benchmarks.busy_minute

bench-long: install
	$(BIN)/python -m tests.benchmarks.long_job

bench-schedules: install
	$(BIN)/python -m tests.benchmarks.many_schedules

bench-database: install
	$(BIN)/python -u -m tests.benchmarks.database_load $(ARGS)

bench-sandbox: install
	$(BIN)/python -m tests.benchmarks.sandboxes

bench-relevance: install
	$(BIN)/python -m tests.benchmarks.relevance $(FOLDER)

bench-search: install
	$(BIN)/python -m tests.benchmarks.large_bank $(ARGS)

# RELEASE is a git revision. Its own code leaves the work pending that this one must finish.
test-upgrade: install
	@folder=$$(mktemp -d) && trap 'rm -rf "$$folder"' EXIT && \
		git archive --output "$$folder/source.tar" $(or $(RELEASE),$(error Name the earlier release: RELEASE=REVISION)) && \
		tar -xf "$$folder/source.tar" -C "$$folder" && \
		HARTLINE_TEST_EARLIER_RELEASE=$$folder $(BIN)/pytest tests/bots/backup/test_upgrade.py -k pending $(ARGS)

lock:
	$(UV) pip compile --quiet --universal --python-version 3.11 --all-extras --no-header --no-annotate \
		--output-file requirements.lock pyproject.toml
