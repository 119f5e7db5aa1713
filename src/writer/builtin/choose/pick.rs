//! A chosen case, with the checks that it makes and the mutants that they catch.

use std::collections::BTreeSet;

use itertools::Itertools;

use super::Goal;
use super::faults::{Catch, Fault};
use crate::explore::protocol::Check;
use crate::explore::search::Found;
use crate::source::{Function, Mutant};

/// A case that earned its place.
pub struct Pick<'a> {
    pub found: &'a Found,
    /// What it does that no earlier pick does.
    pub goals: BTreeSet<Goal>,
    /// The checks that it needs for that, by their places.
    pub checks: BTreeSet<usize>,
    /// The functions with a mutant on which one of those checks fails.
    pub proves: BTreeSet<&'a str>,
    /// Those mutants by number, each with whether an earlier pick catches it too.
    pub catches: Vec<(bool, usize)>,
    pub(super) needs: Vec<Need<'a>>,
}

impl Pick<'_> {
    /// It is there for more than mutants.
    pub fn covers(&self) -> bool {
        self.goals.iter().any(|it| it.fault().is_none())
    }
}

/// A mutant that a pick is there to catch, or that proves it.
pub(super) struct Need<'a> {
    pub function: &'a Function,
    pub mutant: Mutant,
    pub may_crash: bool,
}

/// The result; or, of a call that gives none, the change that shows the most faults.
fn main_check(faults: &[Fault], at: usize, found: &Found) -> Option<usize> {
    let checks = &found.outcome.checks;
    let shown = |check: &usize| {
        let catches = faults.iter().filter_map(|it| it.caught_by.get(&at));
        let shows = |it: &&Catch| matches!(it, Catch::Checks(failing) if failing.contains(check));
        catches.filter(shows).count()
    };
    let first = checks.first()?;
    let is_rival = |it: &usize| {
        *it == 0
            || !first.subject.is_empty()
                && checks[*it].subject == first.subject
                && checks[*it].view.starts_with("{0}.")
    };
    (0..checks.len()).filter(is_rival).rev().max_by_key(shown)
}

pub(super) fn pick<'a>(
    faults: &[Fault<'a>],
    at: usize,
    found: &'a Found,
    goals: BTreeSet<Goal>,
) -> Pick<'a> {
    let mut checks = BTreeSet::from_iter(main_check(faults, at, found));
    // Half of a pair is no result.
    let is_part = |it: &Check| it.subject.is_empty() && it.view.starts_with("{0}[");
    checks.extend((found.outcome.checks.iter()).positions(is_part).take(2));
    let (mut proves, mut catches) = (BTreeSet::new(), Vec::new());
    let (mut needs, mut proof) = (Vec::new(), None);
    for (index, fault) in faults.iter().enumerate() {
        let Some(catch) = fault.caught_by.get(&at) else {
            continue;
        };
        let need = || Need {
            function: fault.function,
            mutant: fault.mutant.clone(),
            may_crash: *catch == Catch::Crash,
        };
        let is_its_own = goals.iter().any(|it| it.fault() == Some(index));
        needs.extend(is_its_own.then(need));
        let Catch::Checks(failing) = catch else {
            continue;
        };
        proof.get_or_insert_with(need);
        let name = fault.function.qualified.as_str();
        let noticed = failing.is_empty() || failing.iter().any(|it| checks.contains(it));
        if !noticed && is_its_own {
            checks.extend(failing.first());
        }
        if noticed || is_its_own {
            proves.insert(name);
            catches.push((!is_its_own, fault.number));
        }
    }
    if needs.iter().all(|it| it.may_crash) {
        needs.extend(proof);
    }
    Pick {
        needs,
        found,
        goals,
        checks,
        proves,
        catches,
    }
}
