//! With the source unchanged, a rewritten test must not let through a mutant that it used to catch.

use super::Verifier;
use super::reach::inner_attempts;
use crate::error::Result;
use crate::gate::mutant::Attempt;
use crate::gate::trial::Purpose;
use crate::gate::{Failure, KnownCaught};
use crate::guardrails::{Breach, Version};
use crate::journal::{Edit, RefusalKind};

/// A change that touches more tests than this is a sweep, and only these are compared.
const COMPARED_TESTS: usize = 8;

impl Verifier<'_> {
    pub(super) fn blunted(&self) -> Result<Vec<Breach>> {
        let review = self.lineage.review;
        let is_suspect = |(old, _): &&(Version, Version)| {
            let is_violation = |it: &Breach| !it.excusable && it.test == Some(old.id());
            review.changed_source.is_empty() && !review.breaches.iter().any(is_violation)
        };
        let suspects = review.changed_tests.iter().filter(is_suspect);
        let found = (suspects.take(COMPARED_TESTS)).map(|&(old, new)| self.lost_catch(old, new));
        found.filter_map(Result::transpose).collect()
    }

    fn lost_catch(&self, old: Version, new: Version) -> Result<Option<Breach>> {
        let (gate, id) = (self.gate, old.id());
        let Some(unit) = gate.project.unit_of(&id.file) else {
            return Ok(None);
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
        if Failure::of(&run).is_some() {
            return Ok(None);
        }
        let reaches = self.reaches(Some(old.test), &run)?;
        let mut attempts = inner_attempts(&reaches, &old.test.text);
        attempts.retain(|it| it.target.path() != id.file);
        for Attempt { target, mutant, .. } in
            attempts.into_iter().take(gate.project.settings.max_mutants)
        {
            let broken = Edit {
                path: target.path().into(),
                text: target.module.mutated(mutant),
            };
            let edits = [broken, as_it_was.clone()];
            if gate.failure_on(target, &new.id(), &edits[..1])?.is_none()
                && matches!(
                    gate.failure_on(target, &id, &edits)?,
                    Some(Failure::Assertion(_))
                )
                && !gate.suite_catches(target, mutant, &KnownCaught::default())?
            {
                let (name, change) = (
                    id.name.join("::"),
                    super::proof::describe(target.path(), mutant),
                );
                let detail = format!("{name} used to fail when {change}, and now no test does");
                return Ok(Some(Breach {
                    line: Some(*new.test.lines.start()),
                    test: Some(id),
                    ..Breach::new(RefusalKind::TestWeakened, &new.file.path, detail)
                }));
            }
        }
        Ok(None)
    }
}
