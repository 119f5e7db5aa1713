//! A throwaway copy of one commit, where all project code runs.

mod checkout;
mod command;
mod copies;
mod slot;
mod snapshot;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, HashMap};
use std::fs::{self, File, Permissions};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use camino::{Utf8Component, Utf8Path, Utf8PathBuf};
use parking_lot::Mutex;

use self::checkout::Checkout;
use self::slot::Slot;
use self::snapshot::{Snapshot, Stamp};
use super::repo::{SUBMODULE_MODE, is_object_id, regular_files};
use super::sandbox::Policy;
use super::{Change, ChangeKind, Repo, cache_dir, files, text};
use crate::error::{Context, Error, Result};
use crate::journal::Edit;
use crate::journal::RepoPath;
use crate::settings::Settings;

pub struct Worktree {
    checkout: Checkout,
    commit: String,
    files: Vec<RepoPath>,
    empty_submodules: Vec<RepoPath>,
    cache: Utf8PathBuf,
    scratch: Utf8PathBuf,
    settings: Settings,
    worker: usize,
    given_values: Vec<String>,
    policy: Policy,
    state: Mutex<State>,
    slot: Slot,
}

#[derive(Default)]
struct State {
    snapshot: Snapshot,
    /// What `write` replaced inside the set-up, where the snapshot does not look.
    overwritten: BTreeMap<RepoPath, Option<Vec<u8>>>,
    /// What it replaced of the commit's files, so that `restore` needs no git for those.
    originals: HashMap<PathBuf, (Vec<u8>, Permissions)>,
    visible_repository: [Option<Stamp>; 3],
}

impl Worktree {
    /// Checks out `commit` in a locked slot of the cache, and brings in `copy_files`.
    pub fn create(repo: &Repo, commit: &str, settings: &Settings) -> Result<Self> {
        Self::create_in(&cache_dir()?, repo, commit, settings)
    }

    /// As `create`, with another cache folder.
    pub fn create_in(
        cache: &Utf8Path,
        repo: &Repo,
        commit: &str,
        settings: &Settings,
    ) -> Result<Self> {
        if cache.as_str().contains(':') {
            return Err(Error::usage(format!(
                "the cache folder {cache} has a colon in its path, which would split it in PATH, PYTHONPATH and the like"
            ))
            .hint("set TW_LOOP_CACHE_DIR to a folder without one"));
        }
        let slot = Slot::acquire(cache, &repo.root)?;
        // Some projects expect their folder's name.
        let name = repo.root.file_name().unwrap_or("project").replace(':', "-");
        let (root, state) = (slot.dir.join("tree").join(name), slot.dir.join("git"));
        let mut tree = Self {
            checkout: Checkout::new(repo.clone(), root, state.clone()),
            commit: String::new(),
            files: vec![],
            empty_submodules: vec![],
            cache: cache.to_owned(),
            scratch: slot.dir.join("scratch"),
            settings: settings.clone(),
            worker: 0,
            given_values: vec![],
            policy: command::policy(repo, cache, &slot.dir, settings)?,
            state: Mutex::default(),
            slot,
        };
        files::remove(&tree.scratch)?;
        for dir in [
            &state,
            &tree.scratch.join("tmp"),
            &tree.slot.dir.join("build"),
        ] {
            files::create_dir(dir)?;
        }
        let commit = repo.resolve(commit)?;
        if tree.switch(&commit).is_err() {
            // The last session here may have been killed in the middle of anything.
            files::remove(tree.root())?;
            files::remove(&state)?;
            files::create_dir(&state)?;
            tree.switch(&commit)?;
        }
        tree.take_given()?;
        Ok(tree)
    }

    pub fn repo(&self) -> &Repo {
        &self.checkout.repo
    }

    pub fn root(&self) -> &Utf8Path {
        &self.checkout.root
    }

    pub fn commit(&self) -> &str {
        &self.commit
    }

    /// The tracked regular files, sorted.
    pub fn files(&self) -> &[RepoPath] {
        &self.files
    }

    /// The submodules that the user has not checked out, and that are empty here too.
    pub fn empty_submodules(&self) -> &[RepoPath] {
        &self.empty_submodules
    }

    /// A writable folder outside the tree, for reports and drivers. It lasts as long as `self`.
    pub fn scratch(&self) -> &Utf8Path {
        &self.scratch
    }

