//! Joins the sessions of several shards into one branch and one journal.

use std::collections::BTreeMap;

use itertools::Itertools;

use super::StoredSession;
use super::join::{Joined, Joiner};
use crate::coverage::Coverage;
use crate::error::Result;
use crate::journal::{
    Baseline, Entry, Event, Iteration, Journal, Outcome, Ranking, RepoPath, Start, Stop,
    StopReason, Totals,
};
use crate::report::wording;
use crate::settings::Settings;
use crate::workspace::Repo;

/// Returns the journal of the joined session, which begins with `start`, and its coverage.
pub fn merge(
    repo: &Repo,
    shards: &[StoredSession],
    start: Start,
    settings: &Settings,
    progress: &Journal,
) -> Result<(Vec<Entry>, Coverage)> {
    let commits = shards.iter().flat_map(|shard| shard.summary.commits());
    let iterations = commits.map(|(it, _)| it.clone()).collect_vec();
    let mut joiner = Joiner::at(repo, &start.base, settings, &start.scope, progress)?;
    joiner.add(&iterations)?;
    let (joined, coverage) = joiner.finish()?;

    let baseline = shards.first().map(|shard| shard.summary.baseline.clone());
    let baseline = Baseline {
        files: joined.before.clone(),
        ..baseline.unwrap_or_default()
    };
    let mut events = vec![
        Event::Started(start),
        Event::Baseline(baseline),
        Event::Ranked(ranking(shards)),
    ];
    let warnings = progress.read(|summary| summary.warnings.clone());
    let warnings = warnings
        .iter()
        .chain(shards.iter().flat_map(|shard| &shard.summary.warnings));
    events.extend(
        warnings
            .unique()
            .map(|text| Event::Warning { text: text.clone() }),
    );
    events.extend(work(shards, &joined));
    events.extend([
        Event::Measured {
            files: joined.after,
        },
        Event::Stopped(stop(shards)),
    ]);
    // Shards run side by side, so the slowest sets the time.
    let slowest = shards
        .iter()
        .map(|shard| shard.summary.usage.seconds)
        .fold(0.0, f64::max);
    let at = slowest + progress.seconds();
    Ok((
        events
            .into_iter()
            .map(|event| Entry { at, event })
            .collect(),
        coverage,
    ))
}

fn ranking(shards: &[StoredSession]) -> Ranking {
    let rankings = || shards.iter().map(|shard| shard.summary.ranking.clone());
    let targets = rankings()
        .flat_map(|it| it.targets)
        .unique_by(|it| it.path.clone());
    let targets = targets
        .sorted_by(|a, b| b.score.total_cmp(&a.score))
        .collect_vec();
    let skipped = rankings()
        .flat_map(|it| it.skipped)
        .unique_by(|it| it.path.clone());
    let skipped = skipped
        .filter(|it| !targets.iter().any(|target| target.path == it.path))
        .collect();
    Ranking { targets, skipped }
}

/// The shards' own events, with each commit as it is on the joined branch.
fn work(shards: &[StoredSession], joined: &Joined) -> Vec<Event> {
    let (mut kept, mut dropped) = (joined.kept.iter(), joined.dropped.iter().peekable());
    let mut files = joined.before.clone();
    let mut events = vec![];
    for event in shards.iter().flat_map(final_events) {
        match &event {
            Event::Iteration(it) if it.commit.is_some() => {
                match dropped.next_if(|(lost, _)| lost == it) {
                    Some((_, refusal)) => events.extend([
                        Event::Rejected {
                            function: None,
                            candidate: None,
                            target: it.target.clone(),
                            behaviour: it.behaviour.clone(),
                            refusal: refusal.clone(),
                        },
                        Event::Iteration(Iteration {
                            outcome: Outcome::Rejected,
                            gain: 0.0,
                            reason: Some(format!("dropped in the merge: {}", refusal.detail)),
                            commit: None,
                            ..it.clone()
                        }),
                    ]),
                    None => events.extend(
                        kept.next()
                            .map(|it| Event::Iteration(with_total(it, &mut files))),
                    ),
                }
            }
            _ => events.push(event),
        }
    }
    events
}

/// What a shard did, with each iteration as it stood at the end: a commit may have been withdrawn.
fn final_events(shard: &StoredSession) -> impl Iterator<Item = Event> {
    let mut iterations = shard.summary.iterations.iter().cloned();
    shard
        .entries
        .iter()
        .filter_map(move |entry| match &entry.event {
            Event::Iteration(_) => iterations.next().map(Event::Iteration),
            event @ (Event::TargetStarted { .. }
            | Event::Requested(_)
            | Event::Proposed { .. }
            | Event::Settled { .. }
            | Event::Rejected { .. }
            | Event::Finding(_)
            | Event::Recurred { .. }
            | Event::Deferred(_)
            | Event::TargetEnded { .. }) => Some(event.clone()),
            _ => None,
        })
}

/// A shard's running total lacks the other shards' gains.
fn with_total(iteration: &Iteration, files: &mut BTreeMap<RepoPath, Totals>) -> Iteration {
    let mut iteration = iteration.clone();
    if let Some(commit) = &mut iteration.commit {
        files.insert(iteration.target.clone(), commit.target_after);
        commit.total_after = files.values().copied().sum();
    }
    iteration
}

/// The reason that most needs attention stands for all; the detail counts each.
fn stop(shards: &[StoredSession]) -> Stop {
    use StopReason::*;
    let stops = || shards.iter().map(|shard| shard.summary.stop.as_ref());
    let reasons = || stops().map(|stop| stop.map_or(Interrupted, |stop| stop.reason));
    let gravest_first = [
        WriterFailed,
        Interrupted,
        NeedsDecision,
        Budget,
        MaxIterations,
        Goal,
        Plateau,
    ];
    let counts = reasons()
        .map(wording::stop_name)
        .sorted()
        .dedup_with_count();
    let counts = counts
        .map(|(shards, name)| format!("{shards} on {name}"))
        .join(", ");
    let mut timings = BTreeMap::new();
    for (activity, seconds) in stops().flatten().flat_map(|stop| &stop.timings) {
        *timings.entry(activity.clone()).or_default() += seconds;
    }
    Stop {
        reason: gravest_first
            .into_iter()
            .find(|reason| reasons().contains(reason))
            .unwrap_or(NoTargets),
        detail: format!(
            "merged {}: {counts}",
            wording::count(shards.len(), "session")
        ),
        timings,
    }
}
