//! Installs a missing tool into tw-loop's cache, and never into the project.

use std::fs;
use std::time::Duration;

use camino::Utf8Path;

use super::modules::Installed;
use crate::error::{Context, Error, Result};
use crate::workspace::{Command, Worktree};

const TIME_LIMIT: Duration = Duration::from_secs(300);

pub struct Wanted<'a> {
    pub name: &'a str,
    pub version: &'a str,
}

impl Wanted<'_> {
    fn home(&self, tree: &Worktree) -> camino::Utf8PathBuf {
        let label = format!("{}-{}", self.name, self.version);
        let plain = label.replace(|c: char| !c.is_ascii_alphanumeric() && c != '.', "-");
        tree.cache()
            .join("tools/node")
            .join(plain.trim_start_matches('-'))
    }

    pub fn cached(&self, tree: &Worktree) -> Option<Installed> {
        Installed::at(self.home(tree).join("node_modules").join(self.name))
    }

    pub fn fetch(&self, tree: &Worktree, notes: &mut Vec<String>) -> Result<Installed> {
        if let Some(installed) = self.cached(tree) {
            return Ok(installed);
        }
        let (home, spec) = (self.home(tree), format!("{}@{}", self.name, self.version));
        // The version comes from the project's files, and npm would take an address in its place.
        if !self
            .version
            .chars()
            .all(|c| c.is_ascii_alphanumeric() || ".-+".contains(c))
        {
            return Err(Error::unmeasurable(format!("{spec:?} names no version")));
        }
        let parent = home.parent().unwrap_or(&home);
        let staging = fs::create_dir_all(parent)
            .and_then(|()| tempfile::tempdir_in(parent))
            .cannot(format!("create {home}"))?;
        let folder = staging.path().to_string_lossy();
        // Peers are left out: a second vitest beside the project's would not work with it.
        let output = Command::new("npm")
            .args([
                "install",
                "--prefix",
                &folder,
                "--legacy-peer-deps",
                "--ignore-scripts",
            ])
            .args([
                "--no-audit",
                "--no-fund",
                "--no-package-lock",
                "--loglevel=error",
                &spec,
            ])
            .cwd(parent)
            .timeout(TIME_LIMIT)
            .run()?;
        if output.success() && fs::rename(staging.path(), &home).is_ok() {
            notes.push(format!(
                "installed {spec} into {home}; the project is unchanged"
            ));
        }
        // Another session may have finished the same install first.
        self.cached(tree).ok_or_else(|| {
            Error::unmeasurable(format!("cannot install {spec}: {}", output.excerpt()))
        })
    }
}

/// Copies a fetched plug-in to `place`. Node resolves imports from a file's real path, so a mere
/// link would not find the project's copy of the tool that the plug-in extends.
pub fn graft(plug_in: &Installed, place: &Utf8Path) -> Result<()> {
    let copy = || -> std::io::Result<()> {
        let mut walk = ignore::WalkBuilder::new(&plug_in.folder);
        for entry in walk.standard_filters(false).build().flatten() {
            let inside = entry
                .path()
                .strip_prefix(&plug_in.folder)
                .unwrap_or(entry.path());
            let target = place.as_std_path().join(inside);
            match entry.path().is_dir() {
                true => fs::create_dir_all(target)?,
                false => drop(fs::copy(entry.path(), target)?),
            }
        }
        let modules = plug_in
            .folder
            .ancestors()
            .find(|it| it.ends_with("node_modules"));
        match (modules, place.join("node_modules")) {
            (Some(modules), link) if !link.exists() => std::os::unix::fs::symlink(modules, link),
            _ => Ok(()),
        }
    };
    if place.ancestors().take(3).any(Utf8Path::is_symlink) {
        return Err(Error::unmeasurable(format!(
            "cannot add {} to a node_modules that is a link",
            plug_in.folder
        )));
    }
    copy().cannot(format!("copy {} into the worktree", plug_in.folder))
}
