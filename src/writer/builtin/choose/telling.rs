//! Drops the cases that run new lines, but whose results would show a reader nothing of them.

use itertools::Itertools;

use super::{Goal, Pick};
use crate::explore::search::{Found, Search};
use crate::writer::builtin::target::Target;

/// The inputs that must agree on a result before it is taken to be all that a callee gives.
const ENOUGH_INPUTS: usize = 4;
const WORTH_AN_ODDITY: usize = 4;

/// Where every input gives the same result, one that equals that result only seems to cause it.
pub fn drop_coincidences(target: &Target, found: &mut Vec<Found>) {
    let results = found.iter().filter_map(|it| {
        let first = it.outcome.checks.first()?;
        Some((it.callee(), &first.value))
    });
    let by_callee = results.into_group_map().into_iter();
    let constants = by_callee
        .filter(|(_, results)| results.len() >= ENOUGH_INPUTS && results.iter().all_equal())
        .map(|(callee, results)| (callee, target.read(results[0])))
        .collect_vec();
    found.retain(|it| {
        let constant = constants.iter().find(|(callee, _)| *callee == it.callee());
        let mut given = it.case.call.values.iter().flatten();
        !constant.is_some_and(|(_, result)| given.any(|it| it.any(&|part| part == result)))
    });
}

/// Where nothing ever comes out, the inputs were not what the function is for.
pub fn drop_misses(target: &Target, found: &mut Vec<Found>) {
    let function = |it: &Found| target.callees[it.callee()].function;
    let is_fruitful = |it: &&Found| !it.shows_nothing(target) && it.outcome.error.is_none();
    let fruitful = found.iter().filter(is_fruitful).map(function).collect_vec();
    found.retain(|it| {
        !it.is_a_miss(target)
            || fruitful.contains(&function(it))
            || function(it).is_some_and(|it| target.is_tested(it))
    });
}

/// A pick that few would write must add several lines.
pub fn drop_oddities(search: &Search, picks: &mut Vec<Pick>) {
    picks.retain(|pick| {
        let lines = pick.goals.iter().filter(|it| matches!(it, Goal::Line(_)));
        // A branch that only a number out of range takes was written for such numbers.
        let is_provided_for = pick
            .goals
            .iter()
            .any(|it| matches!(it, Goal::Branch(_) | Goal::Line(_)))
            && !search.is_garbled_beyond_numbers(pick.found);
        lines.count() >= WORTH_AN_ODDITY || is_provided_for || !search.is_garbled(pick.found)
    });
}

/// A pick that ends just as a plainer one does must catch a mutant of its own.
pub fn drop_repeats(picks: &mut Vec<Pick>) {
    let is_for_lines =
        |pick: &Pick| (pick.goals.iter()).all(|it| matches!(it, Goal::Line(_) | Goal::Branch(_)));
    let rank = |at: usize| (is_for_lines(&picks[at]), picks[at].found.cost, at);
    let is_repeat = |at: usize| {
        let mut better = (0..picks.len()).filter(|other| rank(*other) < rank(at));
        is_for_lines(&picks[at]) && better.any(|it| ends_alike(picks[at].found, picks[it].found))
    };
    let mut repeats = (0..picks.len()).map(is_repeat).collect_vec().into_iter();
    picks.retain(|_| repeats.next() == Some(false));
}

fn ends_alike(one: &Found, other: &Found) -> bool {
    let raised_at = |it: &Found| it.outcome.error.as_ref().map(|error| error.line);
    one.callee() == other.callee()
        && raised_at(one) == raised_at(other)
        && one.outcome.checks.first() == other.outcome.checks.first()
}
