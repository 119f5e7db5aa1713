//! Coverage from a report that the user made, with nothing run.

use std::time::Duration;

use camino::Utf8Path;
use rayon::prelude::*;

use crate::coverage::{Coverage, FileCoverage, Origin, read_report};
use crate::error::Result;
use crate::journal::Journal;
use crate::languages;
use crate::source::Module;
use crate::workspace::{Repo, text};

/// Files that are written in one go may differ in time by this much.
const SAME_MOMENT: Duration = Duration::from_secs(5);

/// The report's source files, without tests.
pub fn read_ready_report(
    repo: &Repo,
    commit: &str,
    report: &Utf8Path,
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
    coverage.files.retain(|path, _| {
        languages::of(path).is_none_or(|language| !(language.tests.is_test_path)(path))
    });
    coverage
        .files
        .par_iter_mut()
        .for_each(|(path, file)| drop_inline_tests(&repo.root, path, file));

    let modified = |path: &Utf8Path| path.metadata().and_then(|file| file.modified()).ok();
    let written = modified(report).map(|time| time + SAME_MOMENT);
    if let Some(newer) = coverage
        .files
        .keys()
        .find(|path| written.is_some() && modified(&repo.root.join(path)) > written)
    {
        journal.warn(format!(
            "the report may be stale: {newer} changed after it was written"
        ))?;
    }
    Ok(coverage)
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
