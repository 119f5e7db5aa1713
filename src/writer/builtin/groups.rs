//! Decides which of a callee's cases share a test.

use std::collections::BTreeMap;

use itertools::Itertools;

use super::choose::{Goal, Pick};
use super::compose::scenarios;
use super::target::Target;
use crate::explore::{Expr, Step, Table};
use crate::runner::Checks;

/// A test with more lines than this, and no table, is split.
const MAX_LINES: usize = 9;

/// Whether the gate will find a mutant that proves a test of these cases.
fn is_provable(target: &Target, picks: &[&Pick]) -> bool {
    let gains = picks
        .iter()
        .flat_map(|it| &it.goals)
        .filter_map(|goal| match goal {
            Goal::Line(line) => Some(*line),
            Goal::Branch((line, _)) => u32::try_from(*line).ok(),
            _ => None,
        });
    let functions = gains
        .filter_map(|line| target.module.function_at(line))
        .collect_vec();
    let mut proven = picks.iter().flat_map(|it| &it.proves);
    proven.any(|name| functions.is_empty() || functions.iter().any(|it| it.qualified == *name))
}

/// Results and errors get a test each, and a long one is split where its cases differ in form.
/// A part that could not be proven alone stays with one that can.
pub fn groups<'p, 'a>(target: &Target, picks: Vec<&'p Pick<'a>>) -> Vec<Vec<&'p Pick<'a>>> {
    let (staged, picks): (Vec<_>, Vec<_>) =
        (picks.into_iter()).partition(|it| uses_fixture(target, it));
    let (errors, results): (Vec<_>, Vec<_>) = picks
        .into_iter()
        .partition(|it| it.found.outcome.error.is_some());
    let parts = [results]
        .into_iter()
        .chain(by_cause(target, errors))
        .flat_map(|picks| split(target, picks));
    let (mut proven, unproven): (Vec<_>, Vec<_>) = parts.partition(|it| is_provable(target, it));
    let length = |picks: &[&Pick]| (is_table(target, picks), picks.len());
    for pick in unproven.into_iter().flatten().filter(|it| it.covers()) {
        let fails = |it: &Pick| it.found.outcome.error.is_some();
        let hosts = proven.iter_mut().filter(|it| fails(it[0]) == fails(pick));
        if let Some(host) = hosts.min_by_key(|it| length(it)) {
            host.push(pick);
        }
    }
    let staged = tables(target, staged).into_iter();
    proven.extend(staged.filter(|it| is_provable(target, it)));
    proven
}

/// Each error of a callee has a test, which can then be named for its cause. Those that fit a table share one.
fn by_cause<'p, 'a>(target: &Target, errors: Vec<&'p Pick<'a>>) -> Vec<Vec<&'p Pick<'a>>> {
    if !errors.iter().map(|it| it.found.callee()).all_equal() {
        return vec![errors];
    }
    let error = |pick: &&'p Pick<'a>| pick.found.outcome.error.as_ref();
    let classes = apart(errors, |it| error(it).map(|it| &it.class));
    let causes = classes.flat_map(|picks| match is_table(target, &picks) {
        true => vec![picks],
        false => apart(picks, |it| error(it).map(|it| it.line)).collect(),
    });
    causes.collect()
}

fn apart<T, K: Ord>(items: Vec<T>, key: impl Fn(&T) -> K) -> impl Iterator<Item = Vec<T>> {
    let mut groups: BTreeMap<K, Vec<T>> = BTreeMap::new();
    for item in items {
        groups.entry(key(&item)).or_default().push(item);
    }
    groups.into_values()
}

fn uses_fixture(target: &Target, pick: &Pick) -> bool {
    let steps = scenarios(target, &[pick]).concat();
    let mut names = steps
        .iter()
        .flat_map(|it| it.names(&target.dialect.spelling));
    !pick.found.case.variables.is_empty()
        || names.any(|it| target.dialect.scenery.fixtures.contains(&it.as_str()))
}

/// A fixture is fresh only for a test or a row of its table, and the rows themselves cannot use one.
fn tables<'p, 'a>(target: &Target, picks: Vec<&'p Pick<'a>>) -> Vec<Vec<&'p Pick<'a>>> {
    let is_free = |cell: &Expr| {
        let source = target.source(cell);
        !(target.dialect.scenery.fixtures.iter()).any(|it| source.contains(it))
    };
    let has_rows = target.brief.home.framework.checks == Checks::Native;
    let mut groups: Vec<Vec<&Pick>> = Vec::new();
    for pick in picks {
        let takes = |group: &&mut Vec<&Pick>| {
            let all = [group.as_slice(), &[pick]].concat();
            let table = Table::of(&scenarios(target, &all), &|_| false);
            has_rows && table.is_some_and(|it| it.rows.iter().flatten().all(is_free))
        };
        match groups.iter_mut().find(takes) {
            Some(group) => group.push(pick),
            None => groups.push(vec![pick]),
        }
    }
    groups
}

fn is_table(target: &Target, picks: &[&Pick]) -> bool {
    picks.len() > 2 && Table::of(&scenarios(target, picks), &|_| false).is_some()
}

fn split<'p, 'a>(target: &Target, picks: Vec<&'p Pick<'a>>) -> Vec<Vec<&'p Pick<'a>>> {
    let lines = |step: &Step| {
        let expected = match step {
            Step::Equal { expected, .. } => target.source(expected).len(),
            _ => 0,
        };
        1 + (step.source(&target.dialect.spelling).len() + expected) / target.width
    };
    let length = |picks: &[&Pick]| {
        scenarios(target, picks)
            .iter()
            .flatten()
            .map(lines)
            .sum::<usize>()
    };
    if picks.is_empty() || length(&picks) <= MAX_LINES || is_table(target, &picks) {
        return vec![picks]
            .into_iter()
            .filter(|it| !it.is_empty())
            .collect();
    }
    let mut forms: Vec<Vec<&Pick>> = Vec::new();
    for pick in picks {
        let alike = |form: &&mut Vec<&Pick>| {
            Table::of(&scenarios(target, &[form[0], pick]), &|_| false).is_some()
        };
        match forms.iter_mut().find(alike) {
            Some(form) => form.push(pick),
            None => forms.push(vec![pick]),
        }
    }
    let (mut parts, loose): (Vec<_>, Vec<_>) = forms
        .into_iter()
        .partition(|it| it.len() > 4 && is_table(target, it));
    // Cases that are prepared alike can be named for that.
    let steps = |picks: &[&Pick]| {
        let steps = picks.iter().flat_map(|it| &it.found.case.before);
        steps.map(|it| it.callee).unique().collect_vec()
    };
    let mut current = Vec::new();
    for form in loose.into_iter().sorted_by_key(|it| steps(it)) {
        let fits = length(&current) + length(&form) <= MAX_LINES && steps(&current) == steps(&form);
        if !current.is_empty() && !fits {
            parts.push(std::mem::take(&mut current));
        }
        current.extend(form);
    }
    parts.extend(Some(current).filter(|it| !it.is_empty()));
    parts
}
