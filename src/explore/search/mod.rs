//! Explores inputs in generations, guided by the lines and comparisons that they reach.
//!
//! Budgets count probes and lines, so that one seed gives the same cases unless the lab's time runs out.

mod align;
mod archive;
mod beliefs;
mod case;
mod chains;
mod checks;
mod edits;
mod fit;
mod found;
mod invent;
mod learn;
mod legibility;
mod pattern;
mod progress;
mod seeds;
mod sharing;
mod shrink;
mod steer;
mod stock;
mod themes;
mod vary;

pub(super) use beliefs::believed_kinds;
pub use case::{Case, Invocation};
pub use found::Found;
pub(super) use invent::Inventor;
pub(super) use seeds::calls_of;
pub use shrink::Shortfall;
pub(super) use steer::{rewrites, variants};
pub(super) use stock::Stock;
pub(super) use themes::is_plausible;

use std::collections::{BTreeSet, HashSet};

use fastrand::Rng;
use itertools::Itertools;

use super::Subject;
use super::lab::Lab;
use crate::error::Result;
use crate::explore::protocol::{Detail, Outcome, Probe};
use crate::explore::read::is_word;
use crate::explore::{Expr, Kind, Role};
use archive::Archive;
use progress::Progress;

/// The lines that one case may run.
pub const STEPS: u64 = 10_000;
const MAX_GENERATIONS: u32 = 40;
/// Generations in which undeclared parameters are tried with all kinds of values.
const TRIALS: u32 = 2;
/// Generations in a row that may close no gap.
const FRUITLESS: u32 = 5;
/// A probe costs as much as this many lines of the module.
const STEPS_PER_PROBE: u64 = 150;
const MAX_VARIABLES: usize = 4;
/// The earlier cases that a fresh one is crossed with.
const CROSSED: usize = 5;

pub struct Search<'a> {
    subject: &'a Subject<'a>,
    means: Means,
    tried: HashSet<Probe>,
    /// In probes, with more for those that ran many lines.
    spent: usize,
    progress: Vec<Progress>,
    archive: Archive,
}

/// What cases are made from, as far as the search has learnt it.
struct Means {
    stock: Stock,
    kinds: Vec<Vec<Kind>>,
    mutators: Vec<usize>,
    chains: Vec<Invocation>,
    rng: Rng,
}

impl Means {
    fn inventor<'a>(&'a mut self, subject: &'a Subject<'a>, callee: usize) -> Inventor<'a> {
        Inventor {
            subject,
            stock: &self.stock,
            kinds: &self.kinds,
            mutators: &self.mutators,
            chains: &self.chains,
            rng: &mut self.rng,
            callee,
        }
    }
}

/// What a search leaves.
pub struct Harvest {
    /// The cases that a test could hold.
    pub found: Vec<Found>,
    /// For each callee, what kept it from giving a result.
    pub obstacles: Vec<Option<String>>,
    /// For each callee, what it was most often stopped for, completing "it …".
    pub effects: Vec<Option<String>>,
}

/// In probes, with more for one that ran many lines.
pub(super) fn cost(outcome: &Outcome) -> usize {
    1 + (outcome.steps / STEPS_PER_PROBE) as usize
}

impl<'a> Search<'a> {
    /// Each `pass` over one module makes other choices.
    pub fn new(subject: &'a Subject<'a>, pass: u32) -> Self {
        let stock = Stock::gather(subject);
        Self {
            means: Means {
                kinds: believed_kinds(subject, &stock),
                mutators: Vec::new(),
                chains: Vec::new(),
                rng: Rng::with_seed(subject.seed.wrapping_add(pass.into())),
                stock,
            },
            progress: subject
                .callees
                .iter()
                .map(|_| Progress::default())
                .collect(),
            archive: Archive::default(),
            tried: HashSet::new(),
            spent: 0,
            subject,
        }
    }

