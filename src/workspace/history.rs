//! When some words were written, and what has changed since.

use std::ops::RangeInclusive;

use camino::Utf8Path;
use itertools::Itertools;

use super::{ChangeKind, Repo};
use crate::error::Result;
use crate::journal::{PROOF_TRAILER, RepoPath};

/// A file at a commit.
pub struct Version {
    pub commit: String,
    pub path: RepoPath,
}

/// A commit that people made, and the files that it changed.
pub struct Revision {
    pub commit: String,
    pub paths: Vec<RepoPath>,
}

impl Repo {
    /// Where `words` first stood, through moves and changes of layout. `None` if the history does
    /// not go back that far.
    pub fn origin_of(&self, words: &str, mut place: Version) -> Result<Option<Version>> {
        let words = essence(words);
        let holds = |commit: &str, path: &Utf8Path| {
            let text = self.read(commit, path).ok().flatten();
            text.is_some_and(|text| essence(&text).contains(&words))
        };
        loop {
            let path = format!(":(literal){}", place.path);
            let log = self.git_output(&["log", "--format=%H %P", &place.commit, "--", &path])?;
            let mut oldest_first = log
                .lines()
                .rev()
                .map(|row| row.split_whitespace().collect_vec());
            let Some(first) = oldest_first.find(|row| holds(row[0], &place.path)) else {
                return Ok(None);
            };
            place.commit = first[0].to_owned();
            let Some(parent) = first.get(1) else {
                return Ok(Some(place).filter(|_| !self.is_shallow()));
            };
            let changes = self.changes(parent, &place.commit)?.into_iter();
            let mut earlier_paths = changes.filter_map(|change| match change.kind {
                ChangeKind::Added => None,
                ChangeKind::Renamed { from } => Some(from),
                ChangeKind::Modified | ChangeKind::Deleted => Some(change.path),
            });
            let Some(path) = earlier_paths.find(|path| holds(parent, path)) else {
                return Ok(Some(place));
            };
            let commit = parent.to_string();
            place = Version { commit, path };
        }
    }

    /// Whether only tw-loop's commits made these lines of a file.
    pub fn are_own_lines(
        &self,
        commit: &str,
        path: &Utf8Path,
        lines: &RangeInclusive<u32>,
    ) -> Result<bool> {
        let range = format!("-L{},{}", lines.start(), lines.end());
        let blame = [
            "blame",
            "--root",
            "-lsw",
            &range,
            commit,
            "--",
            path.as_str(),
        ];
        let blame = self.git_output(&blame)?;
        // A diff may take a closing bracket for that of a neighbour.
        let origins = blame.lines().filter_map(|line| {
            let (origin, text) = line.split_once(' ')?;
            let (_number, code) = text.split_once(')')?;
            code.contains(char::is_alphanumeric).then_some(origin)
        });
        let others = format!("--grep=^{PROOF_TRAILER}");
        let log = ["log", "--no-walk", "--format=%H", "--invert-grep", &others];
        let log = log.into_iter().chain(origins.unique()).chain(["--"]);
        Ok(self.git_output(&log.collect_vec())?.trim().is_empty())
    }

    /// The commits after `from` and up to `to`, newest first, but for tw-loop's own.
    pub fn revisions(&self, from: &str, to: &str) -> Result<Vec<Revision>> {
        let (range, ours) = (format!("{from}..{to}"), format!("--grep=^{PROOF_TRAILER}"));
        let names = [
            "--format=%x01%H",
            "-z",
            "--cc",
            "--name-only",
            "--no-renames",
        ];
        let args = [
            &["log", "--invert-grep", &ours, &range],
            &names[..],
            &["--"],
        ]
        .concat();
        let revision = |record: &str| {
            let mut fields = record.split(['\0', '\n']).filter(|it| !it.is_empty());
            Some(Revision {
                commit: fields.next()?.to_owned(),
                paths: fields.map(RepoPath::from).collect(),
            })
        };
        let log = self.git_output(&args)?;
        Ok(log.split('\u{1}').filter_map(revision).collect())
    }
}

/// Text without what a formatter or a comment's markers would change.
fn essence(text: &str) -> String {
    text.replace(|c: char| c.is_whitespace() || "*/#!,'\"`".contains(c), "")
}