    /// The cache folder that holds this worktree: `cache_dir()`, except in tests.
    pub fn cache(&self) -> &Utf8Path {
        &self.cache
    }

    /// A writable folder for build output, private to this slot and kept between sessions.
    pub fn build_cache(&self, name: &str) -> Result<Utf8PathBuf> {
        let dir = self.slot.dir.join("build").join(name);
        files::create_dir(&dir)?;
        Ok(dir)
    }

    /// A file's clean text, or `None` if it does not exist.
    pub fn read(&self, path: &Utf8Path) -> Result<Option<String>> {
        let file = self.root().join(path);
        // A link may lead to a secret, which must not reach a prompt.
        let inside = |real: Utf8PathBuf| real.starts_with(self.root()) && real.is_file();
        if !file.canonicalize_utf8().is_ok_and(inside) {
            return Ok(None);
        }
        text::read(&file).map(Some)
    }

    /// Writes text in the file's own encoding and line ends, with a modification time that differs
    /// from the last. Refuses a path that leaves the tree or passes through a link.
    pub fn write(&self, path: &Utf8Path, text: &str) -> Result<()> {
        let file = self.writable_path(path)?;
        let old = match fs::read(&file) {
            Err(cause) if cause.kind() == ErrorKind::NotFound => None,
            read => Some(read.cannot(format!("read {path}"))?),
        };
        let bytes = text::encode_like(old.as_deref().unwrap_or_default(), text, path)?;
        let mut state = self.state.lock();
        if state.snapshot.is_kept(path.as_ref()) && !state.snapshot.is_tracked(path.as_ref()) {
            state.overwritten.entry(path.to_owned()).or_insert(old);
        } else if state
            .snapshot
            .is_intact(self.root().as_ref(), path.as_ref())
            && let (Some(old), Ok(metadata)) = (old, file.metadata())
        {
            state
                .originals
                .insert(path.into(), (old, metadata.permissions()));
        }
        let last = modified(&file);
        files::overwrite(&file, &bytes)?;
        make_newer(&file, last)
    }

    /// A unified diff from the tree's commit to `edits`.
    pub fn diff(&self, edits: &[Edit]) -> Result<String> {
        let of_file = |Edit { path, text }: &Edit| {
            let is_committed = self.files().contains(path);
            let old = is_committed.then(|| self.repo().read(self.commit(), path));
            let old = old.transpose()?.flatten().unwrap_or_default();
            Ok(text::unified_diff(path, &old, text))
        };
        edits.iter().map(of_file).collect()
    }

    /// Whether the file's encoding has every character of `text`.
    pub fn can_hold(&self, path: &Utf8Path, text: &str) -> bool {
        let old = || fs::read(self.root().join(path)).unwrap_or_default();
        text.is_ascii() || text::encode_like(&old(), text, path).is_ok()
    }

    fn writable_path(&self, path: &Utf8Path) -> Result<Utf8PathBuf> {
        let mut file = self.root().to_owned();
        for part in path
            .components()
            .filter(|part| *part != Utf8Component::CurDir)
        {
            file.push(part);
            let plain =
                matches!(part, Utf8Component::Normal(name) if !name.eq_ignore_ascii_case(".git"));
            if !plain || file.is_symlink() {
                let message =
                    format!("cannot write {path}: it leaves the project or passes through a link");
                return Err(Error::unmeasurable(message));
            }
        }
        Ok(file)
    }

    /// Copies an untracked file from the user's checkout, as part of the set-up.
    pub fn bring(&self, path: &Utf8Path) -> Result<()> {
        let mut state = self.state.lock();
        if !state.snapshot.is_tracked(path.as_ref()) {
            let file = self.writable_path(path)?;
            file.parent().map_or(Ok(()), files::create_dir)?;
            files::remove(&file)?;
            fs::copy(self.repo().root.join(path), file).cannot(format!("copy {path}"))?;
            state.snapshot.keep(path.as_ref());
        }
        Ok(())
    }

    /// Marks what is untracked now (dependencies, generated files) as part of the set-up.
    pub fn keep_untracked(&mut self) -> Result<()> {
        let mut state = self.state.lock();
        for path in state.snapshot.drift(self.root().as_ref())?.litter {
            state.snapshot.keep(&path);
        }
        state.overwritten.clear();
        Ok(())
    }

