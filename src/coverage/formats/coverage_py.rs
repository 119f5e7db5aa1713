//! One file of coverage.py's JSON report, made to add up to the tool's own summary.

use std::collections::HashSet;

use serde::Deserialize;

use crate::coverage::report::Section;

/// The most branches of a file that the summary may count without listing them.
const MAX_UNLISTED: usize = 100_000;

#[derive(Deserialize)]
pub struct Meta {
    #[serde(default)]
    pub branch_coverage: bool,
}

#[derive(Deserialize)]
pub struct File {
    executed_lines: Vec<u32>,
    missing_lines: Vec<u32>,
    #[serde(default)]
    excluded_lines: HashSet<u32>,
    /// From a line to another; a negative one is the exit from the function that starts there.
    #[serde(default)]
    executed_branches: Vec<(u32, i64)>,
    #[serde(default)]
    missing_branches: Vec<(u32, i64)>,
    #[serde(default)]
    summary: Summary,
}

#[derive(Default, Deserialize)]
struct Summary {
    covered_lines: Option<usize>,
    covered_branches: Option<usize>,
    missing_branches: Option<usize>,
}

impl File {
    pub fn into_section(mut self) -> Section {
        let mut section = Section::default();
        let counts =
            |line: i64| !u32::try_from(line).is_ok_and(|n| self.excluded_lines.contains(&n));

        // Older versions list docstrings as executed, and do not count them. Like the file's
        // first lines they run on import, so dropping those gives the tool's total in every run.
        self.executed_lines
            .retain(|&line| line > 0 && counts(line.into()));
        let listed = self.executed_lines.len();
        let surplus = listed.saturating_sub(self.summary.covered_lines.unwrap_or(listed));
        for &line in &self.executed_lines[surplus..] {
            section.line(line, true);
        }
        for &line in &self.missing_lines {
            section.line(line, false);
        }

        self.executed_branches.retain(|&(_, to)| counts(to));
        for (listed, counted, taken) in [
            (self.executed_branches, self.summary.covered_branches, true),
            (self.missing_branches, self.summary.missing_branches, false),
        ] {
            let counted = counted.unwrap_or(listed.len());
            for (from, to) in listed.iter().take(counted) {
                section.branch(*from, to.to_string(), taken);
            }
            // `# pragma: no branch` counts as taken without being listed, and in old versions
            // no branch is listed at all. These belong to no line.
            for index in 0..counted.saturating_sub(listed.len()).min(MAX_UNLISTED) {
                let state = if taken { "taken" } else { "missed" };
                section.branch(0, format!("{state} {index}"), taken);
            }
        }
        section
    }
}
