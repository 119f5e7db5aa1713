//! Draws a journal: on the terminal, and as Markdown, HTML, JSON and SARIF. Decides nothing.

mod grouping;
mod html;
mod json;
mod markdown;
mod sarif;
mod terminal;
#[cfg(test)]
mod tests;
pub mod text;
pub mod wording;

use std::fs;

use camino::Utf8Path;

pub use html::html;
pub use json::json;
pub use markdown::{findings_markdown, markdown};
pub use sarif::sarif;
pub use terminal::{closing, terminal, without_progress};

use crate::error::{Context, Result};
use crate::journal::Summary;
use crate::workspace::Repo;

/// The style sheet of every page.
pub const STYLE: &str = include_str!("html/style.css");

/// The final coverage, which a session leaves beside its reports.
pub const LCOV_FILE: &str = "lcov.info";

/// Writes `report.md`, `report.json`, `report.html` and `findings.sarif`.
/// The HTML marks uncovered lines if `dir` already holds `lcov.info`.
pub fn write_all(summary: &Summary, repo: &Repo, dir: &Utf8Path) -> Result<()> {
    fs::create_dir_all(dir).cannot(format!("create {dir}"))?;
    let write = |name: &str, text: String| {
        let path = dir.join(name);
        fs::write(&path, text).cannot(format!("write {path}"))
    };
    write("report.json", format!("{:#}\n", json(summary)))?;
    write("report.md", markdown(summary, usize::MAX))?;
    write("findings.sarif", format!("{:#}\n", sarif(summary)))?;
    write("report.html", html(summary, repo, dir)?)
}
