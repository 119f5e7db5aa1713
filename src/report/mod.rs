//! Draws a journal: on the terminal, and as Markdown, HTML, JSON and SARIF. Decides nothing.

use camino::Utf8Path;

use crate::error::Result;
use crate::journal::{Listener, Summary};
use crate::workspace::Repo;

/// Draws events on standard error. `quiet` leaves only warnings; `verbose` adds each rejection.
pub fn terminal(quiet: bool, verbose: bool) -> Listener {
    Box::new(|_, _| {})
}

/// The session's JSON document.
pub fn json(summary: &Summary) -> serde_json::Value {
    todo!()
}

/// The closing lines for standard output: the outcome, the branch, and where the report is.
pub fn closing(summary: &Summary, report_dir: &Utf8Path) -> String {
    todo!()
}

/// Writes `report.md`, `report.json`, `report.html` and `findings.sarif`.
pub fn write_all(summary: &Summary, repo: &Repo, dir: &Utf8Path) -> Result<()> {
    todo!()
}
