name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  ci:
    runs-on: ubuntu-latest
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
          fetch-depth: 0 # make test-upgrade builds the last release.
      - uses: actions/setup-go@v5
        with:
          go-version: "1.26"
          cache-dependency-path: "**/go.sum"
      - uses: mamba-org/setup-micromamba@v2
      - name: Keep the control plane, Helm and the linter between runs
        uses: actions/cache@v4
        with:
          path: ~/.cache/windvane
          key: tools-${{ runner.os }}-${{ hashFiles('test/kubernetes/*', 'test/tools/*/go.sum') }}
      - run: bash .ci/run
