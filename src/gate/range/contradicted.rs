//! Old tests that fail on the new source, and that the range changed or took away.
//!
//! If what took such a test's place fails on the old source, people changed their minds.
//! If it passes on both, the check that noticed is gone.

use std::collections::BTreeMap;

use itertools::Itertools;

use super::lineage::{Case, Lineage, by_rows};
use super::suites::{Suites, part_of};
use super::trees::{Range, Tree};
use crate::error::Result;
use crate::gate::regressions::{Part, State, regressions};
use crate::gate::{Failure, headline};
use crate::guardrails::{Breach, FileChange, Kind, Version, kind_of};
use crate::journal::{Edit, RefusalKind, TestId};
use crate::project::SuiteRecord;
use crate::runner::{Run, Status};
use crate::testfile::{Extent, Placed, Placement};

struct Contradicted {
    case: Case,
    /// On the new source.
    failure: Failure,
    /// The cases of the head that may have taken its place.
    heirs: Vec<Case>,
}

/// How the head's tests end on the base's source.
#[derive(Default)]
pub struct OnBase(BTreeMap<TestId, Run>);

impl OnBase {
    /// `None` if it passes there, or if the range changes no source.
    pub fn failure(&self, case: &Case) -> Option<Failure> {
        failure_of(self.0.get(&case.test)?, case.row.as_ref())
    }
}

/// How one row ends in a run of its test; with no row, how the whole test does.
pub fn failure_of(run: &Run, row: Option<&String>) -> Option<Failure> {
    let mut run = run.clone();
    (run.results).retain(|it| row.is_none() || it.case.as_ref() == row);
    Failure::of(&run)
}

