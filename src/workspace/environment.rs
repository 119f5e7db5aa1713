//! Which of the user's variables a child process gets.

use std::ffi::OsString;

/// What a child inherits.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Inherit {
    Everything,
    /// All but the model's key and the forges' tokens.
    NoKeys,
    /// Toolchain settings, and what installers need to find their registries.
    Registries,
    /// Toolchain settings only.
    Toolchains,
}

/// They would point git at another repository than the one that a command names.
const GIT_LOCATIONS: &str = "GIT_DIR GIT_WORK_TREE GIT_INDEX_FILE GIT_COMMON_DIR GIT_PREFIX";

const KEYS: &str = "OPENAI_* ANTHROPIC_* GITHUB_TOKEN GH_TOKEN GH_ENTERPRISE_TOKEN \
    GITHUB_ENTERPRISE_TOKEN GITLAB_TOKEN GL_TOKEN CI_JOB_TOKEN GITEA_TOKEN FORGEJO_TOKEN";

const TOOLCHAINS: &str = "PATH HOME USER LOGNAME SHELL LANG LANGUAGE LC_* TZ TZDIR CI \
    LD_LIBRARY_PATH DYLD_* LIBRARY_PATH CPATH PKG_CONFIG_PATH CC CXX AR CFLAGS CXXFLAGS LDFLAGS \
    SDKROOT DEVELOPER_DIR NIX_* LOCALE_ARCHIVE SSL_CERT_* \
    ASDF_* MISE_* VIRTUAL_ENV CONDA_PREFIX PYENV_* PYTHONPATH PYTHONHOME \
    PYTHONUSERBASE PYTHONUTF8 DJANGO_SETTINGS_MODULE NODE_PATH NODE_OPTIONS NODE_ENV NVM_* \
    VOLTA_HOME PNPM_HOME COREPACK_HOME BUN_INSTALL GOROOT GOPATH GOFLAGS GOMODCACHE GOTOOLCHAIN \
    GOEXPERIMENT GOENV CGO_* CARGO_HOME RUSTUP_HOME RUSTUP_TOOLCHAIN RUSTFLAGS RUST_MIN_STACK \
    LLVM_COV LLVM_PROFDATA JAVA_HOME JAVA_OPTS JAVA_TOOL_OPTIONS MAVEN_HOME MAVEN_OPTS MAVEN_ARGS \
    M2_HOME GRADLE_USER_HOME GRADLE_OPTS ANDROID_HOME DOTNET_ROOT GEM_HOME GEM_PATH RBENV_*";

const REGISTRIES: &str = "HTTP_PROXY HTTPS_PROXY ALL_PROXY NO_PROXY REQUESTS_CA_BUNDLE \
    CURL_CA_BUNDLE PIP_* UV_* POETRY_* CONDA_* NPM_CONFIG_* YARN_* COREPACK_* \
    NODE_EXTRA_CA_CERTS GOPROXY GOPRIVATE GONOPROXY GONOSUMDB GOSUMDB GOINSECURE CARGO_HTTP_* \
    CARGO_NET_* CARGO_REGISTRIES_* CARGO_SOURCE_* RUSTUP_* MVNW_REPOURL BUNDLE_* \
    XDG_CACHE_HOME XDG_CONFIG_HOME XDG_DATA_HOME";

impl Inherit {
    pub fn variables(self) -> impl Iterator<Item = (OsString, OsString)> {
        std::env::vars_os().filter(move |(name, _)| self.allows(&name.to_string_lossy()))
    }

    fn allows(self, name: &str) -> bool {
        let name = name.to_ascii_uppercase();
        let listed = |list: &str| {
            list.split(' ').any(|entry| match entry.strip_suffix('*') {
                Some(prefix) => name.starts_with(prefix),
                None => name == entry,
            })
        };
        let secret = crate::secrets::is_secret_name(&name);
        match self {
            _ if listed(GIT_LOCATIONS) => false,
            Self::Everything => true,
            Self::NoKeys => !(listed(KEYS) || secret && name.starts_with("TW_LOOP_")),
            Self::Registries => !secret && (listed(TOOLCHAINS) || listed(REGISTRIES)),
            Self::Toolchains => !secret && listed(TOOLCHAINS),
        }
    }
}
