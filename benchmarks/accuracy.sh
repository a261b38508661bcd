#!/usr/bin/env bash
# Saves every accuracy figure that needs no training, and writes the pages.
set -euo pipefail
cd "$(dirname "$0")/.."
export PYTHONPATH="$PWD${PYTHONPATH:+:$PYTHONPATH}"

for script in models graphs resolution scene robustness traits stems grouping; do
    python "benchmarks/$script.py" --save
done
python benchmarks/pages.py
