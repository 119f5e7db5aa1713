//! What the head's suite has lost: tests that now fail, are skipped, or are no longer listed.

use itertools::Itertools;

use super::lineage::{Case, Lineage, by_rows};
use super::suites::Suites;
use super::trees::{Range, Tree};
use crate::error::Result;
use crate::gate::regressions::{Fate, Part, State, regressions};
use crate::guardrails::Breach;
use crate::journal::{RefusalKind, RepoPath};
use crate::project::SuiteRecord;
use crate::runner::{Run, Status, TestResult};

impl Lineage<'_> {
    /// What is wrong twice at the head, and not at the base.
    pub fn regressions(&self, suites: &mut Suites, range: &Range) -> Result<Vec<Breach>> {
        let mut before = SuiteRecord::of(&by_rows(&self.base, |it| self.follow(it)));
        let (due, excused): (Vec<_>, Vec<_>) =
            self.gone().into_iter().partition(|it| self.is_due(it));
        for case in excused {
            before.passing.remove(&self.follow(case).as_test());
        }
        let found = regressions(
            &before,
            &by_rows(&self.head, |it| it),
            |state| -> Result<_> {
                Ok(match state {
                    State::Before => {
                        by_rows(&suites.run(&Tree::at(&range.base))?, |it| self.follow(it))
                    }
                    State::After => by_rows(&suites.run(&Tree::at(&range.head))?, |it| it),
                })
            },
        )?;
        let wholes = found
            .broken
            .iter()
            .filter(|(part, _)| part.test().is_none());
        let mut breaches = wholes
            .map(|(part, fate)| broken_whole(part, fate))
            .collect_vec();
        // The tests of a file that does not load go without saying.
        let due = (due.into_iter())
            .filter(|_| breaches.is_empty())
            .map(|it| self.follow(it));
        let cases = self.head.results.iter().map(Case::of).chain(due).unique();
        let tests = cases.filter_map(|case| {
            let fate = found.broken.get(&Part::Test(case.as_test()))?;
            let kind = match fate {
                Fate::Fails(_) => RefusalKind::BreaksSuite,
                Fate::Skipped | Fate::NotCollected => RefusalKind::TestSkipped,
            };
            Some(case.breach(kind, &format!("on the head {fate}")))
        });
        breaches.extend(tests.collect_vec());
        Ok(breaches)
    }

    /// Whether the head's text still holds a test of which the runner lists nothing.
    fn is_due(&self, old: &Case) -> bool {
        let is_written = match self.old_text(&old.test) {
            Some((_, after)) => after.is_some(),
            None => !self.diff.touches(&old.test.file),
        };
        let test = self.follow(old.clone()).test;
        is_written && !old.is_example() && self.cases_of(&test).next().is_none()
    }

    /// Rows, and tests that loops or macros made, of which a file now has fewer. Those that
    /// `with_old_tests` lacks too were made from the source, and went with it.
    pub fn dropped(&self, with_old_tests: &Run) -> Vec<Breach> {
        let is_dropped = |old: &Case| {
            let test = self.follow(old.clone()).test;
            let is_deleted = matches!(self.old_text(&old.test), Some((_, None)));
            let is_one_case = self.is_listed(&Case::whole(test.clone()));
            let has_run = self.head.problems.is_empty() || self.cases_of(&test).next().is_some();
            has_run && !(is_deleted || is_one_case || old.is_example() || self.is_due(old))
        };
        let fresh = self.fresh().into_iter().counts_by(|it| it.test.file);
        let dropped = self.gone().into_iter().filter(is_dropped);
        let by_file = dropped.into_group_map_by(|it| self.follow(it.clone()).test.file);
        let shrunk = (by_file.into_iter().sorted())
            .filter(|(file, cases)| cases.len() > fresh.get(file).copied().unwrap_or(0));
        let breaches = shrunk.flat_map(|(_, cases)| cases).map(|case| {
            let mut results = with_old_tests.results.iter();
            let follows_source =
                with_old_tests.problems.is_empty() && results.all(|it| Case::of(it) != case);
            let fails = |it: &TestResult| Case::of(it) == case && it.status == Status::Failed;
            let is_contradicted = with_old_tests.results.iter().any(fails);
            let is_excused = follows_source
                || self.removed_feature(&case, false).is_some()
                || (self.was_pinned_row(&case) && is_contradicted);
            (case.breach(RefusalKind::TestDeleted, "is no longer in the suite"))
                .excusable(is_excused)
        });
        breaches.collect()
    }
}

fn broken_whole(part: &Part, fate: &Fate) -> Breach {
    let path = match part {
        Part::File(Some(path)) => path.clone(),
        _ => RepoPath::from("."),
    };
    Breach::new(
        RefusalKind::BreaksSuite,
        &path,
        format!("on the head, {part} {fate}"),
    )
}

impl Case {
    pub fn breach(&self, kind: RefusalKind, what: &str) -> Breach {
        Breach {
            test: Some(self.test.clone()),
            ..Breach::new(kind, &self.test.file, format!("{} {what}", self.title()))
        }
    }
}
