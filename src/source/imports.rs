//! Imports as written, and an index in which to find the files that they mean.

use std::collections::HashMap;
use std::ops::Range;

use camino::Utf8Path;

use crate::journal::RepoPath;
use crate::paths::folder_of;

/// One imported thing. A statement that imports three names gives three.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Import {
    /// As written, such as `..billing` or `"./tax.js"`.
    pub module: String,
    /// What is taken from the module, with any alias.
    pub name: Option<String>,
    /// Where the name stands, or else the module.
    pub(super) bytes: Range<usize>,
    /// `None` for a mere mention, such as of a class in the same package.
    pub(super) statement: Option<Range<usize>>,
}

/// The repository's files, by the endings of their paths and by folder.
pub struct FileIndex<'a> {
    files_by_ending: HashMap<&'a str, Vec<&'a Utf8Path>>,
    folders_by_ending: HashMap<&'a str, Vec<&'a Utf8Path>>,
    files_by_folder: HashMap<&'a str, Vec<&'a Utf8Path>>,
    files: HashMap<&'a str, &'a Utf8Path>,
}

impl<'a> FileIndex<'a> {
    pub fn new(files: &'a [RepoPath]) -> Self {
        let mut index = Self {
            files_by_ending: HashMap::new(),
            folders_by_ending: HashMap::new(),
            files_by_folder: HashMap::new(),
            files: HashMap::new(),
        };
        for file in files {
            index.files.insert(file.as_str(), file);
            for ending in endings(file) {
                index.files_by_ending.entry(ending).or_default().push(file);
            }
            let folder = folder_of(file);
            let siblings = index.files_by_folder.entry(folder.as_str()).or_default();
            siblings.push(file);
            if siblings.len() == 1 {
                for ending in endings(folder) {
                    index
                        .folders_by_ending
                        .entry(ending)
                        .or_default()
                        .push(folder);
                }
            }
        }
        index
    }

    pub fn get(&self, path: impl AsRef<str>) -> Option<&'a Utf8Path> {
        self.files.get(path.as_ref()).copied()
    }

    /// The files whose paths end in these whole components.
    pub fn files_ending(&self, ending: &str) -> impl Iterator<Item = &'a Utf8Path> + use<'a, '_> {
        self.files_by_ending
            .get(ending)
            .into_iter()
            .flatten()
            .copied()
    }

    /// The folders that hold a file and whose paths end in these whole components.
    pub fn folders_ending(&self, ending: &str) -> impl Iterator<Item = &'a Utf8Path> + use<'a, '_> {
        self.folders_by_ending
            .get(ending)
            .into_iter()
            .flatten()
            .copied()
    }

    pub fn files_in(&self, folder: &Utf8Path) -> impl Iterator<Item = &'a Utf8Path> + use<'a, '_> {
        self.files_by_folder
            .get(folder.as_str())
            .into_iter()
            .flatten()
            .copied()
    }

    /// The candidate that shares the most folders with `from`; of equals, the shallowest.
    pub fn nearest(
        from: &Utf8Path,
        candidates: impl Iterator<Item = &'a Utf8Path>,
    ) -> Option<&'a Utf8Path> {
        candidates.min_by_key(|path| {
            let shared = path.iter().zip(from).take_while(|(a, b)| a == b).count();
            (std::cmp::Reverse(shared), path.iter().count())
        })
    }
}

fn endings(path: &Utf8Path) -> impl Iterator<Item = &str> {
    std::iter::successors(Some(path.as_str()), |rest| Some(rest.split_once('/')?.1))
}
