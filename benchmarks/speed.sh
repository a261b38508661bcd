#!/usr/bin/env bash
# Saves the timings, and writes the pages. Run it on idle cores: speed.sh [STORE_DIR]
set -euo pipefail
store=${1:+--out=$(realpath "$1")}
cd "$(dirname "$0")/.."
export PYTHONPATH="$PWD${PYTHONPATH:+:$PYTHONPATH}"

python benchmarks/commands.py --save
python benchmarks/networks.py --networks=point_unet,resdgcnn,pvsegnet --save
python benchmarks/report.py --save
python benchmarks/store.py ${store:+"$store"} --save
python benchmarks/pages.py
