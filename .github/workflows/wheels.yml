# Builds the Python wheels, tries each on the oldest Python that it supports, and keeps them as artefacts.
name: wheels

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  wheel:
    strategy:
      fail-fast: false
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm, macos-15]
    runs-on: ${{ matrix.runner }}
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-python@v6
        with:
          python-version: "3.10"
      - uses: PyO3/maturin-action@v1
        with:
          rust-toolchain: "1.95"
          # On Linux, it builds in a container with glibc 2.28, so that the wheel also runs on older clusters.
          manylinux: "2_28"
          args: --release --out dist
      - name: Run the demo through the command, and open it from Python
        run: |
          pip install dist/*.whl
          cd "$RUNNER_TEMP"
          distract init demo
          distract run demo/distract.toml
          python -c 'import distract; print(distract.open("runs/demo").tables)'
      - uses: actions/upload-artifact@v6
        with:
          name: wheel-${{ matrix.runner }}
          path: dist/*.whl
