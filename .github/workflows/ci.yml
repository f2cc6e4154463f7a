name: ci

on:
  push:
    branches: [main]
  pull_request:
  schedule:
    - cron: "17 2 * * *"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-latest
    container: python:3.11-bookworm
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
      # The newest JAX needs Python 3.12.
      - run: pip install uv && uv python install 3.12
      - run: .ci/run
      - run: make test-slow
        if: github.event_name == 'schedule'

  shard:
    if: github.event_name != 'schedule'
    runs-on: ubuntu-latest
    timeout-minutes: 30
    strategy:
      fail-fast: false
      matrix:
        shard: [1, 2, 3, 4]
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - run: pip install -c constraints.txt ".[cuda,test]"
      - run: ci/shard "$SHARD"
        env:
          SHARD: ${{ matrix.shard }}/${{ strategy.job-total }}
          SEED: ${{ github.run_number }}
          CASES: 600
          TARGETS: numba jax jax-cudnn
      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: shard-${{ matrix.shard }}
          path: homonym-out

  nightly:
    if: github.event_name == 'schedule' || github.event_name == 'workflow_dispatch'
    runs-on: ubuntu-latest
    timeout-minutes: 150
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      # With no constraints, so that it meets the newest compilers.
      - run: pip install ".[cuda]"
      - run: ci/nightly
        env:
          TIME: 2h
      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: nightly
          path: homonym-out/nightly
