#!/usr/bin/env bash
# The tests and benchmarks that matter on a GPU. They need neither TFDS, Grain nor Open3D.
# With PHENOJAX_GPU_PATH=1, a CPU runs the same code path, and rounds to bfloat16 as a GPU does.
set -euo pipefail
cd "$(dirname "$0")/.."
export PYTHONPATH="$PWD${PYTHONPATH:+:$PYTHONPATH}"

python -c "import jax; print(jax.devices())"
python -m pytest tests/ops tests/nn/test_fast_forms.py tests/nn/test_networks.py \
    tests/inference/test_bundled.py tests/inference/test_gpu_path.py
python benchmarks/throughput.py
if python -c "import torch" 2> /dev/null; then
    python benchmarks/networks.py --networks=point_unet,resdgcnn,pvsegnet
fi
