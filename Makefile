PYTHON ?= python3
INSTALL = -m pip install --quiet --disable-pip-version-check --constraint constraints.txt

# The tests start hundreds of processes, each of which would compile fedmq anew.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test test-install test-arm test-lives test-schedules test-faults test-links test-soak test-scale benchmark benchmark-wide lint

demo: .venv/server
	@.venv/bin/fedmq demo

test: .venv/dev
	.venv/bin/pytest --numprocesses 4 --dist worksteal

test-install: .venv/dev
	.venv/bin/pytest tests/check_install.py

test-arm: .venv/dev
	.venv/bin/pytest tests/check_arm.py

test-lives: .venv/dev
	.venv/bin/python -m tests.support.logger_lives

test-schedules: .venv/dev
	.venv/bin/python -m tests.faults.schedules

test-faults: .venv/dev
	.venv/bin/pytest --numprocesses 4 --dist worksteal \
		$(filter-out %/check_soak.py %/check_lossy_links.py,$(wildcard tests/faults/check_*.py))

test-links: .venv/dev
	.venv/bin/pytest -s tests/faults/check_lossy_links.py

test-soak: .venv/dev
	.venv/bin/pytest -s tests/faults/check_soak.py

test-scale: .venv/dev
	.venv/bin/python -m benchmarks.scale

benchmark: .venv/dev
	.venv/bin/python -m benchmarks.versus $(if $(DATA),--data $(DATA))

benchmark-wide: .venv/dev
	.venv/bin/python -m benchmarks.wide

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
