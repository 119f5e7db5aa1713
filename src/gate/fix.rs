//! The `fix` proof: a red test, frozen, turns green by a small patch of the source.

use std::slice;

use itertools::Itertools;

use super::compare::{broken, check_ran};
use super::mutant::{in_order, reached};
use super::patch_rules::{LineChanges, without_examples};
use super::policy::{Change, Policy};
use super::{
    Admitted, Failure, Gain, Gate, Green, Proven, RedTest, Staged, Trial, Verdict, decided,
    headline, refuse,
};
use crate::error::Result;
use crate::journal::{Citation, Edit, Red, RefusalKind};
use crate::languages;
use crate::project::{Specs, Target};
use crate::runner::{RunRequest, Selection};
use crate::source::Module;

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
        let (staged, green) = self.check_patch(target, specs, case, patch)?;
        // A crash or a missing name shows only that the test runs, not that it checks anything.
        if !matches!(case.red.failure, Failure::Assertion(_)) {
            self.catch_near_patch(target, &staged, green, case.red.admitted, patch)?;
        }
        let green_runs = 1 + self.check_stable(target, &staged, patch)?;
        let red = Red::Fix {
            message: headline(case.red.failure.message()),
            citation: citation.cloned(),
            law: law.map(str::to_owned),
            patch: self.project.tree.diff(patch)?,
            replaced: vec![],
        };
        Ok(Proven {
            staged,
            red,
            adds: "a bug fix".into(),
            green_runs,
        })
    }

    /// Breaks the patched target, or else the first file that the patch changes.
    fn catch_near_patch(
        &self,
        target: &Target,
        staged: &Staged,
        mut green: Green,
        test: &Admitted,
        patch: &[Edit],
    ) -> Verdict<()> {
        let Some(Edit { path, text }) = patch.iter().find_or_first(|it| it.path == target.path())
        else {
            return Ok(());
        };
        let language = languages::of(path).unwrap_or(target.language);
        let patched = under(target, Module::parse(language.source, path, text.clone())?);
        if path != target.path() {
            green = self.turns_green(&patched, staged)?;
        }
        let old = self.committed_text(path)?.unwrap_or_default();
        let added = LineChanges::between(&old, text).added;
        let near_patch = Gain {
            lines: added.iter().map(|(line, _)| *line).collect(),
            ..Gain::default()
        };
        let mutants = in_order(reached(&patched, &green.covered), &near_patch);
        self.first_catch(&patched, staged, &test.test.text, &green, mutants)?;
        Ok(())
    }

    fn turns_green(&self, target: &Target, staged: &Staged) -> Verdict<Green> {
        match self.trial(target, staged)? {
            Trial::Green(green) => Ok(green),
            Trial::NotGreen(failure) => refuse(
                RefusalKind::PatchStillRed,
                format!("the test still fails: {}", failure.refusal().detail),
            ),
        }
    }

    /// Whether a patch keeps the rules, and turns the test and its witnesses green. That is enough
    /// to suggest it. Gives the test on the patch, and that test's run.
    pub fn check_patch(
        &self,
        target: &Target,
        specs: &Specs,
        case: &FixCase,
        patch: &[Edit],
    ) -> Verdict<(Staged, Green)> {
        let patched = self.admit_fix(target, specs, case, patch)?;
        let mut staged = case.staged.clone();
        staged.edits = staged.with_patch(target, patch)?;
        let green = self.turns_green(patched.as_ref().unwrap_or(target), &staged)?;
        if !self.satisfies(target, case.witnesses, patch)? {
            let detail =
                "a second reading of the spec, on inputs that you were not shown, still fails";
            return refuse(RefusalKind::WitnessDisagrees, detail);
        }
        for guard in case.guards {
            if let Ok(staged) = decided(self.stage(target, guard))?
                && let Some(failure) = self.failure_under(target, &staged, patch)?
            {
                let detail = format!(
                    "it breaks \"{}\": {}",
                    guard.candidate.behaviour,
                    headline(failure.message())
                );
                return refuse(RefusalKind::BreaksSuite, detail);
            }
        }
        self.check_needed(target, case, patch)?;
        Ok((staged, green))
    }

    /// Whether a test passes under a patch.
    pub fn passes_with(&self, target: &Target, test: &Admitted, patch: &[Edit]) -> Result<bool> {
        Ok(decided(self.satisfies(target, slice::from_ref(test), patch))? == Ok(true))
    }

    fn satisfies(&self, target: &Target, tests: &[Admitted], patch: &[Edit]) -> Verdict<bool> {
        for test in tests {
            if (self.failure_under(target, &self.stage(target, test)?, patch)?).is_some() {
                return Ok(false);
            }
        }
        Ok(true)
    }

    fn failure_under(
        &self,
        target: &Target,
        staged: &Staged,
        patch: &[Edit],
    ) -> Verdict<Option<Failure>> {
        Ok(self.failure_on(target, &staged.id, &staged.with_patch(target, patch)?)?)
    }

    /// Refuses a change of another file that no test, new or old, would miss. Nothing proves that one.
    fn check_needed(&self, target: &Target, case: &FixCase, patch: &[Edit]) -> Verdict<()> {
        for other in patch
            .iter()
            .filter(|it| it.path != target.path() && patch.len() > 1)
        {
            let rest = patch
                .iter()
                .filter(|it| *it != other)
                .cloned()
                .collect_vec();
            if self.failure_under(target, case.staged, &rest)?.is_none()
                && self.satisfies(target, case.witnesses, &rest)?
                && !self.breaks_a_suite(&rest)?
            {
                let detail = format!(
                    "the patch changes {}, and every test passes without that",
                    other.path
                );
                return refuse(RefusalKind::SourceChanged, detail);
            }
        }
        Ok(())
    }

    fn breaks_a_suite(&self, patch: &[Edit]) -> Result<bool> {
        for (unit, record) in self.baseline.suites.iter().enumerate() {
            let request = RunRequest::new(Selection::Suite, record.suite_limit());
            let run = self.run_suite(unit, patch, &request)?;
            if check_ran(record, &run).is_err() || !broken(record, &request, &run).is_empty() {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Refuses a patch that does not keep to the policy for fixes. Gives the target, if that changes.
    fn admit_fix(
        &self,
        target: &Target,
        specs: &Specs,
        case: &FixCase,
        patch: &[Edit],
    ) -> Verdict<Option<Target>> {
        let RedTest {
            admitted, function, ..
        } = case.red;
        let doc = function.doc.as_ref().map_or("", |doc| &doc.text);
        // A report gives cases, as a test does, and no rule that would excuse their values.
        let is_report = admitted.evidence.is_report();
        let citation = admitted.evidence.citation().filter(|_| !is_report);
        let rules = format!("{doc}\n{}", citation.map_or("", |it| &it.text));
        let rules = without_examples(&rules, &function.name);
        let policy = Policy {
            target: Some(target.path()),
            max_lines: Some(self.project.settings.max_patch_lines),
            spec: (!is_report).then_some(&rules),
        };
        let tests = &[Edit {
            path: case.staged.id.file.clone(),
            text: admitted.candidate.code.clone(),
        }];
        let files = self.admit_patch(Change { tests, patch }, &policy)?;
        let mut modules = files.into_iter().map(|it| it.new).collect_vec();
        let has_lost = |module: &Module, Citation { path, text, .. }: &Citation| {
            let others = if module.path == target.path() {
                specs
            } else {
                &Specs::default()
            };
            module.path == *path && others.cite(module, None, text).is_none()
        };
        if citation.is_some_and(|it| modules.iter().any(|module| has_lost(module, it))) {
            return refuse(
                RefusalKind::SourceChanged,
                "the patch rewrites the spec that it should follow",
            );
        }
        modules.retain(|it| it.path == target.path());
        Ok(modules.pop().map(|module| under(target, module)))
    }
}

/// `target` with another text, or another file that its tests run.
fn under(target: &Target, module: Module) -> Target {
    Target {
        unit: target.unit,
        language: languages::of(&module.path).unwrap_or(target.language),
        mutants: module.mutants(),
        module,
        home: target.home.clone(),
        coverage: target.coverage.clone(),
    }
}
