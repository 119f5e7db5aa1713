//! The stop conditions, as pure functions of the journal's summary.

use crate::journal::{
    FindingKind, Iteration, Outcome, StopReason, Summary, TargetEnd, TargetSummary, Totals,
};
use crate::settings::{OnQuestion, Settings};

/// Targets in a row that may end without a commit.
const BARREN_TARGETS: usize = 3;

/// A reason, and the detail for people.
pub type Ending = (StopReason, String);

/// Why the session must stop now, `seconds` into it.
pub fn session_ending(summary: &Summary, settings: &Settings, seconds: f64) -> Option<Ending> {
    let (hit, total) = in_scope(summary).combined();
    let reached = 100.0 * hit as f64 / total.max(1) as f64;
    if let Some(goal) = (settings.goal).filter(|goal| reached >= *goal && !settings.only_hunts()) {
        return Some((
            StopReason::Goal,
            format!("coverage is {reached:.1}%, and the goal was {goal}%"),
        ));
    }
    if settings.on_question == OnQuestion::Stop
        && let Some(question) = summary
            .findings
            .iter()
            .find(|finding| finding.kind == FindingKind::Question)
    {
        return Some((
            StopReason::NeedsDecision,
            format!("{}: {}", question.function, question.summary),
        ));
    }
    if iterations_left(summary, settings) == Some(0) {
        return Some((
            StopReason::MaxIterations,
            format!("reached --max-iterations {}", settings.max_iterations),
        ));
    }
    if let Some(limit) = settings.max_time.filter(|limit| seconds >= *limit as f64) {
        return Some((StopReason::Budget, format!("spent --max-time {limit}")));
    }
    let ended = summary
        .targets
        .iter()
        .rev()
        .skip_while(|target| target.end.is_none());
    let tried = ended.filter(|target| {
        target.end == Some(TargetEnd::Plateau) || iterations_on(summary, target).next().is_some()
    });
    let barren = tried.take_while(|target| {
        iterations_on(summary, target).all(|it| it.commit.is_none() && !it.confirmed_bug)
    });
    (settings.min_gain > 0.0 && !settings.only_hunts() && barren.count() >= BARREN_TARGETS).then(
        || {
            (
                StopReason::Plateau,
                format!("{BARREN_TARGETS} targets in a row gave no commit"),
            )
        },
    )
}

/// Why the session stops once its last target has ended.
pub fn ending_without_targets(summary: &Summary, settings: &Settings) -> Ending {
    match summary.targets.last() {
        Some(last) if last.end == Some(TargetEnd::Plateau) => (
            StopReason::Plateau,
            format!(
                "gains on {} fell under --min-gain {}, and no other target is left",
                last.path, settings.min_gain
            ),
        ),
        Some(_) if !summary.deferred.is_empty() && !settings.only_hunts() => (
            StopReason::NoTargets,
            "no target is left; what stays untested is listed as deferred, with the reasons".into(),
        ),
        Some(_) => (StopReason::NoTargets, "no target is left".into()),
        None if settings.only_hunts() => (
            StopReason::NoTargets,
            "no file in scope can be hunted; `tw-loop --aim bugs rank` says why each was skipped"
                .into(),
        ),
        None => (
            StopReason::NoTargets,
            "no file in scope needs tests; `tw-loop rank` says why each was skipped".into(),
        ),
    }
}

/// Whether the last `patience` iterations on the current target each gained too little.
pub fn has_plateaued(summary: &Summary, settings: &Settings) -> bool {
    let Some(target) = summary.targets.last() else {
        return false;
    };
    let gained_little = |it: &&Iteration| {
        it.gain < settings.min_gain && !it.confirmed_bug && it.outcome != Outcome::Finding
    };
    iterations_on(summary, target)
        .rev()
        .take_while(gained_little)
        .count()
        >= settings.patience as usize
}

/// `None` where there is no limit.
pub fn iterations_left(summary: &Summary, settings: &Settings) -> Option<usize> {
    let used = summary.iterations.len();
    (settings.max_iterations > 0).then(|| (settings.max_iterations as usize).saturating_sub(used))
}

fn iterations_on<'a>(
    summary: &'a Summary,
    target: &'a TargetSummary,
) -> impl DoubleEndedIterator<Item = &'a Iteration> {
    summary
        .iterations
        .iter()
        .filter(|it| it.target == target.path)
}

fn in_scope(summary: &Summary) -> Totals {
    let scope = &summary.start.scope;
    let files = summary
        .files
        .iter()
        .filter(|(path, _)| scope.is_empty() || scope.iter().any(|part| path.starts_with(part)));
    files.map(|(_, totals)| *totals).sum()
}

#[cfg(test)]
mod tests;
