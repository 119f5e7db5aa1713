//! Which files a command wrote, told by their state before it and after. No clock is trusted.

use std::collections::BTreeMap;
use std::time::SystemTime;

use camino::{Utf8Path, Utf8PathBuf};

use crate::workspace::Worktree;

/// Folders that are large, and hold no report.
const SKIPPED: [&str; 6] = [
    ".git",
    "node_modules",
    ".venv",
    "venv",
    "incremental",
    ".nyc_output",
];

/// Files, with their modification times.
#[derive(Default)]
pub struct Listing(BTreeMap<Utf8PathBuf, Option<SystemTime>>);

impl Listing {
    /// The `wanted` files at or below `place`.
    pub fn of(place: &Utf8Path, wanted: impl Fn(&Utf8Path) -> bool) -> Self {
        let walk = ignore::WalkBuilder::new(place)
            .standard_filters(false)
            .filter_entry(|entry| !SKIPPED.iter().any(|name| entry.file_name() == *name))
            .build();
        let files = walk
            .flatten()
            .filter(|entry| entry.file_type().is_some_and(|it| it.is_file()));
        let listed = files.filter_map(|entry| {
            let path = Utf8Path::from_path(entry.path()).filter(|path| wanted(path))?;
            Some((path.to_owned(), entry.metadata().ok()?.modified().ok()))
        });
        Self(listed.collect())
    }

    pub fn paths(&self) -> impl Iterator<Item = &Utf8PathBuf> {
        self.0.keys()
    }

    pub fn written_since(mut self, before: &Self) -> Vec<Utf8PathBuf> {
        self.0.retain(|path, time| before.0.get(path) != Some(time));
        self.0.into_keys().collect()
    }
}

/// Where a path from the settings is, for a command that runs in the worktree's `folder`.
pub fn locate(tree: &Worktree, folder: &Utf8Path, path: &Utf8Path) -> Utf8PathBuf {
    let place = match path.strip_prefix(&tree.repo().root) {
        Ok(inside) => tree.root().join(inside),
        Err(_) => tree.root().join(folder).join(path),
    };
    place.components().collect()
}