    /// The files and whole folders that the tree has besides the commit's.
    pub fn set_up(&self) -> Vec<RepoPath> {
        self.state.lock().snapshot.kept()
    }

    /// Undoes every write, ours or a test's, since the checkout. Only the set-up stays.
    pub fn restore(&self) -> Result<()> {
        let root = self.root().as_std_path();
        let mut state = self.state.lock();
        for (path, old) in std::mem::take(&mut state.overwritten) {
            let file = self.writable_path(&path)?;
            old.map_or_else(|| files::remove(&file), |old| files::write(&file, old))?;
        }
        self.policy.homes.empty()?;
        let drift = state.snapshot.drift(root)?;
        for path in &drift.litter {
            files::remove(root.join(path))?;
        }
        let mut from_git = vec![];
        for path in &drift.damaged {
            let file = root.join(path);
            let last = modified(&file);
            files::remove(&file)?;
            match (state.originals.remove(path), Utf8Path::from_path(&file)) {
                (Some((bytes, permissions)), Some(file)) => {
                    files::write(file, bytes)?;
                    make_newer(file, last)?;
                    fs::set_permissions(file, permissions).cannot(format!("write {file}"))?;
                }
                _ => from_git.push(path.clone()),
            }
        }
        if !from_git.is_empty() {
            self.checkout.rewrite(&from_git)?;
        }
        for path in &drift.damaged {
            state.snapshot.stamp(root, path);
        }
        let stamps = || (self.checkout.visible_state()).map(|file| Stamp::of(file.as_ref()));
        if state.visible_repository != stamps() || state.visible_repository[0].is_none() {
            self.checkout.show_repository(&self.commit)?;
            state.visible_repository = stamps();
        }
        Ok(())
    }

    /// Moves to another commit of the user's repository, and restores.
    pub fn checkout(&mut self, commit: &str) -> Result<()> {
        self.restore()?;
        if commit == self.commit {
            return Ok(());
        }
        match is_object_id(commit) {
            true => self.switch(commit),
            false => self.switch(&self.repo().resolve(commit)?),
        }
    }

    fn switch(&mut self, commit: &str) -> Result<()> {
        let entries = self.repo().entries(commit, None)?;
        self.checkout.switch(commit)?;
        self.empty_submodules = self.checkout.fill_submodules(&entries)?;
        self.commit = commit.to_owned();
        self.files = regular_files(&entries);
        let (submodules, tracked): (Vec<_>, Vec<_>) = entries
            .iter()
            .partition(|entry| entry.mode == SUBMODULE_MODE);
        let mut state = self.state.lock();
        let tracked = tracked.iter().map(|entry| entry.path.as_std_path());
        state.snapshot.track(self.root().as_ref(), tracked);
        for submodule in submodules {
            state.snapshot.keep(submodule.path.as_ref());
        }
        state.originals.clear();
        state.visible_repository = Default::default();
        drop(state);
        self.restore()
    }

    /// How the files differ from `commit()`, whatever was staged or committed in the tree.
    pub fn changes(&self) -> Result<Vec<Change>> {
        let state = self.state.lock();
        let mut changes = self.checkout.changes(&self.commit)?;
        changes.retain(|change| {
            change.kind != ChangeKind::Added || !state.snapshot.is_kept(change.path.as_ref())
        });
        Ok(changes)
    }
}

impl Drop for Worktree {
    fn drop(&mut self) {
        // Copies of files such as .env should not lie in the cache. The next session tries again.
        self.state.lock().snapshot.forget_set_up();
        let _ = self.restore();
        let _ = files::remove(&self.scratch);
    }
}

fn modified(file: impl AsRef<Path>) -> Option<SystemTime> {
    fs::metadata(file).and_then(|file| file.modified()).ok()
}

/// The file system's clock is coarse, and build tools go by it.
fn make_newer(file: &Utf8Path, last: Option<SystemTime>) -> Result<()> {
    match last {
        Some(last) if modified(file) <= Some(last) => File::open(file)
            .and_then(|file| file.set_modified(last + Duration::from_millis(1)))
            .cannot(format!("touch {file}")),
        _ => Ok(()),
    }
}
