#!/usr/bin/env bash
# Installs the peers into .peers/, each in an environment of its own. Needs micromamba for R,
# and H2O needs Java.
set -euo pipefail
cd "$(dirname "$0")/../.."

python_peer() {
  local name=$1 python=$2
  shift 2
  [ -d ".peers/$name" ] || .venv/bin/uv venv --quiet --python "$python" ".peers/$name"
  .venv/bin/uv pip install --quiet --compile-bytecode --python ".peers/$name" "$@"
}

# adelie and MLServer do not install on the project's own Python.
python_peer adelie 3.11 adelie
python_peer mlserver 3.11 mlserver mlserver-sklearn
python_peer glum .venv/bin/python glum
python_peer h2o .venv/bin/python numpy 'h2o<3.47'  # later releases start only with a licence key
python_peer pyfixest .venv/bin/python pyfixest
[ -d .peers/r ] || micromamba create --quiet --yes --prefix "$PWD/.peers/r" --channel conda-forge \
  r-glmnet r-quantreg r-doparallel
