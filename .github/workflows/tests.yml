name: Tests

on:
  push:
  pull_request:

permissions:
  contents: read

concurrency:
  group: tests-${{ github.ref }}
  cancel-in-progress: true

jobs:
  check:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: ./.github/actions/setup
      - run: .ci/run

  image:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    strategy:
      fail-fast: false
      matrix:
        base: [rocky9, ubuntu2204]
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: ./.github/actions/setup
      - uses: actions/cache@v5
        with:
          path: ~/.cache/cudakiln/downloads
          key: downloads-tests-${{ hashFiles('definitions/**') }}
          restore-keys: downloads-tests-
      - name: Build and smoke-test
        env:
          BASE: ${{ matrix.base }}
        run: invoke build --base "$BASE" --cuda 12.8 --frameworks torch,deepspeed
      - if: ${{ !cancelled() }}
        run: invoke ci.reports
      - if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v6
        with:
          name: reports-${{ matrix.base }}
          path: reports
