//! Applies the bot's memory, and what was dropped, to a session: which files and functions to leave alone, and why.

use std::collections::{BTreeMap, BTreeSet};

use camino::Utf8Path;

use super::memory::{self, Memory, Why};
use super::unwanted::Unwanted;
use crate::coverage::FileCoverage;
use crate::error::Result;
use crate::journal::{RepoPath, Start};
use crate::languages;
use crate::source::Module;
use crate::workspace::Repo;

#[derive(Debug, Default)]
pub struct Recalled {
    files: BTreeMap<RepoPath, String>,
    functions: BTreeMap<RepoPath, BTreeSet<String>>,
    pub unwanted: Unwanted,
}

impl Recalled {
    /// What still holds at the session's base.
    pub fn load(repo: &Repo, start: &Start) -> Result<Self> {
        let mut recalled = Self::default();
        let mut memory = match Memory::locate(repo)? {
            Some((_, commit)) => Memory::read(repo, &commit)?,
            None => Memory::default(),
        };
        memory.dropped.extend(Unwanted::at_this_desk(repo)?);
        memory.expire(repo, &start.base)?;
        for (path, function) in memory.dropped.unfixed() {
            let functions = recalled.functions.entry(path.clone()).or_default();
            functions.insert(function.clone());
        }
        recalled.unwanted = memory.dropped;
        for note in memory.notes {
            let reason = match note.why {
                Why::Exhausted { effort } | Why::Deferred { effort, .. }
                    if effort != memory::effort(start) =>
                {
                    continue;
                }
                Why::Exhausted { .. } => "exhausted earlier, and unchanged since".to_owned(),
                Why::Deferred { reason, .. } => format!("deferred earlier: {reason}"),
                Why::Asked { finding } => {
                    let functions = recalled.functions.entry(note.path.clone()).or_default();
                    functions.extend(finding.functions().cloned());
                    "it has an open finding".to_owned()
                }
                Why::Declined { pull } => format!("declined in pull request {pull}"),
            };
            match note.function {
                Some(function) => {
                    _ = recalled
                        .functions
                        .entry(note.path)
                        .or_default()
                        .insert(function)
                }
                None => _ = recalled.files.insert(note.path, reason),
            }
        }
        // Until the bot learns what became of them, more tests of these would repeat or collide.
        for pull in memory.pulls.into_values() {
            let reason = format!("its tests are in pull request {}", pull.number);
            recalled.files.extend(
                pull.iterations
                    .into_iter()
                    .map(|it| (it.target, reason.clone())),
            );
        }
        Ok(recalled)
    }

    /// By qualified name.
    pub fn functions(&self, path: &Utf8Path) -> impl Iterator<Item = String> {
        self.functions.get(path).into_iter().flatten().cloned()
    }

    /// Why the file at `path`, whose text `read` gives, is no target tonight. A hunt, which
    /// takes tested code too, gives no `coverage`.
    pub fn obstacle(
        &self,
        path: &Utf8Path,
        coverage: Option<&FileCoverage>,
        read: impl FnOnce() -> Option<String>,
    ) -> Option<String> {
        if let Some(reason) = self.files.get(path) {
            return Some(reason.clone());
        }
        let (settled, coverage) = self.functions.get(path).zip(coverage)?;
        let module = Module::parse(languages::of(path)?.source, path, read()?).ok()?;
        let branches = coverage.branches_where(false).map(|branch| branch.line);
        let missed = coverage.lines_where(false).chain(branches);
        let mut owners = missed
            .filter_map(|line| module.function_at(line))
            .peekable();
        (owners.peek().is_some() && owners.all(|function| settled.contains(&function.qualified)))
            .then(|| {
                "all that is untested was deferred, asked about, declined or dropped earlier"
                    .to_owned()
            })
    }
}
