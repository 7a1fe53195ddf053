PYTHON ?= python3
INSTALL = -m pip install --quiet --disable-pip-version-check --constraint constraints.txt

.PHONY: demo test test-install test-arm lint

demo: .venv/server
	@.venv/bin/fedmq demo

test: .venv/dev
	.venv/bin/pytest --numprocesses 4 --dist worksteal

test-install: .venv/dev
	.venv/bin/pytest tests/check_install.py

test-arm: .venv/dev
	.venv/bin/pytest tests/check_arm.py

lint: .venv/dev
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/mypy

.venv/server: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	.venv/bin/python $(INSTALL) --editable ".[server]"
	@touch $@

.venv/dev: .venv/server
	.venv/bin/python $(INSTALL) --editable ".[server,dev]"
	@touch $@
