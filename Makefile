PYTHON ?= python3
BIN := .venv/bin
RUN ?= runs/first

.PHONY: install run test lint

install: .venv/.installed

.venv/.installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --constraint constraints.txt --editable '.[train,deepspeed,ray,dev]'
	touch $@

run: install
	$(BIN)/oprover evolve --output $(RUN)

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

test: lint
	$(BIN)/oprover doctor
	$(BIN)/pytest
