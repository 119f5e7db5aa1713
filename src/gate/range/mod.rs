//! The rules for a range of anybody's commits: which new tests are proven, and which guardrails were broken.
//!
//! It goes by what the runner reports in four trees: the base, the head, and each one's tests on
//! the other's source. The text of the diff says only which test became which, and why.

mod base_run;
mod blunted;
mod contradicted;
mod faults;
mod fuzz;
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

pub use lineage::Lineage;
pub use suites::Suites;
pub use trees::Range;

use super::Gate;
use crate::guardrails::{Breach, Diff, FileChange, Kind, Review, Version, kind_of};
use crate::journal::{RefusalKind, RepoPath};
use crate::project::is_prose;
use crate::settings::Settings;
use contradicted::OnBase;
use lineage::Case;

#[derive(Debug, Default)]
pub struct Verification {
    pub tests: Vec<Judged>,
    /// New tests that only time the code. They claim nothing, so there is nothing to prove.
    pub benchmarks: Vec<Case>,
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
    /// All that it was seen to notice is a crash: the base's own, or for a fuzz test, a planted one.
    ProvenByCrash,
    Benchmark,
    /// It was shown to be worthless or broken.
    Refused(RefusalKind),
    /// Nothing could be shown either way, as of a test for another platform.
    Undecided(RefusalKind),
}

impl Standing {
    pub fn is_proven(self) -> bool {
        matches!(
            self,
            Self::ProvenByFix | Self::ProvenByMutant | Self::ProvenByCrash
        )
    }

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
pub struct Verifier<'a> {
    gate: Gate<'a>,
    lineage: &'a Lineage<'a>,
    on_base: &'a OnBase,
    strict: bool,
    sources: RefCell<BTreeMap<RepoPath, Option<Rc<reach::Source>>>>,
}

impl<'a> Verifier<'a> {
    pub fn new(
        gate: Gate<'a>,
        lineage: &'a Lineage<'a>,
        on_base: &'a OnBase,
        strict: bool,
    ) -> Self {
        Self {
            gate,
            lineage,
            on_base,
            strict,
            sources: RefCell::default(),
        }
    }
}

/// The standing of the new tests, and the breaches that running shows.
pub struct Shown {
    pub tests: Vec<Judged>,
    pub breaches: Vec<Breach>,
}

impl Shown {
    /// For a suite that cannot run; `None` if the verdict needs it. The range itself may be what
    /// broke it, and then the answer is no in any case.
    pub fn by_text_alone(diff: &Diff, review: &Review, strict: bool) -> Option<Self> {
        let is_refused = review.breaches.iter().any(|it| strict || !it.excusable);
        let tests = review.new_tests.iter().copied().map(Judged::not_run);
        (is_refused || diff.changes.iter().all(is_doc)).then(|| Self {
            tests: tests.collect(),
            breaches: vec![],
        })
    }

    pub fn verdict(self, review: &Review, settings: &Settings, strict: bool) -> Verification {
        let mut breaches = merged(review, self.breaches, &self.tests);
        if strict {
            breaches.extend(strict::unearned_source_changes(
                review,
                &self.tests,
                settings,
            ));
        }
        let (notices, violations) = breaches.into_iter().partition(|it| it.excusable && !strict);
        let (benchmarks, tests): (Vec<_>, _) =
            (self.tests.into_iter()).partition(|it| it.standing == Standing::Benchmark);
        Verification {
            tests,
            benchmarks: benchmarks.into_iter().map(|it| it.case).collect(),
            violations,
            notices,
        }
    }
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
    // New rows are judged as tests.
    breaches.retain(|it| {
        let has_grown = (it.test.as_ref()).is_some_and(|id| review.grown_tables.contains(id));
        !(has_grown && it.kind == RefusalKind::TestChanged)
    });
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
