//! What a run covered, and the reports that say so. Never runs anything.

mod formats;
mod model;
mod paths;
mod report;
pub mod stream;
#[cfg(test)]
mod tests;
pub mod xml;

use std::time::SystemTime;

use camino::Utf8Path;

pub use formats::lcov::to_lcov;
pub use model::{Branch, Coverage, FileCoverage};

use crate::error::{Context, Error, Result};
use crate::journal::RepoPath;
use report::Report;
use stream::Fault;

/// What is needed to tell which repository file a report's path means.
pub struct Origin<'a> {
    /// The repository's files.
    pub files: &'a [RepoPath],
    /// The absolute root of the tree that was measured, where that happened on this machine.
    pub root: &'a Utf8Path,
    /// The package that the report belongs to; its relative paths are tried from here first.
    pub package: &'a Utf8Path,
    /// A report last written before this is stale.
    pub not_before: Option<SystemTime>,
}

const FORMATS: &str =
    "LCOV, Cobertura, JaCoCo, Clover, Istanbul JSON, coverage.py JSON and Go profiles";

/// Reads a report of any known format, which is told by its content.
pub fn read_report(report: &Utf8Path, origin: &Origin) -> Result<Coverage> {
    let parsed = parse(report, origin)?;
    if parsed.is_empty() {
        return Err(refusal(report, Fault::Empty));
    }
    paths::resolve(parsed, report, origin).map_err(|unmatched| unmatched.into_error(report))
}

/// As `read_report`, for a run of a few tests, which may well have loaded no source file.
pub fn read_partial_report(report: &Utf8Path, origin: &Origin) -> Result<Coverage> {
    Ok(paths::resolve(parse(report, origin)?, report, origin).unwrap_or_default())
}

fn parse(path: &Utf8Path, origin: &Origin) -> Result<Report> {
    let written = path
        .metadata()
        .and_then(|metadata| metadata.modified())
        .cannot(format_args!("read the coverage report {path}"))
        .map_err(|error| error.hint("give the report's path with --coverage-report"))?;
    if origin
        .not_before
        .is_some_and(|start| is_stale(written, start))
    {
        return Err(Error::unmeasurable(format!(
            "the coverage report {path} is stale: this run did not write it"
        ))
        .hint("make the command write a report, and give its path with --coverage-report"));
    }
    let mut report = Report::new(origin.files);
    stream::open(path)
        .and_then(|input| formats::read(input, &mut report))
        .map_err(|fault| refusal(path, fault))?;
    Ok(report)
}

/// File times come from a coarser clock than `SystemTime::now`, and some disks keep whole seconds.
fn is_stale(written: SystemTime, start: SystemTime) -> bool {
    let whole_seconds = written
        .duration_since(SystemTime::UNIX_EPOCH)
        .is_ok_and(|time| time.subsec_nanos() == 0);
    let slack_ms = if whole_seconds { 2000 } else { 20 };
    start
        .duration_since(written)
        .is_ok_and(|age| age.as_millis() > slack_ms)
}

fn refusal(path: &Utf8Path, fault: Fault) -> Error {
    let hint = match fault {
        Fault::Empty => "check that the tests ran, and that the tool measured the source".into(),
        Fault::Unknown(_) => format!("tw-loop reads {FORMATS}"),
        Fault::TooLarge(_) => "leave dependencies and generated code out of the report".into(),
        Fault::CutOff | Fault::Malformed(_) | Fault::Unreadable(_) => {
            "write the report again, and let the tool finish".into()
        }
    };
    Error::unmeasurable(format!("the coverage report {path} {fault}")).hint(hint)
}
