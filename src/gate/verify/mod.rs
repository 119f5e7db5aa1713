//! The gate over anybody's commits: which new tests are proven, and which guardrails were broken.
//!
//! It goes by what the runner reports in four trees: the base, the head, and each one's tests on
//! the other's source. The text of the diff says only which test became which, and why.

mod blunted;
mod contradicted;
mod faults;
mod lineage;
mod losses;
mod proof;
mod reach;
mod strict;
mod suites;
#[cfg(test)]
mod tests;
mod trees;

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;

use itertools::Itertools;

pub use trees::Range;

use super::Gate;
use crate::error::{Error, ErrorKind, Result};
use crate::guardrails::{Breach, Diff, FileChange, Kind, Review, Version, kind_of};
use crate::journal::{Journal, RefusalKind, RepoPath};
use crate::project::{Project, SuiteRecord, is_prose};
use crate::runner::Run;
use crate::settings::Settings;
use contradicted::OnBase;
use lineage::{Case, Lineage};
use suites::Suites;

#[derive(Debug, Default)]
pub struct Verification {
    pub tests: Vec<Judged>,
    pub violations: Vec<Breach>,
    pub notices: Vec<Breach>,
}

#[derive(Debug)]
pub struct Judged {
    pub case: Case,
    /// `None` for a test that no changed text declares.
    pub line: Option<u32>,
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

impl Judged {
    fn not_run(text: Version) -> Self {
        Self {
            case: Case::whole(text.id()),
            line: Some(*text.test.lines.start()),
            standing: Standing::Undecided(RefusalKind::NotRun),
            reason: "the suite cannot be run".to_owned(),
        }
    }

    fn caught_nothing(&self) -> bool {
        let kind = RefusalKind::NoMutantCaught;
        [Standing::Refused(kind), Standing::Undecided(kind)].contains(&self.standing)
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
    lineage: &'a Lineage<'a>,
    on_base: &'a OnBase,
    strict: bool,
    sources: RefCell<BTreeMap<RepoPath, Option<Rc<reach::Source>>>>,
}

pub fn verify(
    range: &Range,
    settings: &Settings,
    strict: bool,
    journal: &Journal,
) -> Result<Verification> {
    let diff = range.diff()?;
    let review = diff.review();
    // The range itself may be what broke the suite, and then the answer is no in any case.
    let is_refused = review.breaches.iter().any(|it| strict || !it.excusable);
    let is_docs = diff.changes.iter().all(is_doc);
    let (tests, found) = match run(range, (&diff, &review), settings, strict, journal) {
        Err(error) if error.kind == ErrorKind::Unmeasurable && (is_refused || is_docs) => {
            journal.warn(format!("the suite cannot be run: {}", error.message))?;
            let tests = review.new_tests.iter().copied().map(Judged::not_run);
            (tests.collect(), vec![])
        }
        outcome => outcome?,
    };
    let mut breaches = merged(&review, found, &tests);
    if strict {
        breaches.extend(strict::unearned_source_changes(&review, &tests, settings));
    }
    let (notices, violations) = breaches.into_iter().partition(|it| it.excusable && !strict);
    Ok(Verification {
        tests,
        violations,
        notices,
    })
}

/// The standing of the new tests, and the breaches that running shows.
fn run(
    range: &Range,
    (diff, review): (&Diff, &Review),
    settings: &Settings,
    strict: bool,
    journal: &Journal,
) -> Result<(Vec<Judged>, Vec<Breach>)> {
    let lenient = Settings {
        allow_red_baseline: true,
        ..settings.clone()
    };
    let project = Project::open(range.repo, &range.head, &lenient, &scope(diff), journal)?;
    journal.notice(format!(
        "running the suite at {:.7} and at {:.7}",
        range.head, range.base
    ))?;
    let (mut suites, base, head) = Suites::open(project, range, journal)?;
    if !settings.allow_red_baseline {
        check_not_mostly_red(&base, &head)?;
    }
    let lineage = &Lineage::new(diff, review, base, head);
    let new_cases = lineage.new_cases();
    let mut breaches = lineage.regressions(&mut suites, range)?;
    let new_tests = new_cases.iter().map(|it| it[0].test.clone()).collect();
    let (crossed, on_base) = lineage.cross(&mut suites, range, new_tests)?;
    breaches.extend(crossed);
    suites.project.tree.checkout(&range.head)?;
    let verifier = Verifier {
        gate: suites.gate(),
        lineage,
        on_base: &on_base,
        strict,
        sources: RefCell::default(),
    };
    let tests = verifier.judge_all(&new_cases, journal)?;
    breaches.extend(verifier.blunted()?);
    breaches.extend(verifier.replaced(&tests)?);
    // Only a test that catches nothing can be the victim of an installed copy of the code.
    if tests.iter().any(Judged::caught_nothing) && tests.iter().all(|it| it.standing.fails(true)) {
        let baseline = suites.project.measure(journal)?;
        suites.project.check_canary(&baseline)?;
    }
    Ok((tests, breaches))
}

/// What the text shows and what running `found`, with each test named once, for the gravest.
fn merged(review: &Review, mut found: Vec<Breach>, tests: &[Judged]) -> Vec<Breach> {
    let is_refused = |id: &_| {
        tests
            .iter()
            .any(|it| it.case.test == *id && it.standing.fails(false))
    };
    found.retain(|it| {
        it.kind != RefusalKind::BreaksSuite || !it.test.as_ref().is_some_and(is_refused)
    });
    found.sort_by_key(|it| it.excusable);
    let mut breaches = review.breaches.clone();
    let mut named = vec![];
    for breach in found {
        let is_same = |it: &Breach| it.test.is_some() && it.test == breach.test;
        // Running tells more than the text of why a test was deleted.
        let stands =
            |it: &Breach| is_same(it) && !it.excusable && it.kind != RefusalKind::TestDeleted;
        if !named.iter().any(is_same) && !breaches.iter().any(stands) {
            let old = breach.test.as_ref().and_then(|it| review.old_tests.get(it));
            let was_edited = !breach.excusable && matches!(old, Some((_, Some(_))));
            breaches
                .retain(|it| !is_same(it) || (it.kind == RefusalKind::TestChanged && was_edited));
            named.push(breach);
        }
    }
    [breaches, named].concat()
}

fn is_doc(change: &FileChange) -> bool {
    kind_of(&change.path) == Kind::Other && is_prose(&change.path)
}

/// The changed tests, or nothing (which means everything) if a change may concern other packages.
fn scope(diff: &Diff) -> Vec<RepoPath> {
    let is_local = |it: &FileChange| {
        kind_of(&it.path) == Kind::Test
            && it.new.is_some()
            && crate::languages::of(&it.path).is_some()
    };
    let paths = diff
        .changes
        .iter()
        .map(|it| is_local(it).then(|| it.path.clone()));
    paths.collect::<Option<_>>().unwrap_or_default()
}

fn check_not_mostly_red(base: &Run, head: &Run) -> Result<()> {
    let records = [base, head].map(SuiteRecord::of);
    if records
        .iter()
        .any(|it| it.failing().len() <= it.passing.len())
    {
        return Ok(());
    }
    let failing = records[1].failing().into_iter().take(3).join(", ");
    Err(Error::unmeasurable(format!(
        "most tests fail at both ends of the range, such as {failing}"
    ))
    .hint("`tw-loop coverage` names what the suite lacks; or pass --allow-red-baseline"))
}
