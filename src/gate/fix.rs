//! The `fix` proof: a red test, frozen, turns green by a small patch of the target alone.

use super::mutant::{in_order, reached};
use super::patch_rules::{LineChanges, without_examples};
use super::policy::{Change, Policy};
use super::{
    Admitted, Failure, Gain, Gate, Green, Proven, RedTest, Staged, Trial, Verdict, decided,
    headline, refuse,
};
use crate::error::Result;
use crate::journal::{Edit, Red, RefusalKind};
use crate::project::{Specs, Target};
use crate::workspace::text::unified_diff;

/// A confirmed bug.
pub struct FixCase<'a> {
    pub red: RedTest<'a>,
    pub staged: &'a Staged,
    /// The witness's tests. The writer of the patch never sees them.
    pub witnesses: &'a [Admitted],
    /// Tests of the spec that pass today, documented examples among them.
    pub guards: &'a [&'a Admitted],
}

impl Gate<'_> {
    pub fn prove_fix(
        &self,
        target: &Target,
        specs: &Specs,
        case: &FixCase,
        patch: &[Edit],
    ) -> Verdict<Proven> {
        let evidence = &case.red.admitted.evidence;
        let (citation, law) = (evidence.citation(), evidence.law());
        if citation.is_none() && law.is_none() {
            return refuse(
                RefusalKind::SourceChanged,
                "a fix needs words or a law that demand it",
            );
        }
        let (patched, staged, green) = self.check_patch(target, specs, case, patch)?;
        let source = &patched.module.text;
        // A crash or a missing name shows only that the test runs, not that it checks anything.
        if !matches!(case.red.failure, Failure::Assertion(_)) {
            let added = LineChanges::between(&target.module.text, source).added;
            let near_patch = Gain {
                lines: added.iter().map(|(line, _)| *line).collect(),
                ..Gain::default()
            };
            let mutants = in_order(reached(&patched, &green.covered), &near_patch);
            self.first_catch(
                &patched,
                &staged,
                &case.red.admitted.test.text,
                &green,
                mutants,
            )?;
        }
        let green_runs = 1 + self.check_stable(target, &staged, patch)?;
        let red = Red::Fix {
            message: headline(case.red.failure.message()),
            citation: citation.cloned(),
            law: law.map(str::to_owned),
            patch: unified_diff(target.path(), &target.module.text, source),
            replaced: vec![],
        };
        Ok(Proven {
            staged,
            red,
            adds: "a bug fix".into(),
            green_runs,
        })
    }

    /// Whether a patch keeps the rules, and turns the test and its witnesses green. That is enough
    /// to suggest it. Gives the patched target, the test on it, and that test's run.
    pub fn check_patch(
        &self,
        target: &Target,
        specs: &Specs,
        case: &FixCase,
        patch: &[Edit],
    ) -> Verdict<(Target, Staged, Green)> {
        let patched = self.admit_fix(target, specs, case, patch)?;
        let source = &patched.module.text;
        let mut staged = case.staged.clone();
        staged.edits = staged.with_source(target, source.clone())?;
        let green = match self.trial(&patched, &staged)? {
            Trial::Green(green) => green,
            Trial::NotGreen(failure) => {
                return refuse(
                    RefusalKind::PatchStillRed,
                    format!("the test still fails: {}", failure.refusal().detail),
                );
            }
        };
        for witness in case.witnesses {
            if self
                .failure_with(target, &self.stage(target, witness)?, source)?
                .is_some()
            {
                let detail =
                    "a second reading of the spec, on inputs that you were not shown, still fails";
                return refuse(RefusalKind::WitnessDisagrees, detail);
            }
        }
        for guard in case.guards {
            if let Ok(staged) = decided(self.stage(target, guard))?
                && let Some(failure) = self.failure_with(target, &staged, source)?
            {
                let detail = format!(
                    "it breaks \"{}\": {}",
                    guard.candidate.behaviour,
                    headline(failure.message())
                );
                return refuse(RefusalKind::BreaksSuite, detail);
            }
        }
        Ok((patched, staged, green))
    }

    /// Whether a test passes with `source` as the target's text.
    pub fn passes_with(&self, target: &Target, test: &Admitted, source: &str) -> Result<bool> {
        let staged = self.stage(target, test);
        let failure = staged.and_then(|staged| self.failure_with(target, &staged, source));
        Ok(decided(failure)? == Ok(None))
    }

    /// The target as the patch leaves it, if the patch keeps to the policy for fixes.
    fn admit_fix(
        &self,
        target: &Target,
        specs: &Specs,
        case: &FixCase,
        patch: &[Edit],
    ) -> Verdict<Target> {
        let RedTest {
            admitted, function, ..
        } = case.red;
        let doc = function.doc.as_ref().map_or("", |doc| &doc.text);
        let quote = admitted.evidence.citation().map(|it| it.text.as_str());
        let rules = format!("{doc}\n{}", quote.unwrap_or_default());
        let policy = Policy {
            only: Some(target.path()),
            max_lines: Some(self.project.settings.max_patch_lines),
            spec: Some(&without_examples(&rules, &function.name)),
        };
        let tests = &[Edit {
            path: case.staged.id.file.clone(),
            text: admitted.candidate.code.clone(),
        }];
        // A patch that is admitted changes a file, and this policy allows one.
        let module = self
            .admit_patch(Change { tests, patch }, &policy)?
            .swap_remove(0)
            .new;
        if quote.is_some_and(|quote| specs.cite(&module, None, quote).is_none()) {
            return refuse(
                RefusalKind::SourceChanged,
                "the patch rewrites the spec that it should follow",
            );
        }
        let (home, coverage) = (target.home.clone(), target.coverage.clone());
        Ok(Target {
            mutants: module.mutants(),
            module,
            home,
            coverage,
            ..*target
        })
    }
}
