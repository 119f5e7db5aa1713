//! The empty home folders that project code gets, and the toolchains that it keeps from the user's.

use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;

use camino::{Utf8Path, Utf8PathBuf};
use parking_lot::Mutex;

use super::places::{in_home, variable};
use crate::error::{Context, Result};
use crate::settings::Settings;
use crate::workspace::files;

/// One for ordinary runs, and two for reruns, each with the name that git knows its user by.
const USERS: [&str; 3] = ["tester", "ada", "grace"];

/// Folders that a variable leads to, so that their paths, and with them build caches, stay the same.
const BY_VARIABLE: [(&str, &str); 6] = [
    (".cargo", "CARGO_HOME"),
    (".rustup", "RUSTUP_HOME"),
    (".pyenv", "PYENV_ROOT"),
    (".gradle", "GRADLE_USER_HOME"),
    (".config/go/env", "GOENV"),
    // The sandbox shows no more of it than Python's own path and `PATH` name.
    (".local", "PYTHONUSERBASE"),
];

/// Toolchains and downloaded packages that their tools look for under `HOME`.
const BY_LINK: &str = ".tool-versions .asdf .asdfrc .config/mise .local/share/mise .local/state/mise \
    .nvm .volta .nodenv .bun .proto .sdkman .jdks .jenv .goenv .rbenv .rvm .gem .local/share/gem .m2 \
    go/pkg go/bin sdk .dotnet .nuget/packages .pub-cache .mix .hex/packages .ghcup .stack .opam .julia \
    .nix-profile .local/share/uv/python .local/share/uv/tools .local/share/pnpm .local/share/virtualenvs \
    .cache/pypoetry/virtualenvs .yarn/berry .cache/node/corepack .cache/deno .cache/ms-playwright \
    .cache/puppeteer .cache/Cypress .cache/huggingface/hub nltk_data";

#[derive(Debug)]
pub struct Homes {
    parent: Utf8PathBuf,
    /// False where `pass_env` asks for the user's own.
    used: bool,
    variables: Vec<(&'static str, Utf8PathBuf)>,
    /// Each place in a home, and what it leads to.
    links: Vec<(Utf8PathBuf, Utf8PathBuf)>,
    /// What `readable` names.
    readable: Vec<Utf8PathBuf>,
    /// Tests that make commits may count on the user's name being set.
    has_git_identity: bool,
    /// What they held when they were last made.
    as_made: Mutex<Option<Listing>>,
}

/// Each path, with its size and the time of its last change.
type Listing = Vec<(PathBuf, u64, i64, i64)>;

impl Homes {
    pub fn new(parent: &Utf8Path, settings: &Settings) -> Self {
        let existing = |name: &str| in_home(name).filter(|path| path.exists());
        let unset = BY_VARIABLE.iter().filter(|(_, by)| variable(by).is_none());
        let home = variable("HOME").unwrap_or_default();
        let readable: Vec<_> = (settings.readable.iter())
            .map(|path| home.join(path.strip_prefix("~/").unwrap_or(path)))
            .collect();
        let own = (readable.iter())
            .filter_map(|path| Some((path.strip_prefix(&home).ok()?.to_owned(), path.clone())));
        let usual = (BY_LINK.split(' ')).filter_map(|name| Some((name.into(), existing(name)?)));
        let mut links: Vec<(Utf8PathBuf, _)> = own.chain(usual).collect();
        links.sort();
        // A link inside another would be made in the user's home.
        links.dedup_by(|inner, outer| inner.0.starts_with(&outer.0));
        links.retain(|(place, _)| place.iter().all(|part| part != ".."));
        let wants_own = settings.pass_env.iter().any(|name| name == "HOME");
        Self {
            parent: parent.join("home"),
            used: !wants_own && !readable.contains(&home),
            variables: (unset.filter_map(|(name, by)| Some((*by, existing(name)?)))).collect(),
            links,
            readable,
            has_git_identity: existing(".gitconfig").or(existing(".config/git")).is_some(),
            as_made: Mutex::default(),
        }
    }

    pub fn are_used(&self) -> bool {
        self.used
    }

    pub fn folder(&self, variation: u32) -> Utf8PathBuf {
        self.parent.join(match variation {
            0 => USERS[0],
            _ => USERS[2 - variation as usize % 2],
        })
    }

    pub(super) fn variables(&self, variation: u32) -> Vec<(&'static str, Utf8PathBuf)> {
        let home = self.used.then(|| ("HOME", self.folder(variation)));
        self.variables.iter().cloned().chain(home).collect()
    }

    /// What project code must be able to read of the user's home.
    pub(super) fn lent(&self) -> impl Iterator<Item = &Utf8PathBuf> {
        let targets = self.links.iter().map(|(_, target)| target);
        let named = self.variables.iter().map(|(_, folder)| folder);
        targets.chain(named).chain(&self.readable)
    }

    /// Makes them anew, so that no run sees what another left.
    pub fn empty(&self) -> Result<()> {
        let mut as_made = self.as_made.lock();
        // Most runs leave them alone, and removing a folder can wait for the disk.
        if !self.used || as_made.as_ref() == Some(&self.listing()) {
            return Ok(());
        }
        files::remove(&self.parent)?;
        for user in USERS {
            let home = self.parent.join(user);
            files::create_dir(&home)?;
            if self.has_git_identity {
                let identity = format!("[user]\nname = {user}\nemail = {user}@localhost\n");
                files::write(&home.join(".gitconfig"), identity)?;
            }
            for (place, target) in &self.links {
                let link = home.join(place);
                link.parent().map_or(Ok(()), files::create_dir)?;
                files::remove(&link)?;
                std::os::unix::fs::symlink(target, &link).cannot(format!("link {link}"))?;
            }
        }
        *as_made = Some(self.listing());
        Ok(())
    }

    fn listing(&self) -> Listing {
        let walk = ignore::WalkBuilder::new(&self.parent)
            .standard_filters(false)
            .build();
        let stamped = walk.flatten().filter_map(|entry| {
            let file = entry.metadata().ok()?;
            Some((
                entry.into_path(),
                file.size(),
                file.ctime(),
                file.ctime_nsec(),
            ))
        });
        stamped.collect()
    }
}
