//! Where people keep credentials, and where package managers keep their downloads.

use std::sync::LazyLock;

use camino::{Utf8Path, Utf8PathBuf};
use regex::Regex;

use crate::error::Result;
use crate::pattern::pattern;
use crate::workspace::{Repo, files};

/// Relative to the home folder.
const CREDENTIALS: &str = ".ssh .gnupg .aws .azure .kube .docker .oci .netrc .git-credentials \
    .pgpass .my.cnf .s3cfg .boto .pypirc .vault-token .env .password-store .terraform.d .terraformrc \
    .gem/credentials .cargo/credentials .cargo/credentials.toml .m2/settings-security.xml \
    .cache/huggingface/token .cache/huggingface/stored_tokens .huggingface .local/share/keyrings \
    .claude .claude.json .codex .gemini .aider.conf.yml .openai .continue .cursor .mozilla \
    .local/share/opencode .ollama/id_ed25519 .bash_history .zsh_history .python_history .psql_history";

/// Relative to the folder of the user's settings.
const CONFIGURED_CREDENTIALS: &str = "tw-loop gh glab-cli hub tea git/credentials gcloud op rclone \
    sops doctl openai anthropic github-copilot containers/auth.json google-chrome chromium";

/// These name registries too, so a command that fetches dependencies sees them.
const REGISTRY_SETTINGS: &str = ".npmrc .yarnrc.yml .bundle/config .pip/pip.conf \
    .config/pip/pip.conf .config/uv/uv.toml .config/pypoetry/auth.toml .gradle/gradle.properties";

const FETCH_SETTINGS: &str =
    ".gitconfig .config/git .yarnrc .config/pnpm .config/pypoetry .condarc .gemrc";

const XDG_FOLDERS: [(&str, &str); 3] = [
    (".cache", "XDG_CACHE_HOME"),
    (".config", "XDG_CONFIG_HOME"),
    (".local/share", "XDG_DATA_HOME"),
];

/// Variables that give the path of a credential.
const CREDENTIAL_VARIABLES: &str = "GOOGLE_APPLICATION_CREDENTIALS AWS_SHARED_CREDENTIALS_FILE \
    AWS_WEB_IDENTITY_TOKEN_FILE KUBECONFIG NETRC PGPASSFILE GNUPGHOME GH_CONFIG_DIR DOCKER_CONFIG \
    SSH_AUTH_SOCK";

const SYSTEM_CREDENTIALS: &str = "/run/secrets /etc/shadow /etc/ssl/private";

/// A program, the variable that moves its folder, that folder, and the downloads within it.
const DOWNLOADS: [(&str, &str, &str, &[&str]); 12] = [
    ("pip3", "PIP_CACHE_DIR", ".cache/pip", &[""]),
    ("uv", "UV_CACHE_DIR", ".cache/uv", &[""]),
    (
        "poetry",
        "POETRY_CACHE_DIR",
        ".cache/pypoetry",
        &["cache", "artifacts"],
    ),
    ("npm", "npm_config_cache", ".npm", &[""]),
    ("corepack", "COREPACK_HOME", ".cache/node/corepack", &[""]),
    ("pnpm", "PNPM_HOME", ".local/share/pnpm", &["store"]),
    ("yarn", "YARN_CACHE_FOLDER", ".cache/yarn", &[""]),
    ("yarn", "YARN_GLOBAL_FOLDER", ".yarn/berry", &[""]),
    ("go", "GOPATH", "go", &["pkg"]),
    ("go", "GOMODCACHE", "go/pkg/mod", &[""]),
    ("cargo", "CARGO_HOME", ".cargo", &["registry", "git"]),
    ("java", "MAVEN_USER_HOME", ".m2", &["repository", "wrapper"]),
];

#[derive(Debug, Clone)]
pub struct Secret {
    pub path: Utf8PathBuf,
    /// What project code reads in a file's place.
    pub stand_in: Utf8PathBuf,
    pub for_registries: bool,
}

/// Files of keys, wherever they lie. A sample of a `.env` file is meant to be shared.
static KEY_FILE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?i)^(\.env([._-].*|rc)?|.*\.env|\.dev\.vars|id_(rsa|dsa|ecdsa|ed25519)|\.?(secrets?|credentials?|token)(\.(json|ya?ml|toml|ini|txt))?|.*\.(key|secret|p12|pfx|jks|keystore|tfvars|tfstate))$",
    )
});
static SAMPLE: LazyLock<Regex> = LazyLock::new(|| pattern(r"\.(example|sample|template|dist)\b"));
static PRIVATE_KEY: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"-----BEGIN [A-Z ]*PRIVATE KEY( BLOCK)?-----(\s|\\n)+[\w+/]{20}"));

