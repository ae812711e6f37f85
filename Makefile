PYTHON ?= python3
UV := .tools/bin/uv

.PHONY: demo test lint evals

demo: $(UV)
	$(UV) run --quiet --frozen --inexact --no-dev memkit demo
	@echo "To run memkit from this checkout: . .venv/bin/activate"

test: $(UV)
	$(UV) run --quiet --frozen --all-extras pytest -q -n auto

lint: $(UV)
	$(UV) run --quiet --frozen --all-extras ruff check .
	$(UV) run --quiet --frozen --all-extras ruff format --check .
	$(UV) run --quiet --frozen --all-extras lint-imports --no-cache --no-logo
	$(UV) run --quiet --frozen --all-extras mypy
	$(UV) run --quiet --frozen --all-extras memkit lint --wiki wiki --strict

evals: $(UV)
	$(UV) run --quiet --frozen --all-extras --all-groups python -m evals

# uv installs the locked versions; it lives in the checkout so that nothing else is needed.
$(UV):
	$(PYTHON) -m venv .tools
	.tools/bin/pip install --quiet --disable-pip-version-check uv
