//! Proves one new test of a range: by the range's own change of source, or else by a mutant.

use std::cmp::Reverse;
use std::rc::Rc;
use std::slice;

use itertools::Itertools;

use super::{Judged, Standing, Verifier};
use crate::error::Result;
use crate::gate::mutant::{in_order, reached};
use crate::gate::patch_rules::LineChanges;
use crate::gate::{Failure, Gain, Green, Halt, Staged, Verdict, decided, headline, refuse};
use crate::guardrails::{Kind, Version, kind_of};
use crate::journal::{Edit, Refusal, RefusalKind, RepoPath, TestId};
use crate::project::Target;
use crate::runner::{Run, RunRequest, Selection};
use crate::source::Mutant;
use crate::testfile::{Placement, Skipped, Subject};

/// Nobody says what a person's test is about, so it gets this many times the mutants of a session's.
const PATIENCE: usize = 4;

/// A source file that a test runs, and what it runs of it.
pub struct Reach {
    pub target: Rc<Target>,
    pub green: Green,
}

impl Judged {
    pub(super) fn new(version: Version, standing: Standing, reason: impl Into<String>) -> Self {
        Self {
            id: version.id(),
            line: *version.test.lines.start(),
            standing,
            reason: reason.into(),
        }
    }
}

impl Verifier<'_> {
    pub(super) fn judge(&self, version: Version) -> Result<Judged> {
        Ok(match decided(self.prove(version))? {
            Ok((standing, reason)) => Judged::new(version, standing, reason),
            Err(Refusal { kind, detail }) => {
                Judged::new(version, Standing::Refused(kind), headline(&detail))
            }
        })
    }

    fn prove(&self, version: Version) -> Verdict<(Standing, String)> {
        let id = version.id();
        let undecided = |kind, reason: &str| Ok((Standing::Undecided(kind), reason.to_owned()));
        let skipped = version.file.skipped(version.test);
        if skipped == Skipped::Always {
            return refuse(
                RefusalKind::Skipped,
                "it is skipped, focused or expected to fail",
            );
        }
        if version.file.is_shadowed(version.test) {
            return refuse(
                RefusalKind::NotRun,
                "a later definition of the same name shadows it",
            );
        }
        let Some(unit) = self.gate.project.unit_of(&id.file) else {
            return undecided(
                RefusalKind::NotRun,
                "it belongs to no package with a working runner",
            );
        };
        let run = self.run_alone(unit, &id, &[], true)?;
        let suite = &self.gate.baseline.suites[unit];
        let is_in_suite = suite
            .passing
            .iter()
            .chain(&suite.unreliable)
            .any(|it| it.file == id.file);
        match Failure::of(&run) {
            Some(Failure::Skipped) => return undecided(RefusalKind::Skipped, "it is skipped here"),
            // A test behind a feature or a build tag, or of another suite than the one measured.
            Some(Failure::NotRun(why)) => {
                version.file.inspect(version.test, &Subject::unknown())?;
                return undecided(RefusalKind::NotRun, &headline(&why));
            }
            Some(failure @ Failure::Build(_))
                if suite.unloadable.contains(&Some(id.file.clone()))
                    && self.is_old_file(version) =>
            {
                return undecided(RefusalKind::BuildError, &headline(failure.message()));
            }
            Some(failure) => return Err(failure.refusal().into()),
            None if suite.unreliable.contains(&id) => {
                return refuse(
                    RefusalKind::Flaky,
                    "it passes alone, and fails in the suite",
                );
            }
            None if !is_in_suite => {
                return undecided(
                    RefusalKind::NotRun,
                    "the project's own test command does not run it",
                );
            }
            None => {}
        }
        let reaches = self.reaches(version, run)?;
        let mut faults = self.faults(version, &reaches)?;
        // People use the clock where its value does not matter. The reruns cannot show that it never does.
        let is_doubt = |fault: &mut Refusal| fault.kind == RefusalKind::Nondeterministic;
        let doubt = faults.extract_if(.., is_doubt).last();
        // Where a type, or the lack of a crash, is what the range changed, such a test is honest.
        let (weak, grave): (Vec<_>, Vec<_>) = faults.into_iter().partition(|fault| {
            !self.strict
                && matches!(
                    fault.kind,
                    RefusalKind::NoAssertion | RefusalKind::WeakAssertion
                )
        });
        if let Some(fault) = grave.into_iter().next() {
            return Err(fault.into());
        }
        let proof = match (
            self.failure_on_base(unit, version)?,
            weak.into_iter().next(),
        ) {
            (Some(Failure::Assertion(message)), _) => (
                Standing::ProvenByFix,
                format!(
                    "fails on the base and passes on the head: {}",
                    headline(&message)
                ),
            ),
            (Some(Failure::Raised(_) | Failure::Hung), Some(fault)) => {
                return undecided(fault.kind, "it shows only that a crash on the base is gone");
            }
            (_, Some(fault)) => return Err(fault.into()),
            (on_base, None) => match self.first_catch(version, &reaches)? {
                // A crash or a missing name shows only that the test runs, so it needed the mutant too.
                Some(caught) if on_base.is_some() => (
                    Standing::ProvenByFix,
                    format!("cannot pass on the base, and {caught}"),
                ),
                Some(caught) => (Standing::ProvenByMutant, caught),
                None => {
                    return undecided(
                        RefusalKind::NoMutantCaught,
                        "no mutant was found that it catches",
                    );
                }
            },
        };
        if let Some(reach) = reaches.first() {
            self.gate
                .check_stable(&reach.target, &Staged::committed(id), &[])?;
        }
        Ok(doubt.map_or(proof, |it| (Standing::Undecided(it.kind), it.detail)))
    }

    fn is_old_file(&self, version: Version) -> bool {
        let new_tests = self
            .review
            .new_tests
            .iter()
            .filter(|it| it.file.path == version.file.path);
        version.file.tests.len() > new_tests.count()
    }

    pub(super) fn run_alone(
        &self,
        unit: usize,
        id: &TestId,
        edits: &[Edit],
        coverage: bool,
    ) -> Result<Run> {
        self.gate.project.load(edits)?;
        let request = RunRequest::new(
            Selection::Tests(slice::from_ref(id)),
            self.gate.test_limit(unit),
        );
        self.gate.project.run(
            unit,
            "trials",
            &RunRequest {
                coverage,
                warm: true,
                ..request
            },
        )
    }

    /// The static faults, with each source file that the test runs, imports or names as its subject.
    fn faults(&self, version: Version, reaches: &[Reach]) -> Result<Vec<Refusal>> {
        let Version { file, test } = version;
        let project = self.gate.project;
        project.load(&[])?;
        let imported = project
            .parse(&file.path)
            .map(|it| it.imported_files(project.tree.files()));
        let is_named = |path: &&RepoPath| {
            path.file_name()
                .is_some_and(|name| test.text.contains(name))
        };
        let named = project.tree.files().iter().filter(is_named).cloned();
        let run = reaches.iter().map(|reach| reach.target.path().to_owned());
        let mut faults = file.faults(test, &Subject::unknown());
        for path in run
            .chain(imported.into_iter().flatten())
            .chain(named)
            .unique()
        {
            if kind_of(&path) == Kind::Source
                && let Some(target) = self.target(&path)?
            {
                let functions = target
                    .functions_among(&test.mentions)
                    .into_iter()
                    .map(|it| it.name.clone())
                    .collect_vec();
                faults.extend(file.faults(
                    test,
                    &Subject {
                        path: &path,
                        functions: &functions,
                    },
                ));
            }
        }
        faults.retain(|fault| match fault.kind {
            // Where real code runs, the mocks are of its collaborators.
            RefusalKind::MocksSubject => !reaches.iter().any(Reach::runs_logic),
            RefusalKind::ConfigChanged => self.strict,
            // The run has settled these.
            RefusalKind::Skipped | RefusalKind::Syntax => false,
            _ => true,
        });
        Ok(faults)
    }

    /// The source files that a passing test loads, the likeliest subject first.
    pub(super) fn reaches(&self, version: Version, run: Run) -> Result<Vec<Reach>> {
        let mut reaches = Vec::new();
        for (path, covered) in run.coverage.unwrap_or_default().files {
            if kind_of(&path) == Kind::Source
                && covered.lines_where(true).next().is_some()
                && let Some(target) = self.target(&path)?
            {
                reaches.push(Reach {
                    target,
                    green: Green {
                        covered,
                        elapsed: run.elapsed,
                    },
                });
            }
        }
        reaches.sort_by_key(|reach| {
            let is_named = !reach
                .target
                .functions_among(&version.test.mentions)
                .is_empty();
            Reverse((
                reach.runs_logic(),
                !self.changed_lines(&reach.target).is_empty(),
                is_named,
            ))
        });
        Ok(reaches)
    }

    fn changed_lines(&self, target: &Target) -> Vec<u32> {
        let changed = self
            .review
            .changed_source
            .iter()
            .filter(|it| it.new.path == target.path());
        let added = changed.flat_map(|it| LineChanges::between(&it.old.text, &it.new.text).added);
        added.map(|(line, _)| line).collect()
    }

    /// How the test ends with the range's changes of source undone. `None` if it passes.
    fn failure_on_base(&self, unit: usize, version: Version) -> Verdict<Option<Failure>> {
        let mut id = version.id();
        let mut edits = Vec::new();
        for file in &self.review.changed_source {
            let mut text = file.old.text.clone();
            if file.new.path == id.file {
                let Ok(placed) = file
                    .old
                    .place(&version.file.isolate(version.test), &Placement::default())
                else {
                    return Ok(None);
                };
                (text, id.name) = (placed.text, placed.name);
            }
            edits.push(Edit {
                path: file.old.path.clone(),
                text,
            });
        }
        if edits.is_empty() {
            return Ok(None);
        }
        Ok(Failure::of(&self.run_alone(unit, &id, &edits, false)?))
    }

    /// The mutants worth trying against a test: by turns, those near the change and those in functions that it names.
    pub(super) fn mutants<'r>(
        &self,
        version: Version,
        reaches: &'r [Reach],
    ) -> Vec<(&'r Reach, &'r Mutant)> {
        let ordered = |reach: &'r Reach, keep: &dyn Fn(&Mutant) -> bool| {
            let gain = Gain {
                lines: self.changed_lines(&reach.target),
                ..Gain::default()
            };
            let mutants = reached(&reach.target, &reach.green.covered).filter(|it| keep(it));
            in_order(mutants, &gain)
                .into_iter()
                .map(move |mutant| (reach, mutant))
        };
        let named = reaches.iter().flat_map(|reach| {
            let functions = reach.target.functions_among(&version.test.mentions);
            ordered(reach, &|mutant| {
                functions.iter().any(|it| it.qualified == mutant.function)
            })
        });
        let by_turns = reaches
            .iter()
            .flat_map(|reach| ordered(reach, &|_| true).enumerate())
            .sorted_by_key(|(turn, _)| *turn)
            .map(|(_, pair)| pair);
        let first_file = reaches
            .iter()
            .take(1)
            .flat_map(|reach| ordered(reach, &|_| true));
        let all = named.interleave(first_file.interleave(by_turns));
        all.unique_by(|(_, mutant)| std::ptr::from_ref(*mutant))
            .collect()
    }

    /// The mutant that the test catches, in words. `None` if there was none to try.
    fn first_catch(&self, version: Version, reaches: &[Reach]) -> Verdict<Option<String>> {
        let mut mutants = self.mutants(version, reaches);
        let limit = self.gate.project.settings.max_mutants * PATIENCE;
        let is_exhaustive = mutants.len() <= limit;
        mutants.truncate(limit);
        let staged = Staged::committed(version.id());
        for (reach, mutant) in &mutants {
            if self
                .gate
                .catch(
                    &reach.target,
                    &staged,
                    &version.test.text,
                    &reach.green,
                    mutant,
                )?
                .is_some()
            {
                let Mutant {
                    line,
                    before,
                    after,
                    ..
                } = mutant;
                return Ok(Some(format!(
                    "fails when {}:{line} `{before}` becomes `{after}`",
                    reach.target.path()
                )));
            }
        }
        let is_named = |(reach, mutant): &(&Reach, &Mutant)| {
            reach
                .target
                .functions_among(&version.test.mentions)
                .iter()
                .any(|it| it.qualified == mutant.function)
        };
        if !(is_exhaustive && mutants.iter().any(is_named)) {
            return Ok(None);
        }
        let files = mutants
            .iter()
            .map(|(reach, _)| reach.target.path())
            .unique()
            .join(", ");
        let detail = format!(
            "its assertions fail for none of the {} deliberate breaks of {files} that it runs",
            mutants.len()
        );
        Err(Halt::Refused(Refusal::new(
            RefusalKind::NoMutantCaught,
            detail,
        )))
    }
}

impl Reach {
    fn runs_logic(&self) -> bool {
        reached(&self.target, &self.green.covered).next().is_some()
    }
}