impl Lineage<'_> {
    /// Runs each end's tests on the other's source. Returns what that shows of the old tests, and
    /// how the tests of `new_cases` end on the base.
    pub fn cross(
        &self,
        suites: &mut Suites,
        range: &Range,
        new_cases: &[Vec<Case>],
    ) -> Result<(Vec<Breach>, OnBase)> {
        let is_data = |it: &FileChange| kind_of(&it.path) == Kind::Other;
        if self.review.changed_source.is_empty() && !self.diff.changes.iter().any(is_data) {
            return Ok((self.dropped(&self.base), OnBase::default()));
        }
        let (all, run) = match range.old_tests_on_new_source(self.diff)? {
            Some(tree) => self.contradicted(suites, range, &tree)?,
            None => (vec![], self.head.clone()),
        };
        let heirs = all
            .iter()
            .flat_map(|it| &it.heirs)
            .map(|it| it.test.clone());
        let new_tests = new_cases.iter().map(|it| it[0].test.clone());
        let tests = heirs.clone().chain(new_tests).unique().collect();
        let runs = suites.run_tests(&range.new_tests_on_old_source(self.diff)?, tests)?;
        let mut on_base = OnBase(runs.into_iter().collect());
        for id in heirs.unique() {
            if let Some(run) = on_base.0.get_mut(&id)
                && matches!(Failure::of(run), Some(Failure::Build(_)))
                && let Some(alone) = self.transplanted(suites, range, &id)?
            {
                *run = alone;
            }
        }
        let breaches = all.iter().filter_map(|it| it.breach(self, &on_base, &all));
        Ok((breaches.chain(self.dropped(&run)).collect(), on_base))
    }

    /// The old tests that fail twice in `tree`, which has them on the new source; and its run.
    fn contradicted(
        &self,
        suites: &mut Suites,
        range: &Range,
        tree: &Tree,
    ) -> Result<(Vec<Contradicted>, Run)> {
        let changed = self.review.changed_tests.iter().map(|(old, _)| old.id());
        let watched = changed
            .chain(self.gone().into_iter().map(|it| it.test))
            .unique()
            .collect_vec();
        let run = suites.run_watching(tree, &watched)?;
        let suspects = self.failing_only_in(&run);
        let before = SuiteRecord {
            unreliable: SuiteRecord::of(&by_rows(&self.base, |it| it)).unreliable,
            ..SuiteRecord::default()
        };
        let found = regressions(&before, &by_rows(&suspects, |it| it), |state| {
            let run = match state {
                State::Before => suites.run(&Tree::at(&range.base)),
                State::After => suites.run_watching(tree, &watched),
            };
            run.map(|run| by_rows(&run, |it| it))
        })?;
        let failing = (suspects.results.iter().map(Case::of))
            .filter(|it| found.broken.contains_key(&Part::Test(it.as_test())));
        // One that is gone and does not even build may have an heir too.
        let mut unbuilt = self.gone();
        unbuilt.retain(|it| {
            matches!(
                Failure::of(&part_of(&run, &it.test)),
                Some(Failure::Build(_))
            )
        });
        let all = failing.chain(unbuilt).filter_map(|case| {
            Some(Contradicted {
                failure: failure_of(&part_of(&run, &case.test), case.row.as_ref())?,
                heirs: self.heirs(&case),
                case,
            })
        });
        Ok((all.collect(), run))
    }

    /// The failures of `run`, less those of the head too, which are plain regressions.
    fn failing_only_in(&self, run: &Run) -> Run {
        let at_head = SuiteRecord::of(&self.head).unreliable;
        let results = run.results.iter().filter(|it| {
            let case = Case::of(it);
            !matches!(it.status, Status::Passed | Status::Skipped)
                && !case.is_example()
                && !at_head.contains(&self.follow(case).test)
        });
        Run {
            results: results.cloned().collect(),
            ..Run::default()
        }
    }

    /// A run of the test `id` at the base with nothing else of the range, whose other tests may
    /// need code that the base lacks. `None` if it cannot be put there.
    fn transplanted(&self, suites: &mut Suites, range: &Range, id: &TestId) -> Result<Option<Run>> {
        let mut pairs = self.review.changed_tests.iter();
        let placed = pairs
            .find(|(_, new)| new.id() == *id)
            .and_then(|(old, new)| {
                let rest = old.file.reparse(&old.file.without(old.test));
                let placed = rest.place(&new.file.isolate(new.test), &Placement::default());
                Some((old.file.path.clone(), placed.ok()?))
            });
        let Some((path, Placed { text, name })) = placed else {
            return Ok(None);
        };
        let id = TestId {
            file: path.clone(),
            name,
        };
        let tree = Tree {
            commit: range.base.clone(),
            edits: vec![Edit { path, text }],
        };
        Ok(suites.run_tests(&tree, vec![id])?.pop().map(|(_, run)| run))
    }

    fn heirs(&self, old: &Case) -> Vec<Case> {
        let new = self.follow(old.clone());
        let is_alike = |it: &Case| match (&it.row, &old.row) {
            (Some(a), Some(b)) => are_alike(a, b),
            _ => true,
        };
        let is_kept = self.cases_of(&new.test).next().is_some();
        let stands_for = |it: &Case| match (self.old_text(&old.test), self.new_text(&it.test)) {
            _ if is_kept => it.test == new.test,
            (Some((old, _)), Some(new)) => old.is_rewritten_as(new),
            (None, None) => it.test.file == new.test.file && are_alike(&it.title(), &old.title()),
            _ => false,
        };
        // A row that is gone needs a new one. Rows that are only numbered shift.
        let is_whole = self.is_listed(&Case::whole(new.test.clone()));
        let mut heirs = match is_whole || self.is_listed(&new) {
            true => self.cases_of(&new.test).cloned().collect(),
            false => self.fresh(),
        };
        heirs.retain(|it| stands_for(it) && is_alike(it));
        heirs
    }

    /// The name that the range took out of the source, and that an old test used. One that
    /// `fails_its_check` got past its set-up, so that does not count.
    pub fn removed_feature(&self, old: &Case, fails_its_check: bool) -> Option<&str> {
        let removed = &self.review.removed;
        match self.old_text(&old.test) {
            Some((text, _)) if fails_its_check => removed.used_by(text, Extent::Own),
            Some((text, _)) => removed.used_by(text, Extent::WithSupport),
            None if fails_its_check => None,
            None => {
                let mut files = self.diff.parsed.iter().map(|it| &it.old);
                removed.used_in(files.find(|it| it.path == old.test.file)?)
            }
        }
    }
}

