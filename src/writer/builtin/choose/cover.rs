//! Shares the goals out among as few and as plain cases as meet them all.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;

use super::faults::Fault;
use super::{Goal, place};
use crate::explore::search::Found;
use crate::writer::builtin::target::Target;

/// Greedy set cover. Each function is first tested through its own callee, and only what that
/// leaves, such as private helpers, goes to whichever case reaches it.
pub fn cover(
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
