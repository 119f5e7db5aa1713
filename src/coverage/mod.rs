//! What a run covered, and the reports that say so. Never runs anything.

mod model;

use std::time::SystemTime;

use camino::Utf8Path;

pub use model::{Branch, Coverage, FileCoverage};

use crate::error::Result;
use crate::journal::RepoPath;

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

/// Reads a report of any known format, which is told by its content.
pub fn read_report(report: &Utf8Path, origin: &Origin) -> Result<Coverage> {
    todo!()
}

/// The text of an LCOV report.
pub fn to_lcov(coverage: &Coverage) -> String {
    todo!()
}
