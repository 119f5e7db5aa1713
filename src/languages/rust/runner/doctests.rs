//! Doctests. They are slow and measure no coverage, so they run again only when the source changes.

use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};

use parking_lot::Mutex;

use super::cargo::Cargo;
use super::layout;
use super::libtest::{self, Ending};
use crate::error::Result;
use crate::journal::{RepoPath, TestId};
use crate::runner::toolchain::{self, Deadline, locate};
use crate::runner::{Problem, Run, Status, TestResult};
use crate::workspace::{Exit, Worktree};

/// The first part of a doctest's name; the second is the documented item.
pub const MARK: &str = crate::runner::DOC_EXAMPLE;

/// The last results, with a digest of the source that gave them.
#[derive(Default)]
pub struct Memory(Mutex<Option<(u64, Vec<TestResult>)>>);

impl Memory {
    /// Adds the results of every doctest to `run`. `sources` are the files of the libraries.
    pub fn recall_or_run(
        &self,
        cargo: &Cargo,
        tree: &Worktree,
        sources: &[RepoPath],
        deadline: Deadline,
        run: &mut Run,
    ) -> Result<()> {
        let digest = digest(tree, sources)?;
        let mut last = self.0.lock();
        if let Some((_, results)) = last.as_ref().filter(|(old, _)| *old == digest) {
            run.results.extend(results.iter().cloned());
            return Ok(());
        }
        let results = self::run(cargo, tree, &cargo.suite, deadline, run)?;
        *last = run.problems.is_empty().then(|| (digest, results.clone()));
        run.results.extend(results);
        Ok(())
    }
}

fn digest(tree: &Worktree, sources: &[RepoPath]) -> Result<u64> {
    let mut hasher = DefaultHasher::new();
    for path in sources {
        let text = tree.read(path)?.unwrap_or_default();
        let tests = layout::inline_tests(path, &text);
        for (number, line) in (1..).zip(text.lines()) {
            if !line.is_empty() && !tests.iter().any(|lines| lines.contains(&number)) {
                line.hash(&mut hasher);
            }
        }
    }
    Ok(hasher.finish())
}

/// Runs the doctests that `args` choose. Problems and output go to `run`.
pub fn run(
    cargo: &Cargo,
    tree: &Worktree,
    args: &[String],
    deadline: Deadline,
    run: &mut Run,
) -> Result<Vec<TestResult>> {
    let records = toolchain::fresh_folder(tree.scratch().join("cargo-doctests"))?;
    let command = cargo.test(tree, &records).args(["--doc", "--no-fail-fast"]);
    let command = command.args(args).arg("--").args(&cargo.arguments.filters);
    let output = command.timeout(deadline.left()).run()?;
    run.output += &output.excerpt();
    run.problems
        .extend((output.exit == Exit::TimedOut).then_some(Problem::TimedOut));

    let log = libtest::read(&output.stdout);
    let mut counts = HashMap::<TestId, u32>::new();
    let mut results = vec![];
    for (name, ending) in &log.tests {
        // As in `src/lib.rs - add (line 5)`. The line is no part of the id, since patches move it.
        let Some((file, rest)) = name.split_once(" - ") else {
            continue;
        };
        let item = rest.split("(line ").next().unwrap_or_default().trim();
        let (Some(file), Some(ending)) = (locate(tree, &cargo.root, file), ending) else {
            continue;
        };
        let said = log.failures.get(name).copied().unwrap_or_default();
        let status = match ending {
            Ending::Passed => Status::Passed,
            Ending::Ignored => Status::Skipped,
            Ending::Failed if said.contains("\nassertion") => Status::Failed,
            Ending::Failed => Status::Errored,
        };
        let name = [MARK, item].into_iter().filter(|part| !part.is_empty());
        let id = TestId {
            file,
            name: name.map(str::to_owned).collect(),
        };
        let count = counts.entry(id.clone()).or_default();
        *count += 1;
        let message = said
            .find("\nassertion")
            .map_or(said, |at| &said[at + 1..])
            .to_owned();
        results.push(TestResult {
            id,
            case: Some(count.to_string()),
            status,
            message,
        });
    }
    Ok(results)
}
