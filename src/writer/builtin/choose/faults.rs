//! Runs cases against broken copies of the code, to learn which case tells which one apart.

use std::collections::{BTreeMap, BTreeSet};

use fastrand::Rng;
use itertools::Itertools;

use crate::error::Result;
use crate::explore::Edited;
use crate::explore::lab::Lab;
use crate::explore::protocol::{Arc, End, Outcome, Probe};
use crate::explore::search::Found;
use crate::source::{Function, Mutant};
use crate::writer::builtin::target::Target;

const MAX_FAULTS: usize = 600;
/// Every fault meets a few cases. One that they all miss, or miss on one side of its condition, meets more.
const CASES_PER_PASS: [usize; 2] = [10, 40];

pub struct Fault<'a> {
    pub function: &'a Function,
    pub mutant: Mutant,
    /// Its place among the module's mutants.
    pub number: usize,
    /// The suite is not known to catch it.
    pub open: bool,
    /// By the place of the case among those found.
    pub caught_by: BTreeMap<usize, Catch>,
}

impl Fault<'_> {
    /// If it negates a condition, the ways out of that which a case takes.
    pub fn sides<'f>(&self, found: &'f Found) -> impl Iterator<Item = Arc> + use<'f> {
        let line = (self.mutant.negates()).then_some(self.mutant.statement_line as i32);
        let arcs = found.outcome.arcs.iter().copied();
        arcs.filter(move |(from, _)| Some(*from) == line)
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Catch {
    /// These checks would fail, by their places. None for an error that did not come.
    Checks(Vec<usize>),
    Crash,
}

/// How a test that expects `usual` would notice `broken`.
pub fn catch(target: &Target, usual: &Outcome, broken: &Outcome) -> Option<Catch> {
    match (&usual.error, broken.end) {
        (_, End::Invalid | End::Effect) => None,
        (Some(_), End::Returned) => Some(Catch::Checks(Vec::new())),
        (None, End::Returned) => {
            let holds = |check: &crate::explore::protocol::Check| {
                let same = broken.checks.iter().find(|it| it.place() == check.place());
                same.is_some_and(|it| {
                    it.value == check.value
                        || target
                            .read(&it.value)
                            .agrees_with(&target.read(&check.value))
                })
            };
            let failing = usual
                .checks
                .iter()
                .positions(|check| !holds(check))
                .collect_vec();
            (!failing.is_empty()).then_some(Catch::Checks(failing))
        }
        (Some(error), End::Raised)
            if broken
                .error
                .as_ref()
                .is_some_and(|it| it.lineage.contains(&error.class)) =>
        {
            None
        }
        _ => Some(Catch::Crash),
    }
}

/// A seeded sample of the mutants for which `wanted` holds, in order.
pub fn sample<'a>(
    target: &Target<'a>,
    wanted: impl Fn(&Mutant) -> bool,
    open: impl Fn(&Mutant) -> bool,
) -> Vec<Fault<'a>> {
    let brief = target.brief;
    let mut mutants = brief
        .module
        .mutants()
        .into_iter()
        .enumerate()
        .filter(|(_, it)| wanted(it))
        .collect_vec();
    Rng::with_seed(brief.settings.seed).shuffle(&mut mutants);
    mutants.sort_by_key(|(_, it)| !brief.survivors.contains(it));
    mutants.truncate(MAX_FAULTS);
    mutants.sort_by_key(|(_, it)| it.bytes.start);
    let fault = |(number, mutant): (usize, Mutant)| {
        Some(Fault {
            function: brief
                .module
                .functions
                .iter()
                .find(|it| it.bytes.contains(&mutant.bytes.start))?,
            open: open(&mutant),
            mutant,
            number,
            caught_by: BTreeMap::new(),
        })
    };
    mutants.into_iter().filter_map(fault).collect()
}

