//! Reruns a test in other settings and orders. One failure refuses it.

use std::slice;
use std::sync::LazyLock;

use regex::Regex;

use super::compare::failure_of;
use super::regressions::{Part, State, regressions};
use super::trial::Purpose;
use super::{Failure, Gate, Halt, Staged, Verdict, headline, refuse};
use crate::journal::{Edit, RefusalKind};
use crate::pattern::pattern;
use crate::project::{SuiteRecord, Target};
use crate::runner::{RunRequest, Selection};
use crate::testfile::TestFile;
use crate::workspace::{LATER, NOT_LATER};

/// The variation from which runners also reverse the order.
const REORDERED: u32 = 2;

impl Gate<'_> {
    /// Returns the number of runs. `without` is the tree that the test joins.
    pub fn check_stable(&self, target: &Target, staged: &Staged, without: &[Edit]) -> Verdict<u32> {
        self.check_impersonal(&staged.edits, &target.module.text)?;
        self.check_portable(target, staged)?;
        let runner = self.project.units[target.unit].runner();
        if runner.interpreter(&self.project.tree).is_none() {
            return self.rerun(target, staged, without);
        }
        // A test that reads the code's text catches mutants too. Where it costs no build, the reruns
        // therefore see the same code with other spacing.
        let mut respaced = staged.clone();
        respaced.edits = with_other_spacing(target, &staged.edits);
        match self.rerun(target, &respaced, &with_other_spacing(target, without)) {
            Err(Halt::Refused(refusal))
                if refusal.kind == RefusalKind::Flaky
                    && self
                        .failure_on(target, &staged.id, &respaced.edits)?
                        .is_some()
                    && self
                        .failure_on(target, &staged.id, &staged.edits)?
                        .is_none() =>
            {
                refuse(
                    RefusalKind::ReadsSource,
                    "it fails once the code is spaced differently; check what the code does, not its text",
                )
            }
            verdict => verdict,
        }
    }

    fn rerun(&self, target: &Target, staged: &Staged, without: &[Edit]) -> Verdict<u32> {
        let has_neighbours = self.baseline.suites[target.unit]
            .passing
            .iter()
            .any(|id| id.file == staged.id.file);
        let test = self.project.tree.read(&staged.id.file)?.unwrap_or_default();
        let test = staged.text_of(&staged.id.file).unwrap_or(&test);
        // Loaded once, so that a test which depends on what its last run left behind shows it.
        self.project.load(&staged.edits)?;
        self.check_variations(&[&target.module.text, test], |variation| {
            if variation == REORDERED
                && has_neighbours
                && self.check_reordered(target, staged, without)?
            {
                return Ok(None);
            }
            let run = self.run_loaded(target.unit, &staged.id, Purpose::Rerun(variation))?;
            Ok(Failure::of(&run).map(|failure| failure.message().to_owned()))
        })
    }

    /// Asks for the `failure` of tests under each variation that suits their `code`. Returns how many.
    pub(super) fn check_variations(
        &self,
        code: &[&str],
        failure: impl Fn(u32) -> Verdict<Option<String>>,
    ) -> Verdict<u32> {
        let runs = self.project.settings.stability_runs;
        for variation in 1..=runs {
            if let Some(message) = failure(sound(variation, code.iter().copied()))? {
                return flaky(&message);
            }
        }
        Ok(runs)
    }

    /// Runs the test's whole file backwards. Returns whether that showed the test itself passing.
    fn check_reordered(&self, target: &Target, staged: &Staged, without: &[Edit]) -> Verdict<bool> {
        let record = &self.baseline.suites[target.unit];
        let run_file = || {
            let request = RunRequest::new(
                Selection::Files(slice::from_ref(&staged.id.file)),
                record.suite_limit(),
            );
            self.project.run(
                target.unit,
                "reruns",
                &RunRequest {
                    variation: REORDERED,
                    warm: true,
                    ..request
                },
            )
        };
        let run = run_file()?;
        let with = SuiteRecord::of(&run);
        if with.unreliable.contains(&staged.id) {
            return flaky(failure_of(&run, &staged.id));
        }
        let rerun = |state| -> Verdict<_> {
            if state == State::After {
                return Ok(run_file()?);
            }
            self.project.load(without)?;
            let run = run_file()?;
            self.project.load(&staged.edits)?;
            Ok(run)
        };
        // Only those that fail: the run of the whole suite notices the rest.
        let before = SuiteRecord {
            unreliable: &with.unreliable - &record.passing,
            ..SuiteRecord::default()
        };
        let found = regressions(&before, &run, rerun)?;
        match found.broken.keys().find_map(Part::test) {
            Some(old) => refuse(
                RefusalKind::BreaksSuite,
                format!(
                    "{old} fails when it runs after this test; undo what the test changes: {}",
                    headline(failure_of(&run, old))
                ),
            ),
            None => Ok(with.passing.contains(&staged.id)),
        }
    }
}

/// The variation, less the later date if the code may compare the time with a clock that is not moved.
pub(super) fn sound<'a>(variation: u32, texts: impl IntoIterator<Item = &'a str>) -> u32 {
    static OTHER_CLOCK: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r#"\b(?:st_|get)?(?:[mca]|birth)time(?:Ms|_ns)?\b|\butime|CURRENT_(?:TIME|DATE)|\('now'|func\.now|\bN(?:ow|OW)\(\)"#,
        )
    });
    match variation {
        LATER if texts.into_iter().any(|text| OTHER_CLOCK.is_match(text)) => NOT_LATER,
        _ => variation,
    }
}

fn with_other_spacing(target: &Target, edits: &[Edit]) -> Vec<Edit> {
    let path = target.path();
    let (own, mut others): (Vec<_>, Vec<_>) =
        edits.iter().cloned().partition(|edit| edit.path == path);
    let text = own.first().map_or(&target.module.text, |edit| &edit.text);
    let text = TestFile::parse(target.language.tests, path, text).respaced();
    others.push(Edit {
        path: path.into(),
        text,
    });
    others
}

fn flaky<T>(message: &str) -> Verdict<T> {
    refuse(
        RefusalKind::Flaky,
        format!(
            "it passed, then failed with another date, time zone, home, user, host, secret, hash seed or order: {}",
            headline(message)
        ),
    )
}
