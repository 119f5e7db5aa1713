//! The `fix` proof: a red test, frozen, turns green by a small patch of the target alone.

use super::mutant::{in_order, reached};
use super::patch_rules::{LineChanges, without_examples};
use super::{
    Admitted, Failure, Gain, Gate, Green, Proven, RedTest, Staged, Trial, Verdict, decided,
    headline, refuse,
};
use crate::guardrails::{Diff, FileChange, Kind, kind_of};
use crate::journal::{Edit, Red, RefusalKind};
use crate::project::{Specs, Target};
use crate::source::Module;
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
        let Some(citation) = case.red.admitted.evidence.citation() else {
            return refuse(
                RefusalKind::SourceChanged,
                "a fix needs words that demand it",
            );
        };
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
            citation: citation.clone(),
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
        let patched = self.admit_patch(target, specs, case, patch)?;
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

    /// The target as the patch leaves it, if the patch keeps the static rules.
    fn admit_patch(
        &self,
        target: &Target,
        specs: &Specs,
        case: &FixCase,
        patch: &[Edit],
    ) -> Verdict<Target> {
        let path = target.path();
        if let Some(stray) = patch.iter().find(|edit| edit.path != path) {
            let kind = match kind_of(&stray.path) {
                Kind::Test => RefusalKind::TestChanged,
                Kind::Configuration => RefusalKind::ConfigChanged,
                Kind::Source | Kind::Other => RefusalKind::SourceChanged,
            };
            return refuse(
                kind,
                format!(
                    "a fix may change {path} alone, and this one changes {}",
                    stray.path
                ),
            );
        }
        let old = &target.module;
        let text = patch.first().map_or(&old.text, |edit| &edit.text);
        let change = FileChange::new(path, Some(old.text.clone()), Some(text.clone()));
        if let Some(breach) = Diff::new(vec![change]).review().breaches.first() {
            return Err(breach.refusal().into());
        }
        let changes = LineChanges::between(&old.text, text);
        changes.check_size(self.project.settings.max_patch_lines)?;
        self.check_encoding(patch)?;
        let function = case.red.function;
        let doc = function.doc.as_ref().map_or("", |doc| &doc.text);
        let citation = case.red.admitted.evidence.citation();
        let quote = citation.map_or("", |citation| &citation.text);
        let old_code = old.literals(0..old.text.len()).join("\n");
        let rules = without_examples(&format!("{doc}\n{quote}"), &function.name);
        changes.check_general(
            &case.red.admitted.test.text,
            &format!("{old_code}\n{rules}"),
        )?;

        let module = Module::parse(old.syntax, path, text.clone())?;
        if module.syntax_error.is_some() && old.syntax_error.is_none() {
            return refuse(RefusalKind::Syntax, "the patched file does not parse");
        }
        if citation.is_some() && specs.cite(&module, None, quote).is_none() {
            return refuse(
                RefusalKind::SourceChanged,
                "the patch rewrites the spec that it should follow",
            );
        }
        if inline_tests(old) != inline_tests(&module) {
            return refuse(
                RefusalKind::TestChanged,
                "the patch changes the file's own tests",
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

fn inline_tests(module: &Module) -> Vec<&str> {
    let is_test = |number: &u32| {
        module
            .inline_tests
            .iter()
            .any(|lines| lines.contains(number))
    };
    module
        .text
        .lines()
        .zip(1..)
        .filter(|(_, number)| is_test(number))
        .map(|(line, _)| line)
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_files_own_tests_are_told_from_its_source() {
        let text = "fn f() {}\n#[cfg(test)]\nmod tests {\n}\nfn g() {}\n";
        let syntax = crate::languages::of("a.rs".as_ref()).unwrap().source;
        let module = Module::parse(syntax, "a.rs".into(), text.into()).unwrap();
        assert_eq!(inline_tests(&module), ["#[cfg(test)]", "mod tests {", "}"]);
    }
}
