//! Makes chosen cases as plain as they can be while they take the same way through the code.

use itertools::Itertools;

use super::case::Case;
use super::steer::rewrites;
use super::themes::text_theme;
use super::{Found, STEPS, Search};
use crate::error::Result;
use crate::explore::lab::Lab;
use crate::explore::protocol::Detail;
use crate::explore::{Expr, Kind};

const ROUNDS: usize = 5;
const TRIES_PER_ROUND: usize = 16;
const MAX_PROBES_PER_ROUND: usize = 1200;

impl Search<'_> {
    /// The `chosen` cases, and each step on the way to their simplest forms.
    pub fn with_simpler(&mut self, lab: &mut Lab, chosen: Vec<Found>) -> Result<Vec<Found>> {
        let mut all = chosen;
        let mut latest = 0..all.len();
        for _ in 0..ROUNDS {
            let tries = (MAX_PROBES_PER_ROUND / latest.len().max(1)).clamp(2, TRIES_PER_ROUND);
            let plans = all[latest.clone()]
                .iter()
                .map(|it| self.lighter(it, tries))
                .collect_vec();
            let probes = plans
                .iter()
                .zip(&all[latest.clone()])
                .flat_map(|(cases, old)| {
                    cases
                        .iter()
                        .map(|case| case.probe(self.subject, old.probe.frozen))
                });
            let probes = probes.collect_vec();
            let mut ran =
                probes
                    .clone()
                    .into_iter()
                    .zip(lab.probe(probes, Detail::Trace, STEPS)?);
            let next = all.len();
            for (at, cases) in latest.zip(plans) {
                let tried = cases
                    .into_iter()
                    .zip(ran.by_ref())
                    .map(|(case, (probe, outcome))| {
                        Found::new(self.subject, case, probe, outcome, &self.stock, &self.kinds)
                    });
                let simplest = tried
                    .filter(|new| improves_on(new, &all[at]))
                    .min_by_key(|it| it.cost);
                all.extend(simplest);
            }
            latest = next..all.len();
        }
        Ok(all)
    }

    /// The `most` lightest cases that are one change away.
    fn lighter(&self, found: &Found, most: usize) -> Vec<Case> {
        let case = &found.case;
        let parameters = &self.subject.callees[case.call.callee].parameters;
        let mut cases = simplifications(case, &|at| parameters[at].is_optional());
        let class = self.subject.callees[case.call.callee]
            .entry
            .receiver
            .as_ref();
        let plainest = class
            .and_then(|it| self.stock.objects.get(it))
            .into_iter()
            .flatten()
            .take(2);
        cases.extend(plainest.map(|it| Case {
            receiver: Some(it.clone()),
            ..case.clone()
        }));
        let mut surest = Vec::new();
        // Where any wrong value would do, the reader should not wonder why it is this one.
        for (at, kind) in self.kinds[case.call.callee].iter().enumerate() {
            if case.call.values[at]
                .as_ref()
                .is_some_and(|it| !kind.admits(it) || *kind == Kind::Any)
            {
                surest.extend([Expr::Int(3), Expr::text("abc")].map(|value| {
                    let mut copy = case.clone();
                    copy.call.values[at] = Some(value);
                    copy
                }));
            }
        }
        for (at, parameter) in parameters.iter().enumerate() {
            if let (Some(Expr::Text(_)), Some([usual, ..])) =
                (&case.call.values[at], text_theme(&parameter.name))
            {
                let mut copy = case.clone();
                copy.call.values[at] = Some(Expr::text(*usual));
                surest.push(copy);
            }
        }
        cases.retain(|it| self.subject.dialect.scenery.can_set(it));
        let weight = |case: &Case| {
            let given = parameters.iter().zip(&case.call.values);
            let surprises = given
                .filter_map(|(it, value)| Some(self.stock.surprise(&it.name, value.as_ref()?)));
            surprises.sum::<u32>()
                + case.values().map(|it| self.stock.weight(it)).sum::<u32>()
                + 6 * case.before.len() as u32
        };
        cases.retain(|it| weight(it) < weight(case));
        cases.sort_by_cached_key(weight);
        cases.dedup();
        // The boldest changes seldom keep the way, and the most timid gain little.
        let step = cases.len().div_ceil(most).max(1);
        surest.retain(|it| weight(it) < weight(case));
        surest.extend(cases.into_iter().step_by(step));
        surest
    }
}

fn improves_on(new: &Found, old: &Found) -> bool {
    let error = |it: &Found| it.outcome.error.as_ref().map(|error| error.class.clone());
    new.usable
        && new.cost < old.cost
        && (old.dull || !new.dull)
        && error(new) == error(old)
        && new.outcome.arcs == old.outcome.arcs
}

/// Cases that are like `case`, and simpler.
fn simplifications(case: &Case, optional: &dyn Fn(usize) -> bool) -> Vec<Case> {
    let mut cases = Vec::new();
    for at in 0..case.before.len() {
        let mut copy = case.clone();
        copy.before.remove(at);
        cases.push(copy);
    }
    for at in case
        .call
        .values
        .iter()
        .positions(Option::is_some)
        .filter(|at| optional(*at))
    {
        let mut copy = case.clone();
        copy.call.values[at] = None;
        cases.push(copy);
    }
    cases.extend(rewrites(case, &mut simpler));
    cases
}

fn simpler(value: &Expr) -> Vec<Expr> {
    fn without_one<T: Clone>(items: &[T]) -> impl Iterator<Item = Vec<T>> {
        (0..items.len()).map(|at| [&items[..at], &items[at + 1..]].concat())
    }
    match value {
        Expr::Int(number) if !(0..=12).contains(number) => {
            [3, number / 10, number / 10 * 10].map(Expr::Int).into()
        }
        Expr::Float(number) if value.is_inexact() => [2.5, number.round()].map(Expr::Float).into(),
        Expr::Text(text) if text.len() <= 3 => vec![Expr::text("hello")],
        Expr::Text(text) => {
            let runs = text.chars().chunk_by(|c| c.is_alphanumeric());
            let runs = runs
                .into_iter()
                .map(|(_, run)| run.collect::<String>())
                .collect_vec();
            let halves = [
                runs[..runs.len() / 2].concat(),
                runs[runs.len() / 2..].concat(),
                "hello".to_owned(),
            ];
            let shorter = without_one(&runs).map(|it| it.concat()).take(8);
            halves.into_iter().chain(shorter).map(Expr::Text).collect()
        }
        Expr::Float(number) if number.fract() == 0.0 && number.abs() < 1e9 => {
            vec![Expr::Int(*number as i64)]
        }
        Expr::Bytes(bytes) => vec![Expr::text(bytes), Expr::Bytes("abc".into())],
        Expr::List(items) if items.len() > 2 => without_one(items).map(Expr::List).collect(),
        Expr::Map(pairs) if pairs.len() > 1 => without_one(pairs).map(Expr::Map).collect(),
        Expr::Call(callee, arguments) => {
            let options = without_one(arguments)
                .zip(arguments)
                // A stand-in is held to its interface.
                .filter(|(_, dropped)| dropped.keyword && dropped.label != "spec");
            let themed = arguments.iter().enumerate().filter_map(|(at, it)| {
                let usual = text_theme(&it.label).filter(|_| matches!(it.value, Expr::Text(_)))?;
                let mut arguments = arguments.clone();
                arguments[at].value = Expr::text(*usual.first()?);
                Some(arguments)
            });
            (options.map(|(rest, _)| rest).chain(themed))
                .map(|arguments| Expr::Call(callee.clone(), arguments))
                .collect()
        }
        _ => Vec::new(),
    }
}
