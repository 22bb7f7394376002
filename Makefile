PYTHON ?= python3
.PHONY: site test lint demo

site test lint: .venv/bin/nox
	.venv/bin/nox -s $@ -- $(ARGS)

demo:
	$(PYTHON) examples/demo.py

.venv/bin/nox:
	$(PYTHON) -m venv .venv
	.venv/bin/python -m pip install --quiet "nox>=2025.2"
