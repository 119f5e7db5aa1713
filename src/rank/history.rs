//! How often each file changed in the latest commits.

use std::collections::HashMap;

use camino::Utf8Path;
use git2::{ObjectType, Oid, Repository, Tree};

use crate::workspace::Repo;

/// The commits that count. Merges and tw-loop's own commits do not.
const WINDOW: usize = 500;
const OWN_TRAILER: &str = "Tw-Loop-Proof:";

#[derive(Debug, Default, PartialEq, Eq)]
pub struct History {
    commits: u32,
    /// By today's path.
    changes: HashMap<String, u32>,
    /// Today's path for each earlier one.
    renamed: HashMap<String, String>,
}

/// A file that a commit changed, with its content's id before and after.
struct Delta {
    path: String,
    old: Option<String>,
    new: Option<String>,
}

impl History {
    /// The error says why there is none, and what to do.
    pub fn read(repo: &Repo, commit: &str) -> Result<Self, String> {
        if repo.is_shallow() {
            return Err(
                "this is a shallow clone; run `git fetch --unshallow` to rank by it".to_owned(),
            );
        }
        // libgit2 cannot read reftables, SHA-256 ids or the missing trees of a partial clone.
        Self::from_library(repo, commit).or_else(|_| Self::from_program(repo, commit))
    }

    /// `(commits that changed the file, commits looked at)`.
    pub fn churn(&self, path: &Utf8Path) -> (u32, u32) {
        (
            self.changes.get(path.as_str()).copied().unwrap_or_default(),
            self.commits,
        )
    }

    pub(super) fn from_library(repo: &Repo, commit: &str) -> Result<Self, git2::Error> {
        let git = Repository::open(&repo.git_dir)?;
        let mut history = Self::default();
        // libgit2's own walk loads all of history before it yields a commit.
        let newest = git.revparse_single(commit)?.peel_to_commit()?;
        let mut queue =
            std::collections::BinaryHeap::from([(newest.time().seconds(), newest.id())]);
        let mut seen = std::collections::HashSet::new();
        while let Some((_, id)) = queue.pop().filter(|_| (history.commits as usize) < WINDOW) {
            let commit = git.find_commit(id)?;
            for parent in commit.parent_ids().filter(|&parent| seen.insert(parent)) {
                queue.push((git.find_commit(parent)?.time().seconds(), parent));
            }
            let message = String::from_utf8_lossy(commit.message_bytes());
            if commit.parent_count() > 1
                || message.lines().any(|line| line.starts_with(OWN_TRAILER))
            {
                continue;
            }
            let before = commit.parents().next().map(|parent| parent.tree_id());
            history.count(&deltas(&git, before, commit.tree_id())?);
        }
        Ok(history)
    }

    pub(super) fn from_program(repo: &Repo, commit: &str) -> Result<Self, String> {
        let (limit, own) = (
            format!("--max-count={WINDOW}"),
            format!("--grep=^{OWN_TRAILER}"),
        );
        let options = "log --no-merges --no-renames --no-show-signature --root --raw --no-abbrev -z --format=%x01 --invert-grep";
        let args: Vec<_> = options
            .split(' ')
            .chain([&*own, &*limit, commit, "--"])
            .collect();
        let log = repo.git_output(&args).map_err(|error| error.message)?;
        let mut history = Self::default();
        for commit in log.split('\u{1}').skip(1) {
            let fields: Vec<_> = commit
                .trim_start_matches(['\0', '\n'])
                .split('\0')
                .collect();
            let deltas = fields.chunks_exact(2).map(|pair| {
                let id = |column| {
                    pair[0]
                        .split(' ')
                        .nth(column)
                        .filter(|id| id.contains(|c| c != '0'))
                        .map(str::to_owned)
                };
                Delta {
                    path: pair[1].to_owned(),
                    old: id(2),
                    new: id(3),
                }
            });
            history.count(&deltas.collect::<Vec<_>>());
        }
        Ok(history)
    }

    /// Adds the next older commit. A file that moved unchanged keeps its history.
    fn count(&mut self, deltas: &[Delta]) {
        self.commits += 1;
        let deleted = deltas.iter().filter(|delta| delta.new.is_none());
        let mut deleted: HashMap<_, _> = deleted.map(|delta| (&delta.old, &delta.path)).collect();
        for delta in deltas.iter().filter(|delta| delta.new.is_some()) {
            let today = self.renamed.get(&delta.path).unwrap_or(&delta.path).clone();
            match delta
                .old
                .is_none()
                .then(|| deleted.remove(&delta.new))
                .flatten()
            {
                Some(earlier) => self.renamed.extend([(earlier.clone(), today)]),
                None => *self.changes.entry(today).or_default() += 1,
            }
        }
    }
}

/// Compares two trees. Unlike libgit2's diff, it never opens a folder that is the same in both.
fn deltas(git: &Repository, old: Option<Oid>, new: Oid) -> Result<Vec<Delta>, git2::Error> {
    let mut deltas = Vec::new();
    let mut pending = vec![(String::new(), old, Some(new))];
    while let Some((folder, old, new)) = pending.pop() {
        let open = |id: Option<Oid>| id.map(|id| git.find_tree(id)).transpose();
        let (old, new) = (open(old)?, open(new)?);
        let entries = |tree| Option::iter(tree).flat_map(Tree::iter);
        let (old, new) = (entries(&old), entries(&new));
        for pair in itertools::merge_join_by(old, new, |old, new| old.cmp(new)) {
            let (old, new) = pair.left_and_right();
            let ids = (
                old.as_ref().map(|entry| entry.id()),
                new.as_ref().map(|entry| entry.id()),
            );
            let Some(entry) = new.or(old).filter(|_| ids.0 != ids.1) else {
                continue;
            };
            let path = format!("{folder}{}", String::from_utf8_lossy(entry.name_bytes()));
            match entry.kind() {
                Some(ObjectType::Tree) => pending.push((path + "/", ids.0, ids.1)),
                _ => deltas.push(Delta {
                    path,
                    old: ids.0.map(|id| id.to_string()),
                    new: ids.1.map(|id| id.to_string()),
                }),
            }
        }
    }
    Ok(deltas)
}