    /// Explores the `wanted` callees with about `budget` probes. `open` holds the lines to reach.
    pub fn run(
        &mut self,
        lab: &mut Lab,
        wanted: &BTreeSet<usize>,
        open: &BTreeSet<u32>,
        budget: usize,
    ) -> Result<Harvest> {
        let (mut closed, mut fruitless) = (0, 0);
        for _ in 0..MAX_GENERATIONS {
            let now = self.archive.ways_through(open) + self.archive.typical.len();
            fruitless = if now > closed { 0 } else { fruitless + 1 };
            closed = now;
            let reached = self.archive.lines();
            let missing = open.difference(&reached).copied().collect();
            let active = (0..self.progress.len())
                .filter(|it| self.is_active(*it, wanted, &missing))
                .collect_vec();
            if active.is_empty()
                || self.spent > budget
                || fruitless > FRUITLESS
                || !lab.has_time_to_search()
            {
                break;
            }
            let share = (budget / 12 / active.len()).clamp(16, 120);
            let cases = active
                .iter()
                .flat_map(|callee| self.generation(*callee, share))
                .collect();
            let fresh = self.try_cases(lab, cases)?;
            let mut unsettled = active;
            unsettled.retain(|it| !self.progress[*it].is_settled);
            let challenges = unsettled
                .iter()
                .flat_map(|it| self.challenges(*it))
                .collect();
            let fresh = [fresh, self.try_cases(lab, challenges)?].concat();
            self.follow(lab, &fresh, wanted)?;
            self.learn_chains(lab)?;
            unsettled.into_iter().for_each(|it| self.settle(it));
        }
        let found = self.archive.found.iter();
        Ok(Harvest {
            found: found
                .filter(|it| it.usable && wanted.contains(&it.callee()))
                .cloned()
                .collect(),
            obstacles: self.progress.iter().map(Progress::obstacle).collect(),
            effects: self.progress.iter().map(Progress::usual_effect).collect(),
        })
    }

    fn is_active(&self, callee: usize, wanted: &BTreeSet<usize>, missing: &BTreeSet<u32>) -> bool {
        let (progress, callees) = (&self.progress[callee], &self.subject.callees);
        let entry = &callees[callee].entry;
        if progress.is_hopeless() {
            return false;
        }
        if !wanted.contains(&callee) {
            // It may still build or prepare an object that a wanted one needs.
            let sibling = wanted.iter().any(|it| {
                entry.receiver.is_some() && callees[*it].entry.receiver == entry.receiver
            });
            return progress.age < TRIALS
                && progress.stale < 4
                && (sibling || entry.constructs.is_some());
        }
        let own = callees[callee].function.is_some_and(|it| {
            missing
                .range(*it.lines.start()..=*it.lines.end())
                .next()
                .is_some()
        });
        let patience = if own || !self.archive.typical.contains(&callee) {
            7
        } else if progress.leads.is_empty() {
            2
        } else {
            4
        };
        progress.stale < patience || (progress.age <= TRIALS && progress.stale < 7)
    }

    fn generation(&mut self, callee: usize, share: usize) -> Vec<Case> {
        let parents = self.archive.parents(callee);
        let progress = &mut self.progress[callee];
        let vague = self.subject.callees[callee]
            .parameters
            .iter()
            .any(|it| !it.declared || it.kind.is_vague());
        let trial = vague && (progress.age < TRIALS || !parents.iter().any(|it| it.usable));
        let mut inventor = self.means.inventor(self.subject, callee);
        let mut cases = Vec::new();
        if progress.age == 0 {
            cases.extend(
                inventor.stock.seeds[callee]
                    .iter()
                    .filter_map(|seed| inventor.completed(seed)),
            );
        }
        inventor.rng.shuffle(&mut progress.leads);
        cases.extend(progress.leads.drain(..progress.leads.len().min(share)));
        progress.leads.truncate(8 * share);
        for attempt in 0..share {
            let parent = inventor
                .pick(&parents)
                .filter(|_| !trial && attempt % 4 != 0);
            cases.extend(match parent {
                Some(parent) if attempt % 8 == 1 => inventor.misuse(&parent.case),
                Some(parent) if attempt % 8 == 2 => {
                    (inventor.pick(&parents)).and_then(|it| inventor.cross(&parent.case, &it.case))
                }
                Some(parent) => inventor.vary(&parent.case),
                None => inventor
                    .invocation(callee, trial && attempt % 3 != 0)
                    .and_then(|call| inventor.case(call)),
            });
        }
        progress.age += u32::from(!cases.is_empty());
        progress.stale += 1;
        cases
    }

