name: tests

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  tests:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, macos-latest, windows-latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - run: python -m pip install uv
      - if: runner.os == 'Linux'
        run: make lint
      - name: The main job
        run: uv run --frozen --all-extras pytest -q tests/test_main_job.py
      - name: All tests
        run: uv run --frozen --all-extras pytest -q -n auto
