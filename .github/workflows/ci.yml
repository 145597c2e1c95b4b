name: CI

on:
  push:
    branches: [main]
    tags: ["v*"]
  pull_request:

permissions:
  contents: read

jobs:
  check:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    # The guest needs Debian 12's kernel, and the labs need namespaces.
    container:
      image: rust:1.95-bookworm
      options: --privileged
    steps:
      - uses: actions/checkout@v4
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      # The public captures and traces are other people's, and are not in this repository.
      - run: .ci/run
        env:
          WIRETOLL_WITHOUT_PUBLIC_DATA: "1"

  binary:
    strategy:
      fail-fast: false
      matrix:
        include:
          - { runner: ubuntu-22.04, target: x86_64-unknown-linux-gnu }
          - { runner: ubuntu-22.04-arm, target: aarch64-unknown-linux-gnu }
          - { runner: macos-14, target: x86_64-apple-darwin }
          - { runner: macos-14, target: aarch64-apple-darwin }
    runs-on: ${{ matrix.runner }}
    env:
      TARGET: ${{ matrix.target }}
    steps:
      - uses: actions/checkout@v4
      - run: rustup toolchain install 1.95.0 --profile minimal --target "$TARGET"
      - run: cargo +1.95.0 build --release --locked --target "$TARGET"
      - run: '"target/$TARGET/release/wiretoll" run quickstart --set lab=embedded --set repeats=1'
      - run: tar -czf "wiretoll-$TARGET.tar.gz" LICENSE-* -C "target/$TARGET/release" wiretoll
      - uses: actions/upload-artifact@v4
        with:
          name: wiretoll-${{ matrix.target }}
          path: wiretoll-*.tar.gz
