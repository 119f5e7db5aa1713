#!/usr/bin/env bash
# Gradle. The JDK and Maven are toolchains, and tw-loop fetches JaCoCo by itself.
set -euo pipefail
# shellcheck source=scripts/tools/conda.bash
source "$(dirname "${BASH_SOURCE[0]}")/conda.bash"

if [[ "$(readlink -f "$(command -v gradle || echo none)")" =~ gradle[-/]([7-9]|[1-9][0-9])\. ]]; then
  exit 0
fi
conda_install gradle-9.3.1 "run \`sdk install gradle 9.3.1\`" --no-deps gradle=9.3.1
expose "$tools/gradle-9.3.1/bin/gradle"
