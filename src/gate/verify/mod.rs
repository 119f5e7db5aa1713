//! The gate over anybody's commits: which new tests are proven, and which guardrails were broken.

mod new_tests;
mod old_tests;
#[cfg(test)]
mod tests;

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;

use camino::Utf8Path;
use itertools::Itertools;

use super::Gate;
use crate::error::{Error, ErrorKind, Result};
use crate::guardrails::{Breach, Diff, FileChange, Kind, Review, kind_of};
use crate::journal::{Journal, RefusalKind, RepoPath, TestId};
use crate::project::{Baseline, Project, SuiteRecord, Target};
use crate::runner::{RunRequest, Selection};
use crate::settings::Settings;
use crate::workspace::{ChangeKind, Repo};

pub struct Range<'a> {
    pub repo: &'a Repo,
    pub base: String,
    pub head: String,
}

#[derive(Debug, Default)]
pub struct Verification {
    pub tests: Vec<Judged>,
    pub violations: Vec<Breach>,
    pub notices: Vec<Breach>,
}

#[derive(Debug)]
pub struct Judged {
    pub id: TestId,
    pub line: u32,
    pub standing: Standing,
    pub reason: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Standing {
    /// It fails on the base's source, and passes on the head's.
    ProvenByFix,
    ProvenByMutant,
    /// It was shown to be worthless or broken.
    Refused(RefusalKind),
    /// Nothing could be shown either way, as of a test for another platform.
    Undecided(RefusalKind),
}

impl Standing {
    pub fn fails(self, strict: bool) -> bool {
        matches!(self, Self::Refused(_)) || (strict && matches!(self, Self::Undecided(_)))
    }
}

impl Verification {
    pub fn passes(&self, strict: bool) -> bool {
        self.violations.is_empty() && !self.tests.iter().any(|test| test.standing.fails(strict))
    }
}

/// The gate at the head of a range, with what the range changed.
struct Verifier<'a> {
    gate: Gate<'a>,
    review: &'a Review<'a>,
    strict: bool,
    targets: RefCell<BTreeMap<RepoPath, Option<Rc<Target>>>>,
}

pub fn verify(
    range: &Range,
    settings: &Settings,
    strict: bool,
    journal: &Journal,
) -> Result<Verification> {
    let diff = Diff::new(range.changes()?);
    let review = diff.review();
    let mut breaches = review.breaches.clone();
    let mut tests = Vec::new();
    if diff
        .changes
        .iter()
        .any(|change| kind_of(&change.path) != Kind::Other)
    {
        match run(range, &diff, &review, settings, strict, journal) {
            Ok((judged, found)) => {
                let is_news = |it: &Breach| {
                    it.test.is_none()
                        || !review
                            .breaches
                            .iter()
                            .any(|known| known.test == it.test && !known.excusable)
                };
                breaches.extend(found.into_iter().filter(is_news));
                tests = judged;
            }
            // The range itself may be what broke the suite, and the answer is no in any case.
            Err(error)
                if error.kind == ErrorKind::Unmeasurable
                    && breaches.iter().any(|it| strict || !it.excusable) =>
            {
                journal.warn(&error.message)?;
                let undecided = Standing::Undecided(RefusalKind::NotRun);
                tests.extend(
                    review
                        .new_tests
                        .iter()
                        .map(|&it| Judged::new(it, undecided, "the suite cannot be run")),
                );
            }
            Err(error) => return Err(error),
        }
    }
    if strict {
        breaches.extend(unearned_source_changes(&review, &tests, settings));
    }
    let (notices, violations) = breaches.into_iter().partition(|it| it.excusable && !strict);
    Ok(Verification {
        tests,
        violations,
        notices,
    })
}

/// Runs the suites at both ends, and each new or changed test.
fn run(
    range: &Range,
    diff: &Diff,
    review: &Review,
    settings: &Settings,
    strict: bool,
    journal: &Journal,
) -> Result<(Vec<Judged>, Vec<Breach>)> {
    let lenient = Settings {
        allow_red_baseline: true,
        ..settings.clone()
    };
    let mut project = Project::open(range.repo, &range.head, &lenient, &scope(diff), journal)?;
    journal.notice(format!(
        "running the suite at {:.7} and at {:.7}",
        range.head, range.base
    ))?;
    let baseline = project.measure(journal)?;
    project.tree.checkout(&range.base)?;
    let at_base = suites(&project, &baseline)?;
    project.tree.checkout(&range.head)?;
    let mostly_fails = |suite: &SuiteRecord| suite.failing().len() > suite.passing.len();
    if !settings.allow_red_baseline
        && baseline.red
        && at_base.iter().all(mostly_fails)
        && baseline.suites.iter().all(mostly_fails)
    {
        let failing = baseline.failing().into_iter().take(3).join(", ");
        return Err(Error::unmeasurable(format!(
            "most tests fail at both ends of the range, such as {failing}"
        ))
        .hint("`tw-loop coverage` names what the suite lacks; or pass --allow-red-baseline"));
    }
    let verifier = Verifier {
        gate: Gate {
            project: &project,
            baseline: &baseline,
        },
        review,
        strict,
        targets: RefCell::default(),
    };
    let mut tests = Vec::new();
    for (index, &test) in review.new_tests.iter().enumerate() {
        journal.notice(format!(
            "proving {} of {}: {}",
            index + 1,
            review.new_tests.len(),
            test.id()
        ))?;
        tests.push(verifier.judge(test)?);
    }
    // Only a test that catches nothing can be the victim of an installed copy of the code.
    let caught_nothing = |test: &Judged| {
        matches!(
            test.standing,
            Standing::Refused(RefusalKind::NoMutantCaught)
                | Standing::Undecided(RefusalKind::NoMutantCaught)
        )
    };
    let is_proven = |test: &Judged| !test.standing.fails(true);
    if tests.iter().any(caught_nothing) && !tests.iter().any(is_proven) {
        project.check_canary(&baseline)?;
    }
    let mut breaches = verifier.lost_catches()?;
    breaches.extend(old_tests::no_longer_passing(
        &mut project,
        range,
        review,
        &at_base,
        &baseline,
    )?);
    Ok((tests, breaches))
}

