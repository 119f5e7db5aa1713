//! Says why, for each function that a target leaves with no test and no finding.

use std::collections::BTreeSet;

use super::current::Current;
use super::pool::Pool;
use crate::error::Result;
use crate::gate::headline;
use crate::journal::{Deferral, Event, Summary, TargetEnd};
use crate::source::Function;

pub fn account_for(now: Current, pool: &Pool, end: TargetEnd) -> Result<()> {
    let (target, journal) = (now.target, &now.session.journal);
    let missed = target.coverage.lines_where(false);
    let mut untested: Vec<&Function> = missed
        .filter_map(|line| target.module.function_at(line))
        .collect();
    untested.dedup();
    let mut settled = now.left_alone();
    settled.extend(journal.read(|summary| tested(now, summary)));
    for function in untested {
        if settled.insert(function.qualified.clone()) {
            let reason = journal.read(|summary| reason(now, pool, summary, function, end));
            journal.record(Event::Deferred(Deferral {
                for_now: true,
                ..Deferral::new(target.path(), &function.qualified, reason)
            }))?;
        }
    }
    Ok(())
}

/// The functions that this session's tests are about, or were the first to run a line of.
fn tested(now: Current, summary: &Summary) -> BTreeSet<String> {
    let mut names = BTreeSet::new();
    for (iteration, commit) in summary.commits() {
        if iteration.target == now.target.path() {
            let reached = commit.new_lines.iter();
            let reached = reached.filter_map(|line| now.target.module.function_at(*line));
            names.extend(reached.map(|function| function.qualified.clone()));
            names.extend(iteration.function.clone());
        }
    }
    names
}

fn reason(
    now: Current,
    pool: &Pool,
    summary: &Summary,
    function: &Function,
    end: TargetEnd,
) -> String {
    let mut missed = now.target.coverage.lines_where(false);
    let expected = pool.expected_coverage(now.target);
    let is_waiting = missed.any(|it| function.body_lines.contains(&it) && expected.covers(it));
    let refused = summary.rejections.iter().rfind(|it| {
        it.target == now.target.path() && it.function.as_ref() == Some(&function.qualified)
    });
    let least = now.settings().min_gain;
    match (refused, end) {
        _ if is_waiting => {
            format!(
                "its test was not proven yet when the file's gains fell under --min-gain {least}"
            )
        }
        (Some(it), _) => format!(
            "its test was turned down ({}: {})",
            it.refusal.kind,
            headline(&it.refusal.detail)
        ),
        (None, TargetEnd::Plateau) => {
            format!(
                "the file's gains fell under --min-gain {least} before a test reached its untested lines"
            )
        }
        (None, TargetEnd::Exhausted) if !function.public => {
            "it is private, and no test of a public function reached its untested lines".into()
        }
        (None, TargetEnd::Exhausted) => {
            "the writer offered no test that passes and reaches its untested lines".into()
        }
    }
}
