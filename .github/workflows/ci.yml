name: CI
on:
  push:
    branches: [main]
  pull_request:
permissions:
  contents: read
jobs:
  tests:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - run: rustup default 1.100.1
      - uses: actions/setup-node@v4
        with:
          node-version: 26
      - uses: mamba-org/setup-micromamba@v2
      - run: echo "$(dirname "$MAMBA_EXE")" >> "$GITHUB_PATH"
      # The real clients run in a network namespace, which this image keeps from an unprivileged user.
      - run: sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0
      - run: .ci/run
      - run: .ci/compatibility
  packages:
    strategy:
      fail-fast: false
      matrix:
        system: [ubuntu-22.04, macos-latest, windows-latest]
    runs-on: ${{ matrix.system }}
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
      - run: rustup default 1.100.1
      - uses: actions/setup-node@v4
        with:
          node-version: 26
      - run: cargo test --locked --package gatepost-scan
      - run: dist/build
      # Each package installs, and the doctor fires every rule's proof on this system.
      - run: dist/test
      - uses: actions/upload-artifact@v4
        with:
          name: gatepost-${{ matrix.system }}
          path: target/dist
