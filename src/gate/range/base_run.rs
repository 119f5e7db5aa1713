//! Keeps the base's run of the suite, for the next look at the same work in progress.

use std::collections::HashSet;

use itertools::Itertools;

use super::trees::Range;
use crate::error::Result;
use crate::gate::headline;
use crate::guardrails::Diff;
use crate::journal::TestId;
use crate::project::{Project, Unit};
use crate::runner::{Run, Status, TestResult};
use crate::workspace::Memo;

pub struct BaseRun(Memo);

impl BaseRun {
    pub fn of(project: &Project, range: &Range) -> Self {
        let units = project.units.iter().map(Unit::label).collect_vec();
        let key = (&range.base, units, &project.settings);
        Self(Memo::new(range.repo, "base run", &key))
    }

    /// A run for each package. One in which something did not load is not worth keeping.
    pub fn keep(&self, runs: &[Run]) -> Result<()> {
        match runs.iter().all(|it| it.problems.is_empty()) {
            true => self
                .0
                .keep(&runs.iter().map(|it| &it.results).collect_vec()),
            false => Ok(()),
        }
    }

    /// The runs that were kept, if the `head`'s bear them out. Packages may have been installed since.
    pub fn recall(&self, diff: &Diff, head: &[Run]) -> Option<Vec<Run>> {
        let kept: Vec<Vec<TestResult>> = self.0.recall()?;
        let agree = |(base, head): (&Vec<_>, &Run)| {
            let (base, head) = (endings(base), endings(&head.results));
            let is_changed = |test: &TestId| diff.touches(&test.file);
            head.difference(&base).all(|(test, ..)| is_changed(test))
                && base
                    .difference(&head)
                    .all(|(test, _, status, _)| is_changed(test) && *status == Status::Passed)
        };
        let run = |results| Run {
            results,
            ..Run::default()
        };
        kept.iter()
            .zip(head)
            .all(agree)
            .then(|| kept.into_iter().map(run).collect())
    }
}

fn endings(results: &[TestResult]) -> HashSet<(&TestId, &Option<String>, Status, String)> {
    results
        .iter()
        .map(|it| (&it.id, &it.case, it.status, headline(&it.message)))
        .collect()
}
