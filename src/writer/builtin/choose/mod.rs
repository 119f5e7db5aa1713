//! Picks the few cases that together cover the gaps and catch the mutants.

mod faults;
mod gaps;
mod simplify;
mod telling;

pub use gaps::{Gaps, Goal};
pub use simplify::finalists;
pub use telling::drop_coincidences;

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;

use super::target::Target;
use crate::error::Result;
use crate::explore::Expr;
use crate::explore::lab::Lab;
use crate::explore::protocol::{Check, Outcome, Probe};
use crate::explore::search::{Found, STEPS, Search};
use crate::source::{Function, Mutant};
use faults::{Catch, Fault};

/// Fresh workers, each with another hash seed and time zone, that must all agree.
const VARIATIONS: usize = 2;
const MAX_RETRIES: usize = 3;
/// A cost at which a case gets only the goals that no other meets.
const LAST_RESORT: u32 = 2000;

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
    needs: Vec<Need<'a>>,
}

impl Pick<'_> {
    /// It is there for more than mutants.
    pub fn covers(&self) -> bool {
        self.goals.iter().any(|it| it.fault().is_none())
    }
}

/// A mutant that a pick is there to catch, or that proves it.
struct Need<'a> {
    function: &'a Function,
    mutant: Mutant,
    may_crash: bool,
}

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

/// Greedy set cover. Each function is first tested through its own callee, and only what that
/// leaves, such as private helpers, goes to whichever case reaches it.
fn cover(
    target: &Target,
    faults: &[Fault],
    found: &[Found],
    goals: &[BTreeSet<Goal>],
) -> Vec<(usize, BTreeSet<Goal>)> {
    let all: BTreeSet<Goal> = goals.iter().flatten().copied().collect();
    let places: BTreeMap<Goal, _> = all
        .iter()
        .map(|goal| (*goal, place(target, faults, *goal).map(|it| it.bytes.start)))
        .collect();
    let mut picks: Vec<(usize, BTreeSet<Goal>)> = Vec::new();
    let mut met = BTreeSet::new();
    for own_only in [true, false] {
        let counts = |at: usize, goal: &Goal| {
            !own_only
                || places.get(goal)
                    == Some(
                        &target.callees[found[at].callee()]
                            .function
                            .map(|it| it.bytes.start),
                    )
        };
        for (at, credited) in &mut picks {
            credited.extend(goals[*at].iter().filter(|goal| met.insert(**goal)));
        }
        let mut offers = (0..found.len())
            .map(|at| {
                (
                    at,
                    goals[at]
                        .iter()
                        .filter(|it| counts(at, it))
                        .copied()
                        .collect_vec(),
                )
            })
            .collect_vec();
        loop {
            offers.retain_mut(|(_, offer)| {
                offer.retain(|goal| !met.contains(goal));
                !offer.is_empty()
            });
            // A case that joins a test is cheaper than one that starts another.
            let tested: BTreeSet<usize> = picks.iter().map(|(at, _)| found[*at].callee()).collect();
            let worth = |(at, offer): &&(usize, Vec<Goal>)| {
                let start = if tested.contains(&found[*at].callee()) {
                    0
                } else {
                    10
                };
                // Two plain cases read better than one that does it all.
                1_000_000_000 * offer.len() as u64 / u64::from(found[*at].cost + 20 + start).pow(2)
            };
            let Some((at, offer)) = offers.iter().rev().max_by_key(worth) else {
                break;
            };
            met.extend(offer.iter().copied());
            match picks.iter_mut().find(|(it, _)| it == at) {
                Some((_, credited)) => credited.extend(offer),
                None => picks.push((*at, offer.iter().copied().collect())),
            }
        }
    }
    drop_redundant(&mut picks, found, goals);
    hand_to_the_plainest(&mut picks, found, goals);
    picks.retain(|(_, credited)| !credited.is_empty());
    picks
}

/// A goal that several cases of a callee meet goes to the plainest, so that the others are free to shrink.
fn hand_to_the_plainest(
    picks: &mut [(usize, BTreeSet<Goal>)],
    found: &[Found],
    goals: &[BTreeSet<Goal>],
) {
    let cases = picks.iter().map(|(at, _)| *at).collect_vec();
    for (index, at) in cases.iter().enumerate() {
        for goal in std::mem::take(&mut picks[index].1) {
            let meets =
                |it: &usize| found[*it].test() == found[*at].test() && goals[*it].contains(&goal);
            let heirs = cases.iter().positions(meets);
            let heir = heirs.min_by_key(|it| found[cases[*it]].cost);
            picks[heir.unwrap_or(index)].1.insert(goal);
        }
    }
}

/// Drops each pick whose goals the other cases of its test meet too.
fn drop_redundant(
    picks: &mut Vec<(usize, BTreeSet<Goal>)>,
    found: &[Found],
    goals: &[BTreeSet<Goal>],
) {
    let test = |at: usize| found[at].test();
    for at in picks
        .iter()
        .map(|(at, _)| *at)
        .sorted_by_key(|at| std::cmp::Reverse(found[*at].cost))
        .collect_vec()
    {
        let Some(index) = picks.iter().position(|(it, _)| *it == at) else {
            continue;
        };
        let heir = |goal: &Goal| {
            picks
                .iter()
                .position(|(it, _)| *it != at && test(*it) == test(at) && goals[*it].contains(goal))
        };
        let heirs: Option<Vec<_>> = picks[index]
            .1
            .iter()
            .map(|goal| Some((heir(goal)?, *goal)))
            .collect();
        if let Some(heirs) = heirs {
            heirs
                .into_iter()
                .for_each(|(heir, goal)| picks[heir].1.extend([goal]));
            picks.remove(index);
        }
    }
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

fn pick<'a>(faults: &[Fault<'a>], at: usize, found: &'a Found, goals: BTreeSet<Goal>) -> Pick<'a> {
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
