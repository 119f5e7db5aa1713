//! The last run of the whole suite, which replaces the running sum with measured coverage.

use std::collections::BTreeSet;

use itertools::Itertools;

use super::Session;
use crate::coverage::Coverage;
use crate::error::Result;
use crate::gate::first_breaking;
use crate::journal::{Event, TestId};
use crate::settings::SuitePolicy;
use crate::workspace::interrupt;

impl Session {
    pub(super) fn finish(&mut self) -> Result<()> {
        interrupt::check()?;
        let waited = self.settings().suite == SuitePolicy::Affected;
        if !self.measured {
            let (mut coverage, failing) = self.gate().remeasure()?;
            if waited && !failing.is_empty() {
                self.withdraw_from_first_breaking(&failing)?;
                coverage = self.gate().remeasure()?.0;
            } else if !failing.is_empty() {
                self.journal.warn(format!(
                    "these tests passed for each commit, and failed in the last run: {}",
                    failing.iter().join(", ")
                ))?;
            }
            self.adopt(coverage)?;
        }
        self.place_branch()
    }

    fn adopt(&mut self, coverage: Coverage) -> Result<()> {
        let lost_lines = |(path, now): &(&camino::Utf8PathBuf, &crate::coverage::FileCoverage)| {
            self.baseline.coverage.files.get(*path).is_some_and(|was| {
                was.lines_where(true)
                    .any(|line| now.lines.get(&line) == Some(&false))
            })
        };
        let noisy = coverage
            .files
            .iter()
            .filter(lost_lines)
            .map(|(path, _)| path)
            .join(", ");
        if !noisy.is_empty() && self.settings().suite == SuitePolicy::Full {
            self.journal.warn(format!(
                "coverage of these files varies from run to run: {noisy}"
            ))?;
        }
        self.baseline.coverage.files.extend(coverage.files);
        self.journal.record(Event::Measured {
            files: self.baseline.coverage.totals_by_file(),
        })
    }

    /// Bisects for the first commit at which any of `failing` fails, and takes back it and those after it.
    fn withdraw_from_first_breaking(&mut self, failing: &BTreeSet<TestId>) -> Result<()> {
        let mut commits = vec![self.base.clone()];
        self.journal.read(|summary| {
            commits.extend(summary.commits().map(|(_, commit)| commit.sha.clone()))
        });
        let good = first_breaking(commits.len() - 1, |added| {
            self.project.tree.checkout(&commits[added.end])?;
            self.gate().fails_any(failing).map(|fails| !fails)
        })?;
        let bad = (good + 1).min(commits.len() - 1);
        self.project.tree.checkout(&commits[good])?;
        let reason = format!(
            "from commit {:.7} on, the full suite fails: {}",
            commits[bad],
            failing.iter().take(3).join(", ")
        );
        self.journal.warn(format!(
            "taking back {} of the commits: {reason}",
            commits.len() - bad
        ))?;
        self.journal.record(Event::Withdrawn {
            from: commits[bad].clone(),
            reason,
        })
    }
}
