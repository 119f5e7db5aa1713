//! Each target's source, with the lines that the session covered and those still missed.

use std::collections::BTreeSet;

use camino::Utf8Path;
use serde::Serialize;
use similar::{DiffOp, TextDiff};

use crate::coverage::{self, Coverage, FileCoverage, Origin};
use crate::journal::Summary;
use crate::report::{LCOV_FILE, text, wording};
use crate::workspace::Repo;

const CONTEXT: u32 = 3;
const MOST_ROWS: usize = 3000;
const LONGEST_ROW: usize = 400;

#[derive(Serialize)]
pub struct Listing {
    path: String,
    reason: String,
    change: String,
    rows: Vec<Row>,
}

#[derive(Serialize)]
struct Row {
    number: u32,
    state: &'static str,
    text: String,
}

/// A file that git no longer has is listed without rows: the rest of the report still stands.
pub fn listings(summary: &Summary, repo: &Repo, dir: &Utf8Path) -> Vec<Listing> {
    let coverage = final_coverage(summary, repo, dir).unwrap_or_default();
    let listing = |target: &crate::journal::TargetSummary| {
        let path = &target.path;
        let source = repo
            .read(summary.tip(), path)
            .ok()
            .flatten()
            .unwrap_or_default();
        let gained = newly_covered(summary, repo, path, &source);
        let unknown = FileCoverage::default();
        Listing {
            path: path.to_string(),
            reason: target.reason.clone(),
            change: wording::change(target.before, summary.target_after(target)),
            rows: rows(
                &source,
                &gained,
                coverage.files.get(path).unwrap_or(&unknown),
            ),
        }
    };
    summary.targets.iter().map(listing).collect()
}

fn final_coverage(summary: &Summary, repo: &Repo, dir: &Utf8Path) -> Option<Coverage> {
    let report = Some(dir.join(LCOV_FILE)).filter(|path| path.is_file())?;
    let origin = Origin {
        files: &Vec::from_iter(summary.files.keys().cloned()),
        root: &repo.root,
        package: Utf8Path::new(""),
        not_before: None,
    };
    coverage::read_report(&report, &origin).ok()
}

/// Line numbers in `source`, the file at the tip. A later fix may have moved them.
fn newly_covered(summary: &Summary, repo: &Repo, path: &Utf8Path, source: &str) -> BTreeSet<u32> {
    let mut lines = BTreeSet::new();
    let mut fixed_since = false;
    for step @ (iteration, commit) in summary.commits().rev() {
        if iteration.target == path && !fixed_since {
            lines.extend(&commit.new_lines);
        } else if iteration.target == path
            && let Ok(Some(then)) = repo.read(&commit.sha, path)
        {
            let diff = TextDiff::from_lines(then.as_str(), source);
            lines.extend(
                commit
                    .new_lines
                    .iter()
                    .filter_map(|&line| moved(diff.ops(), line)),
            );
        }
        fixed_since |= wording::is_fix(&step);
    }
    lines
}

fn moved(ops: &[DiffOp], line: u32) -> Option<u32> {
    let index = line.checked_sub(1)? as usize;
    let op = ops.iter().find(|op| op.old_range().contains(&index))?;
    let new_index = op.new_range().nth(index - op.old_range().start)?;
    Some(new_index as u32 + 1)
}

fn rows(source: &str, gained: &BTreeSet<u32>, coverage: &FileCoverage) -> Vec<Row> {
    let partial: BTreeSet<u32> = coverage.branches_where(false).map(|it| it.line).collect();
    let missed = coverage.lines_where(false);
    let notable: BTreeSet<u32> = gained
        .iter()
        .chain(&partial)
        .copied()
        .chain(missed)
        .collect();
    let mut rows: Vec<Row> = Vec::new();
    for (line, number) in source.lines().zip(1_u32..) {
        let mut near = notable.range(number.saturating_sub(CONTEXT)..=number + CONTEXT);
        let state = match coverage.lines.get(&number) {
            _ if near.next().is_none() || rows.len() >= MOST_ROWS => "gap",
            _ if gained.contains(&number) => "gained",
            Some(false) => "missed",
            _ if partial.contains(&number) => "partial",
            _ => "same",
        };
        if state != "gap" || rows.last().is_none_or(|row| row.state != "gap") {
            let text = text::plain(&line[..line.floor_char_boundary(LONGEST_ROW)]);
            rows.push(Row {
                number,
                state,
                text,
            });
        }
    }
    rows
}
