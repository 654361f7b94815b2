#!/usr/bin/env bash
# Installs the peers into .peers/, each in an environment of its own. Needs micromamba for R.
set -euo pipefail
cd "$(dirname "$0")/../.."

python_peer() {
  local name=$1
  shift
  [ -d ".peers/$name" ] || .venv/bin/uv venv --quiet --python .venv/bin/python ".peers/$name"
  .venv/bin/uv pip install --quiet --compile-bytecode --python ".peers/$name" "$@"
}

python_peer adelie adelie
python_peer glum glum
python_peer mlserver mlserver mlserver-sklearn
[ -d .peers/r ] || micromamba create --quiet --yes --prefix "$PWD/.peers/r" --channel conda-forge \
  r-glmnet r-quantreg r-doparallel
