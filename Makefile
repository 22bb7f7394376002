PYTHON ?= python3
.PHONY: site test check lint demo

site test check lint: .venv/bin/nox
	.venv/bin/nox -s $@ -- $(ARGS)

demo:
	$(PYTHON) examples/demo.py

.venv/bin/nox:
	$(PYTHON) -m venv .venv
	.venv/bin/python -m pip install --quiet "nox>=2025.2"
