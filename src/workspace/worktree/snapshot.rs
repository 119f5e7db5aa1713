//! What the tree's files looked like when checked out, so that one walk finds every change.

use std::collections::{HashMap, HashSet};
use std::fs::{self, Metadata};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use crate::error::{Context, Result};
use crate::journal::RepoPath;
use crate::workspace::files;

/// No write leaves all of this as it was: a process cannot set the time of the last change.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Stamp {
    inode: u64,
    size: u64,
    mode: u32,
    modified: (i64, i64),
    changed: (i64, i64),
}

impl Stamp {
    pub fn of(path: &Path) -> Option<Self> {
        path.symlink_metadata().ok().as_ref().map(Self::new)
    }

    fn new(file: &Metadata) -> Self {
        Self {
            inode: file.ino(),
            size: file.size(),
            mode: file.mode(),
            modified: (file.mtime(), file.mtime_nsec()),
            changed: (file.ctime(), file.ctime_nsec()),
        }
    }
}

/// Its paths are relative to the tree's root.
#[derive(Default)]
pub struct Snapshot {
    tracked: HashMap<PathBuf, Option<Stamp>>,
    folders: HashSet<PathBuf>,
    /// The set-up: files and whole folders that are never looked into.
    kept: HashSet<PathBuf>,
}

#[derive(Default)]
pub struct Drift {
    /// Tracked files that were changed or removed.
    pub damaged: Vec<PathBuf>,
    /// Files and whole folders that are neither tracked nor part of the set-up.
    pub litter: Vec<PathBuf>,
}

impl Snapshot {
    /// Starts over with these tracked files, as they are now.
    pub fn track<'a>(&mut self, root: &Path, paths: impl Iterator<Item = &'a Path>) {
        self.tracked.clear();
        self.folders.clear();
        for path in paths {
            self.stamp(root, path);
            add_folders_above(path, &mut self.folders);
        }
        for path in &self.kept {
            add_folders_above(path, &mut self.folders);
        }
    }

    pub fn keep(&mut self, path: &Path) {
        self.kept.insert(path.to_owned());
        add_folders_above(path, &mut self.folders);
    }

    pub fn kept(&self) -> Vec<RepoPath> {
        let paths = self.kept.iter().cloned();
        paths.filter_map(|path| path.try_into().ok()).collect()
    }

    pub fn forget_set_up(&mut self) {
        self.kept.clear();
    }

    pub fn stamp(&mut self, root: &Path, path: &Path) {
        self.tracked
            .insert(path.to_owned(), Stamp::of(&root.join(path)));
    }

    pub fn is_tracked(&self, path: &Path) -> bool {
        self.tracked.contains_key(path)
    }

    /// Whether a tracked file is as it was checked out.
    pub fn is_intact(&self, root: &Path, path: &Path) -> bool {
        self.tracked
            .get(path)
            .is_some_and(|stamp| *stamp == Stamp::of(&root.join(path)))
    }

    pub fn is_kept(&self, path: &Path) -> bool {
        path.ancestors().any(|above| self.kept.contains(above))
    }

    pub fn drift(&self, root: &Path) -> Result<Drift> {
        let mut drift = Drift::default();
        let mut intact = HashSet::with_capacity(self.tracked.len());
        let mut pending = vec![PathBuf::new()];
        while let Some(folder) = pending.pop() {
            let dir = root.join(&folder);
            if dir.metadata().is_ok_and(|dir| dir.mode() & 0o700 != 0o700) {
                files::unlock_folder(&dir);
            }
            let entries = fs::read_dir(&dir).cannot(format!("list {}", dir.display()))?;
            for entry in entries.flatten() {
                let path = folder.join(entry.file_name());
                let Ok(metadata) = entry.metadata() else {
                    continue;
                };
                if let Some((tracked, stamp)) = self.tracked.get_key_value(&path) {
                    intact.extend((*stamp == Some(Stamp::new(&metadata))).then_some(tracked));
                } else if metadata.is_dir() && self.folders.contains(&path) {
                    pending.push(path);
                } else if path != Path::new(".git") && !self.is_kept(&path) {
                    drift.litter.push(path);
                }
            }
        }
        let damaged = self.tracked.keys().filter(|path| !intact.contains(path));
        drift.damaged = damaged.cloned().collect();
        Ok(drift)
    }
}

fn add_folders_above(path: &Path, folders: &mut HashSet<PathBuf>) {
    for folder in path.ancestors().skip(1) {
        if !folders.insert(folder.to_owned()) {
            break;
        }
    }
}
