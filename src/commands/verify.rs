//! `verify`: takes a range of anybody's commits through the gate.

use crate::error::{ErrorKind, Result};
use crate::gate::range::{Lineage, Range, Shown, Suites, Verification, Verifier};
use crate::guardrails::{Diff, Review};
use crate::journal::Journal;
use crate::settings::Settings;

pub struct Verify<'a> {
    pub range: &'a Range<'a>,
    pub settings: &'a Settings,
    /// Hold the range to a session's guardrails.
    pub strict: bool,
    /// Take the base's run of the suite from the last time, where it still holds.
    pub reuses_base: bool,
    pub journal: &'a Journal,
}

impl Verify<'_> {
    pub fn run(&self) -> Result<Verification> {
        let diff = self.range.diff()?;
        if diff.changes.is_empty() {
            self.journal
                .notice(format!("nothing has changed since {:.7}", self.range.base))?;
            return Ok(Verification::default());
        }
        let review = diff.review();
        let shown = match self.run_tests(&diff, &review) {
            Err(error) if error.kind == ErrorKind::Unmeasurable => {
                let warning = format!("the suite cannot be run: {}", error.message);
                let shown = Shown::by_text_alone(&diff, &review, self.strict).ok_or(error)?;
                self.journal.warn(warning)?;
                shown
            }
            shown => shown?,
        };
        Ok(shown.verdict(&review, self.settings, self.strict))
    }

    fn run_tests(&self, diff: &Diff, review: &Review) -> Result<Shown> {
        let (range, journal) = (self.range, self.journal);
        let (mut suites, base, head) =
            Suites::open(range, diff, self.settings, self.reuses_base, journal)?;
        let lineage = &Lineage::new(diff, review, base, head);
        let new_cases = lineage.new_cases();
        let mut breaches = lineage.regressions(&mut suites, range)?;
        let (contradicted, on_base) = lineage.cross(&mut suites, range, &new_cases)?;
        breaches.extend(contradicted);

        let verifier = Verifier::new(suites.gate_at(&range.head)?, lineage, &on_base, self.strict);
        let tests = verifier.judge_all(&new_cases, journal)?;
        breaches.extend(verifier.blunted()?);
        breaches.extend(verifier.replaced(&tests)?);
        suites.check_own_code(&tests, journal)?;
        Ok(Shown { tests, breaches })
    }
}
