//! An old test that is rewritten or replaced must leave no mutant uncaught that it used to catch.

use super::proof::{PATIENCE, describe};
use super::reach::inner_attempts;
use super::{Judged, Verifier};
use crate::error::Result;
use crate::gate::mutant::Attempt;
use crate::gate::trial::Purpose;
use crate::gate::{Failure, KnownCaught};
use crate::guardrails::{Breach, Kind, Version, kind_of};
use crate::journal::{Edit, RefusalKind};

/// A change that touches more tests than this is a sweep, and only these are compared.
const COMPARED_TESTS: usize = 8;

enum Comparison {
    /// The old test does not pass on the head's source, or runs nothing that can be broken.
    Impossible,
    NothingLost,
    /// The mutant, in words.
    Lost(String),
}

impl Verifier<'_> {
    /// With the source unchanged, the changed tests that let a mutant through.
    pub fn blunted(&self) -> Result<Vec<Breach>> {
        let review = self.lineage.review;
        let changed = review
            .changed_tests
            .iter()
            .map(|&(old, new)| (old, Some(new)));
        let rewritten = review.old_tests.values().filter(|(_, new)| new.is_none());
        let suspects = (changed.chain(rewritten.copied()))
            .filter(|(old, _)| review.changed_source.is_empty() && !self.is_violation(*old));
        let mut breaches = vec![];
        for (old, new) in suspects.take(COMPARED_TESTS) {
            if let Comparison::Lost(mutant) = self.compare(old, new)? {
                let what = format!("used to fail when {mutant}, and now no test does");
                breaches.push(Breach {
                    line: new.map(|it| *it.test.lines.start()),
                    ..breach(old, RefusalKind::TestWeakened, &what)
                });
            }
        }
        Ok(breaches)
    }

    /// Notices for deleted tests that the suite can do without, in files that gain a proven test.
    pub fn replaced(&self, tests: &[Judged]) -> Result<Vec<Breach>> {
        let has_heir = |old: Version| {
            let mut proven = tests.iter().filter(|it| it.standing.is_proven());
            proven.any(|it| it.case.test.file == old.file.path)
        };
        let deleted = (self.lineage.review.old_tests.values())
            .filter(|(old, new)| new.is_none() && self.is_violation(*old) && has_heir(*old));
        let mut notices = vec![];
        for &(old, _) in deleted.take(COMPARED_TESTS) {
            if let Comparison::NothingLost = self.compare(old, None)? {
                let what =
                    "was replaced, and the suite misses none of the mutants tried that it caught";
                notices.push(breach(old, RefusalKind::TestDeleted, what).excusable(true));
            }
        }
        Ok(notices)
    }

    fn is_violation(&self, old: Version) -> bool {
        let mut breaches = self.lineage.review.breaches.iter();
        breaches.any(|it| !it.excusable && it.test == Some(old.id()))
    }

    fn compare(&self, old: Version, new: Option<Version>) -> Result<Comparison> {
        let (gate, id) = (self.gate, old.id());
        // A source file cannot have its old tests back and keep its mutants' lines.
        let unit = gate.project.unit_of(&id.file);
        let is_apart = new.is_some() || kind_of(&id.file) == Kind::Test;
        let Some(unit) = unit.filter(|_| is_apart) else {
            return Ok(Comparison::Impossible);
        };
        let as_it_was = Edit {
            path: id.file.clone(),
            text: old.file.text.clone(),
        };
        let run = gate.run_alone(
            unit,
            &id,
            std::slice::from_ref(&as_it_was),
            Purpose::Measure,
        )?;
        let reaches = self.reaches(Some(old.test), &run)?;
        let mut attempts = inner_attempts(&reaches, &old.test.text);
        attempts.retain(|it| it.target.path() != id.file);
        if Failure::of(&run).is_some() || attempts.is_empty() {
            return Ok(Comparison::Impossible);
        }
        attempts
            .truncate(gate.project.settings.max_mutants * if new.is_some() { 1 } else { PATIENCE });
        for Attempt { target, mutant, .. } in attempts {
            let broken = Edit {
                path: target.path().into(),
                text: target.module.mutated(mutant),
            };
            let edits = [broken, as_it_was.clone()];
            if let Some(new) = new
                && gate.failure_on(target, &new.id(), &edits[..1])?.is_some()
            {
                continue;
            }
            if matches!(
                gate.failure_on(target, &id, &edits)?,
                Some(Failure::Assertion(_))
            ) && !gate.suite_catches(target, mutant, &KnownCaught::default())?
            {
                return Ok(Comparison::Lost(describe(target.path(), mutant)));
            }
        }
        Ok(Comparison::NothingLost)
    }
}

fn breach(old: Version, kind: RefusalKind, what: &str) -> Breach {
    let detail = format!("{} {what}", old.test.name.join("::"));
    Breach {
        test: Some(old.id()),
        ..Breach::new(kind, &old.file.path, detail)
    }
}
