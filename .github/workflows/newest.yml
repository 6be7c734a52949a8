name: Newest tools

# The tests pin their tools, so this is what tells us that a new release of one needs a change here.
on:
  schedule:
    - cron: "17 4 * * 2"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  check:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: ./.github/actions/setup
      - run: .ci/run --newest
      - name: The pins that this run would write
        if: ${{ !cancelled() }}
        run: .venv/bin/python scripts/pins.py | diff .ci/pins.txt - || true
