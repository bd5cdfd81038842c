# Everything happens in a virtual environment, and the kernels are built in place.
PYTHON ?= python3
VENV ?= .venv
BIN = $(VENV)/bin
SOURCES = pyproject.toml setup.py $(shell find include cykern -name '*.h' -o -name '*.c' -o -name '*.pyx' -o -name '*.pxd')

.PHONY: install demo test lint test-arm

install: $(VENV)/.installed

demo: install
	$(BIN)/python examples/demo.py

test: $(VENV)/.installed-test
	$(BIN)/python -m pytest $(ARGS)

lint: $(VENV)/.installed-test
	$(BIN)/pip install -q ruff mypy cython-lint cython setuptools types-setuptools
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	PATH="$(abspath $(BIN)):$$PATH" cython-lint cykern/_kernels/*.pyx cykern/_kernels/*.pxd
	$(BIN)/mypy

test-arm:
	tools/arm.sh test $(ARGS)

$(BIN)/pip:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.installed: $(SOURCES) | $(BIN)/pip
	@echo "Compiling the kernels. This takes a minute or two, and longer on a Raspberry Pi."
	$(BIN)/pip install -q -e .
	@touch $@

$(VENV)/.installed-test: tests/requirements.txt tests/requirements-64bit.txt | install
	$(BIN)/pip install -q -r tests/requirements.txt
	[ "$$(getconf LONG_BIT)" = 32 ] || $(BIN)/pip install -q -r tests/requirements-64bit.txt
	@touch $@
