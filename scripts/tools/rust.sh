#!/usr/bin/env bash
# LLVM's coverage tools, of the version that rustc was built with.
set -euo pipefail
# shellcheck source=scripts/tools/conda.bash
source "$(dirname "${BASH_SOURCE[0]}")/conda.bash"

major=$(rustc -vV | sed -n 's/^LLVM version: \([0-9]*\).*/\1/p')
if [[ -x "$(rustc --print target-libdir)/../bin/llvm-cov" ]] || command -v "llvm-cov-$major" >/dev/null; then
  exit 0
fi
conda_install "llvm-$major" "run \`rustup component add llvm-tools\`" "llvm-tools=$major"
expose "$tools/llvm-$major"/bin/llvm-{cov,profdata}-"$major"