pub fn run<'p>(
    target: &Target,
    lab: &mut Lab,
    trials: impl Iterator<Item = (&'p Function, &'p Mutant, Vec<(&'p Probe, &'p Outcome)>)>,
) -> Result<Vec<Vec<Option<Catch>>>> {
    let (jobs, usual): (Vec<_>, Vec<_>) = trials
        .map(|(function, mutant, cases)| {
            let text = target.module.mutated(mutant);
            let edited = Edited {
                function,
                text: &text,
            };
            let steps = cases
                .iter()
                .map(|(_, outcome)| outcome.steps)
                .max()
                .unwrap_or_default();
            let probes = cases.iter().map(|(probe, _)| (*probe).clone()).collect();
            (lab.edited(edited, probes, 4 * steps + 1000), cases)
        })
        .unzip();
    let compare = |(broken, usual): (Vec<Outcome>, Vec<(&Probe, &Outcome)>)| {
        broken
            .iter()
            .zip(usual)
            .map(|(broken, (_, usual))| catch(target, usual, broken))
            .collect()
    };
    Ok(lab
        .run_while_in_time(&jobs)?
        .into_iter()
        .zip(usual)
        .map(compare)
        .collect())
}

/// Closes the faults that tests with these probes catch.
pub fn close(
    target: &Target,
    lab: &mut Lab,
    faults: &mut [Fault],
    known: &[(Probe, Outcome)],
) -> Result<()> {
    let reaching = |fault: &Fault| {
        let reaches = |outcome: &Outcome| {
            outcome
                .arcs
                .iter()
                .any(|(_, to)| *to == fault.mutant.statement_line as i32)
        };
        known
            .iter()
            .filter(|(_, outcome)| reaches(outcome))
            .map(|(probe, outcome)| (probe, outcome))
            .take(12)
            .collect_vec()
    };
    let places = faults
        .iter()
        .positions(|it| it.open && !reaching(it).is_empty())
        .collect_vec();
    let results = run(
        target,
        lab,
        places.iter().map(|at| {
            (
                faults[*at].function,
                &faults[*at].mutant,
                reaching(&faults[*at]),
            )
        }),
    )?;
    for (at, catches) in places.into_iter().zip(results) {
        faults[at].open = catches.iter().all(Option::is_none);
    }
    Ok(())
}

/// Fills in `caught_by`. `order` lists the cases, the most promising first.
pub fn try_cases(
    target: &Target,
    lab: &mut Lab,
    faults: &mut [Fault],
    found: &[Found],
    order: &[usize],
) -> Result<()> {
    let mut by_line: BTreeMap<u32, Vec<usize>> = BTreeMap::new();
    for &at in order {
        found[at]
            .lines()
            .collect::<BTreeSet<_>>()
            .into_iter()
            .for_each(|line| by_line.entry(line).or_default().push(at));
    }
    let mut done = 0;
    for count in CASES_PER_PASS {
        let next = |fault: &Fault| {
            let foreign =
                |at: &usize| target.callees[found[*at].callee()].function != Some(fault.function);
            let reaching = by_line
                .get(&fault.mutant.statement_line)
                .into_iter()
                .flatten()
                .copied();
            let catchers = fault.caught_by.keys();
            let shown: BTreeSet<Arc> = catchers.flat_map(|at| fault.sides(&found[*at])).collect();
            let may_add = |at: &usize| {
                fault.caught_by.is_empty()
                    || fault.sides(&found[*at]).any(|it| !shown.contains(&it))
            };
            reaching
                .sorted_by_cached_key(|at| (found[*at].odd, foreign(at)))
                .skip(done)
                .filter(may_add)
                .take(count)
                .collect_vec()
        };
        let pending = faults
            .iter()
            .enumerate()
            .filter(|(_, it)| it.open || done == 0);
        let plan = pending
            .map(|(at, fault)| (at, next(fault)))
            .filter(|(_, cases)| !cases.is_empty())
            .collect_vec();
        let trials = plan.iter().map(|(at, cases)| {
            (
                faults[*at].function,
                &faults[*at].mutant,
                cases
                    .iter()
                    .map(|it| (&found[*it].probe, &found[*it].outcome))
                    .collect(),
            )
        });
        let results = run(target, lab, trials)?;
        for ((at, cases), catches) in plan.into_iter().zip(results) {
            faults[at].caught_by.extend(
                cases
                    .into_iter()
                    .zip(catches)
                    .filter_map(|(case, catch)| Some((case, catch?))),
            );
        }
        done += count;
    }
    Ok(())
}