    /// Runs the cases that are new, and returns the places of those that reached something new.
    fn try_cases(&mut self, lab: &mut Lab, cases: Vec<Case>) -> Result<Vec<usize>> {
        let subject = self.subject;
        let (cases, probes): (Vec<_>, Vec<_>) = cases
            .into_iter()
            .map(|case| case.fitted(subject))
            .filter(|case| !case.values().any(|it| subject.is_unwieldy(it, 20)))
            .filter(|case| subject.dialect.scenery.can_set(case))
            .filter(|case| !case.values().any(|it| it.any(&Expr::repeats_a_key)))
            .filter_map(|case| {
                let probe = case.probe(self.subject, self.progress[case.call.callee].frozen);
                self.tried.insert(probe.clone()).then_some((case, probe))
            })
            .unzip();
        let outcomes = lab.probe(probes.clone(), Detail::Trace, STEPS)?;
        let mut fresh = Vec::new();
        for ((case, probe), outcome) in cases.into_iter().zip(probes).zip(outcomes) {
            let callee = case.call.callee;
            self.spent += cost(&outcome);
            self.supply(&case, &outcome);
            if !self.progress[callee].note(&probe, &outcome, subject.api.can_freeze) {
                continue;
            }
            let found = Found::new(
                self.subject,
                case,
                probe,
                outcome,
                &self.means.stock,
                &self.means.kinds,
            );
            self.learn(&found);
            let own = self.subject.callees[callee].function.map(|it| &it.lines);
            if self.archive.add(found, own) {
                self.progress[callee].stale = 0;
                fresh.push(self.archive.found.len() - 1);
            }
        }
        Ok(fresh)
    }

    /// Queues `case` again, with a variable that it was stopped for.
    fn supply(&mut self, case: &Case, outcome: &Outcome) {
        let (callee, name) = (case.call.callee, outcome.wants.as_str());
        // Another name is most likely one of our own made-up texts.
        let is_real = (self.subject.dialect.scenery.role)(name) == Role::Input
            || !outcome.offers.is_empty()
            || name.chars().all(|c| is_word(c) && !c.is_lowercase())
            || self.subject.module.text.contains(name);
        if name.is_empty() || !is_real || case.variables.len() >= MAX_VARIABLES {
            return;
        }
        let mut inventor = self.means.inventor(self.subject, callee);
        let leads = inventor.with_variable(case, name, &outcome.offers);
        self.progress[callee].leads.extend(leads);
    }

    /// Queues the neighbours of the fresh cases, and the cases that their comparisons suggest.
    fn follow(&mut self, lab: &mut Lab, fresh: &[usize], wanted: &BTreeSet<usize>) -> Result<()> {
        let fresh = fresh.iter().map(|at| &self.archive.found[*at]);
        let fresh = fresh
            .filter(|it| wanted.contains(&it.callee()))
            .collect_vec();
        let probes = fresh.iter().map(|it| it.probe.clone()).collect();
        for (found, outcome) in fresh
            .into_iter()
            .zip(lab.probe(probes, Detail::Operands, STEPS)?)
        {
            let mut inventor = self.means.inventor(self.subject, found.callee());
            let mut near = inventor.with_edges(&found.case);
            near.extend((0..2).filter_map(|_| inventor.with_second_item(&found.case)));
            // A new way through the code may show itself only with the other values of an earlier case.
            let parents = self.archive.parents(found.callee()).into_iter();
            let others = parents.filter(|it| it.usable && it.is_typical());
            let others = others.k_smallest_by_key(CROSSED, |it| it.cost);
            near.extend(others.flat_map(|it| vary::crossings(&found.case, &it.case)));
            self.progress[found.callee()].leads.extend(near);
            let mut comparisons = outcome.comparisons;
            inventor.rng.shuffle(&mut comparisons);
            let progress = &mut self.progress[found.callee()];
            let worth = comparisons
                .iter()
                .map(|it| (it, progress.leads_for(&it.right)));
            for (comparison, most) in worth.filter(|it| it.1 > 0).take(30).collect_vec() {
                let mut leads = inventor.steer(&found.case, comparison);
                inventor.rng.shuffle(&mut leads);
                let new = leads.into_iter().filter(|it| *it != found.case).take(most);
                progress.leads.extend(new);
            }
        }
        Ok(())
    }
}
