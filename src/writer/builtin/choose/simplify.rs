//! Holds each pick to its goals and its mutants while it is shrunk.

use itertools::Itertools;

use super::faults::{self, Catch};
use super::{Gaps, Goal, Pick, goals_of};
use crate::error::Result;
use crate::explore::lab::Lab;
use crate::explore::search::{Found, Search, Shortfall};
use crate::writer::builtin::target::Target;

/// The picks' cases in their simplest forms, less those that nobody would write even so.
pub fn simplified(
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
    let simplest = search
        .simplest(lab, chosen, &mut judge)?
        .into_iter()
        .zip(picks);
    let is_worth_it =
        |(it, pick): &(Found, &Pick)| !it.is_junk() && (pick.covers() || !search.is_garbled(it));
    let mut kept = simplest.filter(is_worth_it).map(|(it, _)| it).collect_vec();
    // Where nothing ever comes out, the inputs were not what the function is for.
    let fruitful = kept
        .iter()
        .filter(|it| !it.blank && it.outcome.error.is_none());
    let fruitful = fruitful
        .map(|it| target.callees[it.callee()].function)
        .collect_vec();
    kept.retain(|it| {
        let function = target.callees[it.callee()].function;
        !it.is_a_miss(target)
            || fruitful.contains(&function)
            || function.is_some_and(|it| target.is_tested(it))
    });
    Ok(kept)
}

/// By their places among the pick's goals.
fn unmet_goals(target: &Target, gaps: &Gaps, pick: &Pick, new: &Found) -> Shortfall {
    let met = goals_of(target, gaps, new);
    let meets = |goal: &Goal| match goal {
        Goal::Fault(_) => true,
        Goal::Typical(_) => new.is_typical(),
        other => met.contains(other),
    };
    pick.goals.iter().positions(|it| !meets(it)).collect()
}
