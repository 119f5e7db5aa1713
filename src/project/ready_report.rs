//! Coverage from a report that the user made, with nothing run.

use std::collections::BTreeSet;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use camino::Utf8Path;
use rayon::prelude::*;

use crate::coverage::{Coverage, FileCoverage, Origin, read_report};
use crate::error::{Error, Result};
use crate::journal::{Journal, RepoPath};
use crate::languages::{self, Foreign};
use crate::source::Module;
use crate::workspace::{Repo, text};

/// Files that are written in one go may differ in time by this much.
const SAME_MOMENT: Duration = Duration::from_secs(5);

/// The report's source files, without tests, and without others' code that `scope` does not ask for.
pub fn read_ready_report(
    repo: &Repo,
    commit: &str,
    report: &Utf8Path,
    scope: &[RepoPath],
    journal: &Journal,
) -> Result<Coverage> {
    let files = repo.files(commit)?;
    let real = report.canonicalize_utf8().unwrap_or_else(|_| report.into());
    // A report's relative paths start from its package, which is where it lies or where the user stands.
    let beside = real
        .parent()
        .and_then(|dir| dir.strip_prefix(&repo.root).ok());
    let holds_files = |dir: &&Utf8Path| {
        files
            .iter()
            .any(|file| file.starts_with(dir) && languages::of(file).is_some())
    };
    let package = beside
        .and_then(|dir| dir.ancestors().find(holds_files))
        .filter(|dir| *dir != "")
        .unwrap_or(&repo.prefix);
    let mut coverage = read_report(
        report,
        &Origin {
            files: &files,
            root: &repo.root,
            package,
            not_before: None,
        },
    )?;
    drop_tests(&repo.root, &mut coverage);
    let foreign = Foreign::among(&files, &repo.root, &repo.root);
    (coverage.files).retain(|path, _| foreign.reason(path, scope).is_none());
    if coverage.files.is_empty() {
        return Err(Error::unmeasurable(format!(
            "the coverage report {report} holds only tests, or other people's code"
        ))
        .hint("have the tool measure the source too"));
    }

    let modified = |path: &Utf8Path| path.metadata().and_then(|file| file.modified()).ok();
    let written = modified(report).map(|time| time + SAME_MOMENT);
    let is_newer =
        |path: &&RepoPath| written.is_some() && modified(&repo.root.join(path)) > written;
    let newer: Vec<_> = coverage.files.keys().filter(is_newer).collect();
    // A checkout also makes files newer, so the proof is an edit, or lines that a file no longer has.
    let edited = match written.filter(|_| !newer.is_empty()) {
        Some(written) => edited_since(repo, commit, written)?,
        None => BTreeSet::new(),
    };
    let has_shrunk = |path: &&&RepoPath| {
        let last = coverage.files[**path].lines.keys().next_back();
        let text = text::read(&repo.root.join(path));
        text.is_ok_and(|text| last.is_some_and(|last| *last as usize > text.lines().count() + 1))
    };
    if let Some(path) = newer
        .iter()
        .find(|path| edited.contains(**path) || has_shrunk(path))
    {
        return Err(Error::unmeasurable(format!(
            "the coverage report {report} is stale: {path} has changed since it was written"
        ))
        .hint("write the report again, or leave out --coverage-report to have the suite run"));
    }
    if let Some(path) = newer.first() {
        journal.warn(format!(
            "the report may be stale: {path} changed after it was written"
        ))?;
    }
    Ok(coverage)
}

/// The files that are uncommitted, or that a commit later than `time` changed.
fn edited_since(repo: &Repo, commit: &str, time: SystemTime) -> Result<BTreeSet<RepoPath>> {
    let seconds = time
        .duration_since(UNIX_EPOCH)
        .unwrap_or_default()
        .as_secs();
    let since = format!("--max-age={seconds}");
    // The first commit of a shallow clone seems to add every file.
    let log = [
        "log",
        "-z",
        "--name-only",
        "--format=",
        "--min-parents=1",
        &since,
        commit,
        "--",
    ];
    let names = repo.git_output(&log)?;
    let committed = names.split('\0').map(RepoPath::from);
    Ok(committed.chain(repo.uncommitted()?).collect())
}

/// Other tools' reports count test files and inline tests as code.
pub fn drop_tests(root: &Utf8Path, coverage: &mut Coverage) {
    coverage.files.retain(|path, _| {
        languages::of(path).is_none_or(|language| !(language.tests.is_test_path)(path))
    });
    coverage
        .files
        .par_iter_mut()
        .for_each(|(path, file)| drop_inline_tests(root, path, file));
}

fn drop_inline_tests(root: &Utf8Path, path: &Utf8Path, file: &mut FileCoverage) {
    let Some(language) =
        languages::of(path).filter(|language| language.source.has_inline_tests(path))
    else {
        return;
    };
    let Ok(module) =
        text::read(&root.join(path)).and_then(|text| Module::parse(language.source, path, text))
    else {
        return;
    };
    let is_source = |line: u32| {
        !module
            .inline_tests
            .iter()
            .any(|lines| lines.contains(&line))
    };
    file.lines.retain(|line, _| is_source(*line));
    file.branches
        .iter_mut()
        .for_each(|branches| branches.retain(|branch, _| is_source(branch.line)));
}