/// Whether a file of a checkout is one that people keep credentials in.
pub fn is_credential(path: &Utf8Path, text: &str) -> bool {
    let name = path.file_name().unwrap_or_default();
    let mut listed = CREDENTIALS.split(' ').chain(REGISTRY_SETTINGS.split(' '));
    listed.any(|known| path.ancestors().any(|above| above.ends_with(known)))
        || KEY_FILE.is_match(name) && !SAMPLE.is_match(name)
        || PRIVATE_KEY.is_match(text)
}

pub(super) fn variable(name: &str) -> Option<Utf8PathBuf> {
    let path = Utf8PathBuf::from(std::env::var(name).ok()?);
    path.is_absolute().then_some(path)
}

/// The credentials that exist on this machine. Their stand-ins are `empty` and files beside it.
pub fn secrets(repo: &Repo, empty: &Utf8Path) -> Result<Vec<Secret>> {
    let home = variable("HOME").unwrap_or_else(|| "/nonexistent".into());
    let config = variable("XDG_CONFIG_HOME").unwrap_or_else(|| home.join(".config"));
    let under = |dir: &Utf8Path, names: &str| -> Vec<_> {
        names.split(' ').map(|name| dir.join(name)).collect()
    };
    let in_checkout = repo.root.read_dir_utf8().into_iter().flatten().flatten();
    let credentials = [
        under(&home, CREDENTIALS),
        under(&config, CONFIGURED_CREDENTIALS),
        under("/".as_ref(), SYSTEM_CREDENTIALS),
        CREDENTIAL_VARIABLES
            .split(' ')
            .filter_map(variable)
            .collect(),
        // A remote's address or header may hold a token, as it does in CI.
        vec![repo.git_dir.join("config")],
        (in_checkout.map(|entry| entry.into_path()))
            .filter(|path| path.is_file())
            .filter(|path| is_credential(path.file_name().unwrap_or_default().as_ref(), ""))
            .collect(),
    ];
    let folder = empty.parent().unwrap_or(empty);
    files::write(empty, "")?;
    let secret = |path: &Utf8PathBuf, stand_in: &Utf8Path, for_registries| {
        let path = path.canonicalize_utf8().ok()?;
        let hides_too_much = path.starts_with("/dev")
            || home.starts_with(&path)
            || repo.root.starts_with(&path)
            || folder.starts_with(&path);
        (!hides_too_much).then(|| Secret {
            path,
            stand_in: stand_in.to_owned(),
            for_registries,
        })
    };
    let mut secrets: Vec<_> = credentials
        .iter()
        .flatten()
        .filter_map(|path| secret(path, empty, false))
        .collect();
    let registries = under(&home, REGISTRY_SETTINGS);
    secrets.extend(
        registries
            .iter()
            .filter_map(|path| secret(path, empty, true)),
    );
    // Maven needs the rest of its settings, even offline.
    let maven = home.join(".m2/settings.xml");
    if let Ok(settings) = std::fs::read_to_string(&maven)
        && let Some((before, rest)) = settings.split_once("<servers>")
        && let Some((_, after)) = rest.rsplit_once("</servers>")
    {
        let stand_in = folder.join("settings.xml");
        files::write(&stand_in, [before, after].concat())?;
        secrets.extend(secret(&maven, &stand_in, true));
    }
    secrets.sort_by(|a, b| a.path.cmp(&b.path));
    secrets.dedup_by(|inner, outer| inner.path.starts_with(&outer.path));
    Ok(secrets)
}

/// What else of the home folder a command that fetches dependencies may read.
pub fn registry_settings() -> Vec<Utf8PathBuf> {
    let names = REGISTRY_SETTINGS
        .split(' ')
        .chain(FETCH_SETTINGS.split(' '));
    names.filter_map(in_home).collect()
}

/// A path of the user's home folder, wherever the XDG variables have moved it.
pub(super) fn in_home(name: &str) -> Option<Utf8PathBuf> {
    let moved = XDG_FOLDERS.iter().find_map(|(usual, moved_by)| {
        Some(variable(moved_by)?.join(Utf8Path::new(name).strip_prefix(usual).ok()?))
    });
    moved.or_else(|| Some(variable("HOME")?.join(name)))
}

/// The download folders of the package managers that are installed, made if they are missing.
pub fn download_caches() -> Vec<Utf8PathBuf> {
    let installed = DOWNLOADS
        .iter()
        .filter(|(program, ..)| which::which(program).is_ok());
    let folders = installed.flat_map(|(_, moved_by, usual, parts)| {
        let folder = variable(moved_by).or_else(|| in_home(usual));
        parts
            .iter()
            .filter_map(move |part| Some(folder.as_ref()?.join(part)))
    });
    folders
        .filter(|folder| files::create_dir(folder).is_ok())
        .collect()
}
