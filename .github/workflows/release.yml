name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  release:
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: astral-sh/setup-uv@v7
        with:
          enable-cache: false
      - name: Build the wheel, and try it away from the checkout
        run: |
          uv build
          test "$(uvx --from dist/*.whl cudakiln --version)" = "cudakiln ${GITHUB_REF_NAME#v}"
          (cd "$RUNNER_TEMP" && uvx --from "$GITHUB_WORKSPACE"/dist/*.whl cudakiln render --driver 550.54.15)
      - name: Publish it with its section of the changelog
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          awk -v heading="## ${GITHUB_REF_NAME#v}" '/^## / { inside = ($0 == heading); next } inside' CHANGELOG.md > notes.md
          test -s notes.md
          gh release create "$GITHUB_REF_NAME" --verify-tag --notes-file notes.md dist/*
