//! Which files and functions a session may take: named paths, a shard, or recently changed lines.

use std::collections::{BTreeMap, BTreeSet};
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use similar::{DiffOp, TextDiff};

use crate::coverage::Coverage;
use crate::error::{Error, Result};
use crate::journal::{Ranking, RepoPath};
use crate::source::Module;
use crate::workspace::{ChangeKind, Repo};

#[derive(Debug, Clone, Default)]
pub struct Scope {
    /// Files and folders; empty means all.
    pub paths: Vec<RepoPath>,
    pub shard: Option<Shard>,
    /// With `--since`, the text that each changed file had then.
    earlier: Option<BTreeMap<RepoPath, String>>,
}

/// Part `index` of `count`, from 1.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Shard {
    index: usize,
    count: usize,
}

impl FromStr for Shard {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let numbers = text
            .split_once('/')
            .and_then(|(index, count)| Some((index.parse().ok()?, count.parse().ok()?)));
        match numbers {
            Some((index, count)) if (1..=count).contains(&index) => Ok(Self { index, count }),
            _ => Err("write I/N with I from 1 to N, such as 2/4".into()),
        }
    }
}

impl std::fmt::Display for Shard {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}/{}", self.index, self.count)
    }
}

impl Shard {
    /// This shard and its siblings.
    pub fn all(self) -> impl Iterator<Item = Self> {
        (1..=self.count).map(move |index| Self { index, ..self })
    }

    /// Such as "2-of-4".
    pub fn label(self) -> String {
        format!("{}-of-{}", self.index, self.count)
    }
}

impl Scope {
    pub fn new(
        repo: &Repo,
        commit: &str,
        paths: Vec<RepoPath>,
        shard: Option<Shard>,
        since: Option<&str>,
    ) -> Result<Self> {
        let earlier = since
            .map(|since| texts_before(repo, commit, since))
            .transpose()?;
        Ok(Self {
            paths,
            shard,
            earlier,
        })
    }

    /// The lines of one file that differ from `other`.
    pub fn against(path: &RepoPath, other: String) -> Self {
        Self {
            earlier: Some([(path.clone(), other)].into()),
            ..Self::default()
        }
    }

    pub fn is_everything(&self) -> bool {
        self.paths.is_empty() && self.earlier.is_none()
    }

    /// Whether a file is among the paths, and has changed if that is asked.
    pub fn holds(&self, path: &RepoPath) -> bool {
        let is_named = self.paths.is_empty() || self.paths.iter().any(|it| path.starts_with(it));
        is_named && (self.earlier.as_ref()).is_none_or(|it| it.contains_key(path))
    }

    /// Moves the targets that are out of scope to the skipped.
    pub fn narrow(&self, ranking: &mut Ranking, coverage: &Coverage) {
        let skip = |ranking: &mut Ranking, reason: &str, keep: &dyn Fn(&RepoPath) -> bool| {
            ranking.skip(|path| (!keep(path)).then(|| reason.into()));
        };
        if let Some(earlier) = &self.earlier {
            skip(ranking, "unchanged since --since", &|path| {
                earlier.contains_key(path)
            });
        }
        if let Some(Shard { index, count }) = self.shard {
            // Dealt by name, with the fully covered among them: noise in one machine's coverage
            // may reorder or drop targets, and must not make two shards take the same file.
            let covered = coverage
                .files
                .iter()
                .filter(|(_, file)| !file.lines.is_empty() && file.totals().percent() >= 100.0);
            let deck: BTreeSet<RepoPath> = ranking
                .targets
                .iter()
                .map(|target| &target.path)
                .chain(covered.map(|(path, _)| path))
                .cloned()
                .collect();
            let hand: BTreeSet<&RepoPath> = deck.iter().skip(index - 1).step_by(count).collect();
            skip(ranking, "in another shard", &|path| hand.contains(path));
        }
    }

    /// The qualified names of the functions in which no line has changed.
    pub fn untouched_functions(&self, module: &Module) -> BTreeSet<String> {
        let Some(old) = self
            .earlier
            .as_ref()
            .and_then(|earlier| earlier.get(&module.path))
        else {
            return BTreeSet::new();
        };
        let diff = TextDiff::from_lines(old, &module.text);
        let changes = diff
            .ops()
            .iter()
            .filter(|op| !matches!(op, DiffOp::Equal { .. }));
        // A deletion has no line of its own, and touches the one above.
        let changed: Vec<usize> = changes
            .map(DiffOp::new_range)
            .flat_map(|lines| lines.end.min(lines.start + 1)..=lines.end)
            .collect();
        let untouched = module.functions.iter().filter(|function| {
            !changed
                .iter()
                .any(|line| function.lines.contains(&(*line as u32)))
        });
        untouched
            .map(|function| function.qualified.clone())
            .collect()
    }
}

fn texts_before(repo: &Repo, commit: &str, since: &str) -> Result<BTreeMap<RepoPath, String>> {
    let fork = repo
        .git_output(&["merge-base", &repo.resolve(since)?, commit])
        .map_err(|_| {
            Error::usage(format!("{since} shares no history with HEAD"))
                .hint("in a shallow clone, run `git fetch --unshallow`")
        })?;
    let mut texts = BTreeMap::new();
    for change in repo.changes(&fork, commit)? {
        let old_path = match &change.kind {
            ChangeKind::Deleted => continue,
            ChangeKind::Renamed { from } => from,
            _ => &change.path,
        };
        if crate::languages::of(&change.path).is_some() {
            let text = repo.read(&fork, old_path)?.unwrap_or_default();
            texts.insert(change.path, text);
        }
    }
    Ok(texts)
}
