#!/usr/bin/env bash
# On a machine with an NVIDIA GPU: builds the cuda feature, checks every architecture and task against PyTorch's recorded
# outputs on that GPU, and times the detector and code search against PyTorch on the same card. docs/gpu.md says what it needs.
set -euo pipefail
cd "$(dirname "$0")/.."
: "${DISTRACT_DATA:?set it to the folder of public data}"

nvidia-smi --query-gpu=name,memory.total,driver_version --format=csv
DISTRACT_TEST_GPU=1 cargo test --release --locked --features cuda --lib -- \
    --nocapture parity:: generative:: builtin::tests::each_model
python3 scripts/benchmark/run.py --device cuda --jobs detector code-search --threads "$(nproc)"
