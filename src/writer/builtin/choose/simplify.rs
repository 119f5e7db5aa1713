//! Holds each pick to its goals and its mutants while it is shrunk.

use std::collections::BTreeSet;

use itertools::Itertools;

use super::faults::{self, Catch};
use super::telling::drop_misses;
use super::{Gaps, Goal, Known, Pick, choose, goals_of};
use crate::error::Result;
use crate::explore::lab::Lab;
use crate::explore::search::{Found, Search, Shortfall};
use crate::writer::builtin::target::Target;

/// The cases that tests can be made of: those that earn a place, each in its simplest form.
pub fn finalists(
    target: &Target,
    lab: &mut Lab,
    search: &Search,
    (gaps, known): (&Gaps, &Known),
    uncaught: &mut BTreeSet<usize>,
    found: &[Found],
) -> Result<Vec<Found>> {
    let picks = choose(target, lab, gaps, known, uncaught, found)?;
    let mut finalists = simplified(target, lab, search, gaps, &picks)?;
    // What only an odd case does may be done by a plain one that was passed over.
    let (mut left, mut known) = (gaps.clone(), known.clone());
    for plain in finalists.iter().filter(|it| !search.is_garbled(it)) {
        left.claim(&plain.outcome.arcs);
        known
            .runs
            .push((plain.probe.clone(), plain.outcome.clone()));
    }
    let is_new = |case: &Found| picks.iter().all(|it| it.found.probe != case.probe);
    let helps = |it: &&Found| !left.filled_by(&it.outcome.arcs).is_empty() && is_new(it);
    let reserves = found.iter().filter(helps).cloned().collect_vec();
    let mut picks = choose(target, lab, &left, &known, &mut uncaught.clone(), &reserves)?;
    picks.retain(Pick::covers);
    finalists.extend(simplified(target, lab, search, &left, &picks)?);
    finalists.retain(|it| !it.is_junk());
    drop_misses(target, &mut finalists);
    Ok(finalists)
}

fn simplified(
    target: &Target,
    lab: &mut Lab,
    search: &Search,
    gaps: &Gaps,
    picks: &[Pick],
) -> Result<Vec<Found>> {
    let mut judge = |lab: &mut Lab, offers: &[(usize, &Found)]| {
        let unmet = |(at, new): &(usize, &Found)| unmet_goals(target, gaps, &picks[*at], new);
        let mut shortfalls = offers.iter().map(unmet).collect_vec();
        let by_pick = (0..offers.len()).into_group_map_by(|offer| offers[*offer].0);
        let plan = (by_pick.iter().sorted())
            .flat_map(|(at, places)| {
                let numbered = picks[*at].needs.iter().zip(picks[*at].goals.len()..);
                numbered.map(move |(need, number)| (need, number, places))
            })
            .collect_vec();
        let trials = plan.iter().map(|(need, _, places)| {
            let cases = places.iter().map(|at| offers[*at].1);
            let cases = cases.map(|it| (&it.probe, &it.outcome));
            (need.function, &need.mutant, cases.collect())
        });
        for ((need, number, places), catches) in plan.iter().zip(faults::run(target, lab, trials)?)
        {
            for (at, catch) in places.iter().zip(catches) {
                let is_caught = catch.is_some_and(|it| need.may_crash || it != Catch::Crash);
                shortfalls[*at].extend((!is_caught).then_some(*number));
            }
        }
        Ok(shortfalls)
    };
    let chosen = picks.iter().map(|it| it.found.clone()).collect();
    search.simplest(lab, chosen, &mut judge)
}

/// By their places among the pick's goals.
fn unmet_goals(target: &Target, gaps: &Gaps, pick: &Pick, new: &Found) -> Shortfall {
    let met = goals_of(target, gaps, new);
    let meets = |goal: &Goal| match goal {
        Goal::Fault(_) => true,
        Goal::Side(_, arc) => new.outcome.arcs.contains(arc),
        Goal::Typical(_) => new.is_typical(),
        other => met.contains(other),
    };
    pick.goals.iter().positions(|it| !meets(it)).collect()
}