/// The changed files, or nothing (which means everything) if any may concern other packages.
fn scope(diff: &Diff) -> Vec<RepoPath> {
    let relevant = diff
        .changes
        .iter()
        .filter(|change| kind_of(&change.path) != Kind::Other);
    let is_local =
        |change: &&FileChange| change.new.is_some() && crate::languages::of(&change.path).is_some();
    let paths = relevant.map(|change| is_local(&change).then(|| change.path.clone()));
    paths.collect::<Option<_>>().unwrap_or_default()
}

/// How each suite stands at the worktree's commit.
fn suites(project: &Project, baseline: &Baseline) -> Result<Vec<SuiteRecord>> {
    let records = baseline.suites.iter().enumerate().map(|(unit, record)| {
        project.load(&[])?;
        let run = project.run(
            unit,
            "suite",
            &RunRequest::new(Selection::Suite, record.suite_limit()),
        )?;
        Ok(SuiteRecord::of(&run))
    });
    records.collect()
}

/// A session changes source only to turn a red test green, and by little.
fn unearned_source_changes(review: &Review, tests: &[Judged], settings: &Settings) -> Vec<Breach> {
    let fixes = tests
        .iter()
        .filter(|test| test.standing == Standing::ProvenByFix)
        .count();
    let breaches = review.changed_source.iter().filter_map(|file| {
        let lines = super::patch_rules::LineChanges::between(&file.old.text, &file.new.text);
        let is_test = |line: &u32| file.new.tests.iter().any(|test| test.lines.contains(line));
        let size = lines
            .added
            .iter()
            .filter(|(line, _)| !is_test(line))
            .count()
            + lines.removed;
        let (kind, detail) = match fixes {
            0 => (
                RefusalKind::SourceChanged,
                "source changed, and no new test fails without the change".to_owned(),
            ),
            _ if size <= fixes * settings.max_patch_lines => return None,
            _ => (
                RefusalKind::PatchTooLarge,
                format!(
                    "{size} lines changed, and `max_patch_lines` allows {} for each fix",
                    settings.max_patch_lines
                ),
            ),
        };
        Some(Breach::new(kind, &file.new.path, detail))
    });
    breaches.collect()
}

impl Range<'_> {
    fn changes(&self) -> Result<Vec<FileChange>> {
        let changes = self
            .repo
            .changes(&self.base, &self.head)?
            .into_iter()
            .map(|change| {
                let moved_from = match change.kind {
                    ChangeKind::Renamed { from } => Some(from),
                    _ => None,
                };
                let old_path = moved_from.as_ref().unwrap_or(&change.path);
                let matters = change.symlink
                    || [old_path, &change.path]
                        .iter()
                        .any(|it| kind_of(it) != Kind::Other);
                let read = |commit, path| {
                    if matters {
                        self.repo.read(commit, path)
                    } else {
                        Ok(None)
                    }
                };
                let (old, new) = (read(&self.base, old_path)?, read(&self.head, &change.path)?);
                Ok(FileChange {
                    path: change.path,
                    moved_from,
                    old,
                    new,
                    symlink: change.symlink,
                })
            });
        changes.collect()
    }
}

impl Verifier<'_> {
    /// `None` for a file that cannot be mutated.
    fn target(&self, path: &Utf8Path) -> Result<Option<Rc<Target>>> {
        if let Some(known) = self.targets.borrow().get(path) {
            return Ok(known.clone());
        }
        let target = match self.gate.project.target(path, &self.gate.baseline.coverage) {
            Err(error) if error.kind == ErrorKind::Unmeasurable => None,
            target => Some(Rc::new(target?)),
        };
        self.targets
            .borrow_mut()
            .insert(path.into(), target.clone());
        Ok(target)
    }
}
