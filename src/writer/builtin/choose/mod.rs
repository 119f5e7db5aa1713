//! Picks the few cases that together cover the gaps and catch the mutants.

mod cover;
mod faults;
mod gaps;
mod pick;
mod simplify;
mod telling;

pub use gaps::{Gaps, Goal};
pub use pick::Pick;
pub use simplify::finalists;
pub use telling::drop_coincidences;

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;

use super::target::Target;
use crate::error::Result;
use crate::explore::Expr;
use crate::explore::lab::Lab;
use crate::explore::protocol::{Outcome, Probe};
use crate::explore::search::{Found, STEPS, Search};
use crate::source::{Function, Mutant};
use cover::cover;
use faults::Fault;
use pick::pick;

/// Fresh workers, each with another hash seed and time zone, that must all agree.
const VARIATIONS: usize = 2;
const MAX_RETRIES: usize = 3;
/// A cost at which a case gets only the goals that no other meets.
const LAST_RESORT: u32 = 2000;

/// Tests that exist or are about to, and whose work need not be done again.
#[derive(Clone, Default)]
pub struct Known {
    pub runs: Vec<(Probe, Outcome)>,
    /// The functions that have no other tests, so that a mutant which these miss is open.
    pub only_tests_of: BTreeSet<String>,
}

/// The `finalists` that go into tests.
pub fn winners<'a>(
    target: &Target<'a>,
    lab: &mut Lab,
    search: &Search,
    (gaps, known): (&Gaps, &Known),
    uncaught: &mut BTreeSet<usize>,
    finalists: &'a mut [Found],
) -> Result<Vec<Pick<'a>>> {
    for case in finalists.iter_mut().filter(|it| search.is_garbled(it)) {
        case.cost += LAST_RESORT;
    }
    let mut picks = choose(target, lab, gaps, known, uncaught, finalists)?;
    telling::drop_oddities(search, &mut picks);
    telling::drop_repeats(&mut picks);
    Ok(picks)
}

/// `uncaught` holds, by number, the mutants that earlier choices tried in vain. This one leaves them out, and adds its own.
fn choose<'a>(
    target: &Target<'a>,
    lab: &mut Lab,
    gaps: &Gaps,
    known: &Known,
    uncaught: &mut BTreeSet<usize>,
    found: &'a [Found],
) -> Result<Vec<Pick<'a>>> {
    let brief = target.brief;
    let mut goals = found
        .iter()
        .map(|it| goals_of(target, gaps, it))
        .collect_vec();
    keep_plain_typicals(target, found, &mut goals);
    let open = |mutant: &Mutant| {
        gaps.is_untested(mutant.statement_line)
            || known.only_tests_of.contains(&mutant.function)
            || brief.survivors.contains(mutant)
    };
    let gaining: BTreeSet<&str> = goals
        .iter()
        .flatten()
        .unique()
        .filter_map(|goal| Some(place(target, &[], *goal)?.qualified.as_str()))
        .collect();
    let reached: BTreeSet<u32> = found.iter().flat_map(Found::lines).collect();
    let wanted = |it: &Mutant| {
        reached.contains(&it.statement_line) && (open(it) || gaining.contains(it.function.as_str()))
    };
    let mut faults = faults::sample(target, wanted, open);
    faults.retain(|it| !uncaught.contains(&it.number));
    faults::close(target, lab, &mut faults, &known.runs)?;
    faults::try_cases(target, lab, &mut faults, found, &promising(found))?;
    let missed = faults.iter().filter(|it| it.caught_by.is_empty());
    uncaught.extend(missed.map(|it| it.number));
    let sensible_lines: BTreeSet<u32> = found
        .iter()
        .filter(|it| !it.odd)
        .flat_map(Found::lines)
        .collect();
    for (at, fault) in faults.iter().enumerate().filter(|(_, it)| it.open) {
        // A wrong kind of argument is excused only where no right one gets to the line.
        let sensible = sensible_lines.contains(&fault.mutant.statement_line);
        for case in fault
            .caught_by
            .keys()
            .filter(|case| !(found[**case].is_junk() || found[**case].odd && sensible))
        {
            let sides = fault.sides(&found[*case]);
            let new_sides = sides.filter(|it| !gaps.filled_by(&[*it]).is_empty());
            goals[*case].extend(new_sides.map(|it| Goal::Side(at, it)));
            goals[*case].insert(Goal::Fault(at));
        }
    }
    let sensible: BTreeSet<Goal> = goals
        .iter()
        .zip(found)
        .filter(|(_, it)| !it.odd)
        .flat_map(|(goals, _)| goals)
        .copied()
        .collect();
    for (goals, _) in goals.iter_mut().zip(found).filter(|(_, it)| it.odd) {
        goals.retain(|goal| !sensible.contains(goal));
    }

    let mut picks = Vec::new();
    for _ in 0..MAX_RETRIES {
        picks = cover(target, &faults, found, &goals);
        let shaky = shaky(
            target,
            lab,
            found,
            picks.iter().map(|(at, _)| *at).collect(),
        )?;
        picks.retain(|(at, _)| !shaky.contains(at));
        shaky.iter().for_each(|at| goals[*at].clear());
        if shaky.is_empty() {
            break;
        }
    }
    Ok(picks
        .into_iter()
        .map(|(at, goals)| pick(&faults, at, &found[at], goals))
        .collect())
}

