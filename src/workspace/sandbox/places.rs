//! Where people keep credentials, and where package managers keep their downloads.

use camino::{Utf8Path, Utf8PathBuf};

use crate::error::Result;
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

fn variable(name: &str) -> Option<Utf8PathBuf> {
    let path = Utf8PathBuf::from(std::env::var(name).ok()?);
    path.is_absolute().then_some(path)
}

/// The credentials that exist on this machine. Their stand-ins are written into `folder`.
pub fn secrets(repo: &Repo, folder: &Utf8Path) -> Result<Vec<Secret>> {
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
            .filter(|path| {
                path.file_name()
                    .is_some_and(|name| name.starts_with(".env"))
                    && path.is_file()
            })
            .collect(),
    ];
    let empty = folder.join("empty");
    files::write(&empty, "")?;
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
        .filter_map(|path| secret(path, &empty, false))
        .collect();
    let registries = under(&home, REGISTRY_SETTINGS);
    secrets.extend(
        registries
            .iter()
            .filter_map(|path| secret(path, &empty, true)),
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

/// The download folders of the package managers that are installed, made if they are missing.
pub fn download_caches() -> Vec<Utf8PathBuf> {
    let installed = DOWNLOADS
        .iter()
        .filter(|(program, ..)| which::which(program).is_ok());
    let folders = installed.flat_map(|(_, moved_by, usual, parts)| {
        let by_cache_home =
            || Some(variable("XDG_CACHE_HOME")?.join(usual.strip_prefix(".cache/")?));
        let folder = variable(moved_by)
            .or_else(by_cache_home)
            .or_else(|| Some(variable("HOME")?.join(usual)));
        parts
            .iter()
            .filter_map(move |part| Some(folder.as_ref()?.join(part)))
    });
    folders
        .filter(|folder| files::create_dir(folder).is_ok())
        .collect()
}
