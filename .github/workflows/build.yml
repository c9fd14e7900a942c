name: Test and build wheels

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - uses: actions/setup-java@v4
        with:
          distribution: temurin
          java-version: "17"
      - uses: actions/cache@v4
        with:
          path: ~/.cache/firesteel/target
          key: target-${{ hashFiles('Cargo.lock') }}
      - run: rustup toolchain install 1.95 --component clippy,rustfmt && rustup default 1.95
      - run: .ci/run

  wheel:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: |
            3.11
            3.12
            3.13
            3.14
      - name: Describe the UDF compiler's library for each Python
        run: for minor in 11 12 13 14; do "python3.$minor" bridge/packaging/backend.py; done
      - uses: PyO3/maturin-action@v1
        with:
          manylinux: "2_28"
          rust-toolchain: "1.95"
          args: --release --sdist --out dist
      - uses: actions/upload-artifact@v4
        with:
          name: dist
          path: dist

  install:
    needs: wheel
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: actions/download-artifact@v4
        with:
          name: dist
          path: dist
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - run: pip install uv && tests/install/check dist/*.whl