fn goals_of(target: &Target, gaps: &Gaps, found: &Found) -> BTreeSet<Goal> {
    let mut goals = gaps.filled_by(&found.outcome.arcs);
    let function = target.callees[found.callee()].function;
    let first_line = function.and_then(|it| {
        found
            .lines()
            .filter(|line| it.body_lines.contains(line))
            .min()
    });
    if let Some(line) = first_line.filter(|line| goals.contains(&Goal::Line(*line))) {
        goals.extend(found.is_typical().then_some(Goal::Typical(found.callee())));
        if let Some(Expr::Bool(answer)) = found.result(target).filter(|_| !found.odd) {
            goals.insert(Goal::Answer(line, answer));
        }
    }
    if let Some(error) = &found.outcome.error {
        let promises = &target.callees[found.callee()].promises;
        let unchecked = promises
            .iter()
            .position(|it| it.covers(error) && !target.existing.contains(&it.class));
        goals.extend(
            unchecked
                .filter(|_| !error.deliberate || gaps.is_untested(error.line))
                .map(|at| Goal::Promise(found.callee(), at)),
        );
    }
    goals
}

/// A function's everyday use is shown by one of its plainest cases, through whichever class inherits it.
fn keep_plain_typicals(target: &Target, found: &[Found], goals: &mut [BTreeSet<Goal>]) {
    const LEEWAY: u32 = 4;
    let function = |it: &Found| {
        target.callees[it.callee()]
            .function
            .map(|it| it.bytes.start)
    };
    let mut plainest = BTreeMap::new();
    for (case, goals) in (found.iter().zip(goals)).sorted_by_key(|(it, _)| it.cost) {
        if goals.remove(&Goal::Typical(case.callee())) {
            let (cost, callee) = *plainest
                .entry(function(case))
                .or_insert((case.cost, case.callee()));
            goals.extend((case.cost <= cost + LEEWAY).then_some(Goal::Typical(callee)));
        }
    }
}

/// The function that a goal lies in.
fn place<'a>(target: &Target<'a>, faults: &[Fault<'a>], goal: Goal) -> Option<&'a Function> {
    match goal {
        Goal::Line(line) | Goal::Answer(line, _) => target.module.function_at(line),
        Goal::Branch((line, _)) => target.module.function_at(u32::try_from(line).ok()?),
        Goal::Promise(callee, _) | Goal::Typical(callee) => target.callees[callee].function,
        Goal::Fault(at) | Goal::Side(at, _) => Some(faults.get(at)?.function),
    }
}

/// All cases, ordered so that the first few of any subset are simple and unlike one another.
fn promising(found: &[Found]) -> Vec<usize> {
    let mut paths = BTreeMap::new();
    let mut results = BTreeMap::new();
    let mut seen = BTreeSet::new();
    let by_cost = (0..found.len()).sorted_by_key(|at| found[*at].cost);
    let ranked = by_cost.map(|at| {
        let (callee, outcome) = (found[at].callee(), &found[at].outcome);
        let arcs = outcome.arcs.iter().map(|arc| (callee, *arc));
        let marks = outcome
            .marks
            .iter()
            .map(|mark| (callee, (i32::MIN, *mark as i32)));
        let first = arcs
            .chain(marks)
            .filter(|feature| seen.insert(*feature))
            .count()
            > 0;
        let path: &mut u32 = paths
            .entry((callee, &outcome.arcs, &outcome.marks))
            .or_default();
        let result: &mut u32 = results
            .entry((callee, outcome.checks.first().map(|it| &it.value)))
            .or_default();
        let rank = if first {
            0
        } else {
            1 + *path / 2 + (*result).min(3)
        };
        (*path, *result) = (*path + 1, *result + 1);
        (rank, at)
    });
    ranked
        .collect_vec()
        .into_iter()
        .sorted_by_key(|(rank, _)| *rank)
        .map(|(_, at)| at)
        .collect()
}

/// The cases that come out otherwise in another worker or another order, and those like them.
fn shaky(
    target: &Target,
    lab: &mut Lab,
    found: &[Found],
    picked: Vec<usize>,
) -> Result<BTreeSet<usize>> {
    let mut shaky = BTreeSet::new();
    let probes = picked
        .iter()
        .map(|at| found[*at].probe.clone())
        .collect_vec();
    for outcomes in lab.probe_elsewhere(VARIATIONS, &probes, STEPS)? {
        let differs = |(at, again): &(&usize, Outcome)| {
            let usual = &found[**at].outcome;
            again.end != usual.end || faults::catch(target, usual, again).is_some()
        };
        shaky.extend(
            picked
                .iter()
                .zip(outcomes)
                .filter(differs)
                .map(|(at, _)| *at),
        );
    }
    // Two items agree on their order by chance half of the time.
    let callees: BTreeSet<usize> = shaky.iter().map(|at| found[*at].callee()).collect();
    let several =
        |part: &Expr| part.size() > Some(1) && !matches!(part, Expr::Set(_) | Expr::Map(_));
    let ordered = |it: &Found| {
        it.outcome
            .checks
            .iter()
            .any(|check| target.read(&check.value).any(&several))
    };
    shaky.extend(
        found
            .iter()
            .positions(|it| callees.contains(&it.callee()) && ordered(it)),
    );
    Ok(shaky)
}
