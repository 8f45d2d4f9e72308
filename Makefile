PYTHON ?= python$(file < .python-version)
BIN := .venv/bin
RUN ?= runs/first

.PHONY: install run test lint

install: .venv/.installed

.venv/.installed: pyproject.toml .python-version
	$(PYTHON) -m venv --clear .venv
	$(BIN)/pip install --editable '.[train,deepspeed,ray,dev]'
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
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2 --dist loadfile
