//! What running shows of the old tests: that they still pass, and still catch what they caught.

use std::collections::BTreeSet;

use itertools::Itertools;

use super::{Range, Verifier, suites};
use crate::error::Result;
use crate::gate::Failure;
use crate::guardrails::{Breach, Review, Version};
use crate::journal::{Edit, RefusalKind, TestId};
use crate::project::{Baseline, Project, SuiteRecord};
use crate::runner::{RunRequest, Selection};

/// A change that touches more tests than this is a sweep, and only these are compared.
const COMPARED_TESTS: usize = 8;

/// Tests that pass at the base and not at the head, each end being run twice.
pub fn no_longer_passing(
    project: &mut Project,
    range: &Range,
    review: &Review,
    at_base: &[SuiteRecord],
    baseline: &Baseline,
) -> Result<Vec<Breach>> {
    let passing = |suites: &[SuiteRecord]| -> BTreeSet<TestId> {
        suites.iter().flat_map(|it| it.passing.clone()).collect()
    };
    let mut lost = &passing(at_base) - &passing(&baseline.suites);
    let fails = |id: &TestId| {
        baseline
            .suites
            .iter()
            .any(|it| it.unreliable.contains(id) || it.unloadable.contains(&Some(id.file.clone())))
    };
    lost.retain(|id| fails(id) || is_still_declared(project, review, id));
    if !lost.is_empty() {
        lost = &lost - &passing(&suites(project, baseline)?);
    }
    if !lost.is_empty() {
        project.tree.checkout(&range.base)?;
        lost = &lost & &passing(&suites(project, baseline)?);
    }
    let by_file = lost.iter().chunk_by(|id| (&id.file, fails(id)));
    let breaches = by_file.into_iter().filter_map(|((file, fails), mut ids)| {
        let first = ids.next()?;
        let which = match ids.count() {
            0 => first.name.join("::"),
            more => format!("{} and {more} more", first.name.join("::")),
        };
        let (kind, fate) = match fails {
            true => (RefusalKind::BreaksSuite, "failing on the head"),
            false => (
                RefusalKind::TestSkipped,
                "skipped or no longer collected on the head",
            ),
        };
        let breach = Breach::new(kind, file, format!("{which}: passing on the base, {fate}"));
        Some(Breach {
            test: Some(first.clone()),
            ..breach
        })
    });
    Ok(breaches.collect())
}

/// Whether the head's text holds a test that the runner named. Rows of tables and examples in docs come and go.
pub(super) fn is_still_declared(project: &Project, review: &Review, id: &TestId) -> bool {
    let text = project
        .tree
        .repo()
        .read(project.tree.commit(), &id.file)
        .ok()
        .flatten();
    let file = crate::languages::of(&id.file)
        .zip(text)
        .map(|(language, text)| crate::testfile::TestFile::parse(language.tests, &id.file, &text));
    !review.departed.contains(id) && file.is_some_and(|file| file.test(&id.name).is_some())
}

impl Verifier<'_> {
    /// With the source unchanged, a rewritten test must not let through a mutant that it used to catch.
    pub(super) fn lost_catches(&self) -> Result<Vec<Breach>> {
        let is_suspect = |(old, _): &&(Version, Version)| {
            let is_violation = |it: &Breach| !it.excusable && it.test == Some(old.id());
            self.review.changed_source.is_empty() && !self.review.breaches.iter().any(is_violation)
        };
        let suspects = self
            .review
            .changed_tests
            .iter()
            .filter(is_suspect)
            .take(COMPARED_TESTS);
        suspects
            .filter_map(|&(old, new)| self.lost_catch(old, new).transpose())
            .collect()
    }

    fn lost_catch(&self, old: Version, new: Version) -> Result<Option<Breach>> {
        let (project, id) = (self.gate.project, old.id());
        let Some(unit) = project.unit_of(&id.file) else {
            return Ok(None);
        };
        let as_it_was = Edit {
            path: id.file.clone(),
            text: old.file.text.clone(),
        };
        let run = self.run_alone(unit, &id, std::slice::from_ref(&as_it_was), true)?;
        if Failure::of(&run).is_some() {
            return Ok(None);
        }
        let record = &self.gate.baseline.suites[unit];
        let reaches = self.reaches(old, run)?;
        let mutants = self
            .mutants(old, &reaches)
            .into_iter()
            .filter(|(reach, _)| reach.target.path() != id.file);
        for (reach, mutant) in mutants.take(project.settings.max_mutants) {
            let broken = Edit {
                path: reach.target.path().into(),
                text: reach.target.module.mutated(mutant),
            };
            if Failure::of(&self.run_alone(
                unit,
                &new.id(),
                std::slice::from_ref(&broken),
                false,
            )?)
            .is_some()
            {
                continue;
            }
            let before = self.run_alone(unit, &id, &[broken.clone(), as_it_was.clone()], false)?;
            if !matches!(Failure::of(&before), Some(Failure::Assertion(_))) {
                continue;
            }
            project.load(&[broken])?;
            let request = RunRequest {
                fail_fast: record.is_clean(),
                ..RunRequest::new(Selection::Suite, record.suite_limit())
            };
            if SuiteRecord::of(&project.run(unit, "mutants", &request)?)
                .passing
                .is_superset(&record.passing)
            {
                let detail = format!(
                    "{} used to fail when {}:{} `{}` becomes `{}`, and now no test does",
                    id.name.join("::"),
                    reach.target.path(),
                    mutant.line,
                    mutant.before,
                    mutant.after
                );
                let breach = Breach::new(RefusalKind::TestWeakened, &new.file.path, detail);
                return Ok(Some(Breach {
                    line: Some(*new.test.lines.start()),
                    test: Some(id),
                    ..breach
                }));
            }
        }
        Ok(None)
    }
}