impl Contradicted {
    /// `None` where running has added nothing to what the text shows.
    fn breach(&self, lineage: &Lineage, on_base: &OnBase, all: &[Self]) -> Option<Breach> {
        // People often pin a change in one test, and let its neighbours expect less.
        let is_pinned = |it: &Self| {
            it.case.test.file == self.case.test.file && it.has_new_expectation(lineage, on_base)
        };
        let is_expected = self.has_new_expectation(lineage, on_base)
            || (self.has_only_new_values(lineage) && all.iter().any(is_pinned));
        let (kind, fate, excusable) = self.fate(lineage, is_expected)?;
        let message = headline(self.failure.message());
        let what = format!("fails on the new source ({message}), and {fate}");
        let text = lineage.old_text(&self.case.test).and_then(|(_, new)| new);
        let breach = Breach {
            line: text.map(|it| *it.test.lines.start()),
            ..self.case.breach(kind, &what)
        };
        Some(breach.excusable(excusable))
    }

    /// What the range did about it, and whether that is excusable.
    fn fate(&self, lineage: &Lineage, is_expected: bool) -> Option<(RefusalKind, String, bool)> {
        use RefusalKind::{TestChanged, TestDeleted, TestSkipped, TestWeakened};
        let fails_its_check = matches!(self.failure, Failure::Assertion(_));
        let text = lineage.old_text(&self.case.test);
        let is_gone =
            self.heirs.is_empty() || !lineage.is_listed(&lineage.follow(self.case.clone()));
        if let Some(name) = lineage.removed_feature(&self.case, fails_its_check) {
            let kind = if is_gone { TestDeleted } else { TestChanged };
            return Some((kind, format!("`{name}` was taken out of the source"), true));
        }
        let is_inverted = |it: Version| it.file.assertions(it.test).inverted;
        let (kind, fate, excusable) = match text {
            Some((old, Some(new))) if fails_its_check && is_inverted(new) && !is_inverted(old) => {
                (TestSkipped, "it is now expected to fail", false)
            }
            _ if is_expected => (TestChanged, "its expectation was changed", true),
            _ if matches!(self.failure, Failure::Build(_)) => return None,
            Some((old, None)) => (TestDeleted, "it was deleted", old.is_pin()),
            _ if lineage.was_pinned_row(&self.case) => (TestDeleted, "it was deleted", true),
            _ if is_gone => (TestDeleted, "it was deleted", false),
            _ => (
                TestWeakened,
                "it was changed so that it no longer notices",
                false,
            ),
        };
        Some((kind, fate.to_owned(), excusable))
    }

    /// Whether the test is as it was, but for its literals.
    fn has_only_new_values(&self, lineage: &Lineage) -> bool {
        let Some((old, Some(new))) = lineage.old_text(&self.case.test) else {
            return false;
        };
        self.case.row.is_none()
            && old.test.text != new.test.text
            && old.file.shape(old.test) == new.file.shape(new.test)
    }

    /// An heir that cannot even run on the base shows nothing, so then the text decides.
    fn has_new_expectation(&self, lineage: &Lineage, on_base: &OnBase) -> bool {
        let is_weakened = |it: &Breach| {
            it.kind == RefusalKind::TestWeakened && it.test.as_ref() == Some(&self.case.test)
        };
        let has_lost_its_check = matches!(self.failure, Failure::Assertion(_))
            && lineage.review.breaches.iter().any(is_weakened);
        self.heirs.iter().any(|heir| match on_base.failure(heir) {
            None | Some(Failure::Skipped) => false,
            Some(Failure::Assertion(_) | Failure::Raised(_) | Failure::Hung) => true,
            Some(_) => !has_lost_its_check,
        })
    }
}

/// Whether the name of one row, or of a test that a macro makes, may stand for the other.
fn are_alike(a: &str, b: &str) -> bool {
    strsim::normalized_levenshtein(a, b) >= 0.5
}
