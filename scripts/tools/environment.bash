# Sourced by scripts/test and scripts/lint, at the project's root: installs missing toolchains, and puts them on PATH.

export TW_LOOP_TEST_TOOLS="${TW_LOOP_TEST_TOOLS:-$HOME/.cache/tw-loop-test-tools}"
mkdir -p "$TW_LOOP_TEST_TOOLS/bin"

# Downloads go beside the tools, unless their package manager already has a place of its own.
downloads="$TW_LOOP_TEST_TOOLS/downloads"
default() {
  if [[ -z "${!1:-}" && ! -e "$HOME/$2" ]]; then
    export "$1=$3"
  fi
}
default MAMBA_ROOT_PREFIX .local/share/mamba "$downloads/conda"
default CARGO_HOME .cargo "$downloads/cargo"
default GOPATH go "$downloads/go"
default GRADLE_USER_HOME .gradle "$downloads/gradle"
default MAVEN_OPTS .m2 "-Dmaven.repo.local=$downloads/maven"
default npm_config_cache .npm "$downloads/npm"
export CONDA_REGISTER_ENVS=false MAMBA_REGISTER_ENVS=false

export PATH="$TW_LOOP_TEST_TOOLS/bin:$PATH"
bash scripts/tools/toolchains.sh
for folder in "$TW_LOOP_TEST_TOOLS"/toolchains/*/bin; do
  if [[ -d "$folder" ]]; then
    PATH="$folder:$PATH"
  fi
done
