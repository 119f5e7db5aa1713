//! What each parameter is believed to take: at first, and after its trials.

use itertools::Itertools;

use super::themes::is_general;
use super::{Case, Invocation, Search, Stock, TRIALS};
use crate::explore::parameters::Parameter;
use crate::explore::protocol::{End, Passing};
use crate::explore::{Callee, Kind, Subject};

/// What each parameter of each callee takes, going by its declaration and by the project's calls.
pub fn believed_kinds(subject: &Subject, stock: &Stock) -> Vec<Vec<Kind>> {
    let believed = |(callee, seeds): (&Callee, &Vec<Invocation>)| {
        let kind = |(at, parameter): (usize, &Parameter)| {
            // One call is enough to show a type, but may be a test of a wrong one.
            let passed = seeds
                .iter()
                .filter_map(|seed| seed.values[at].as_ref())
                .map(Kind::of)
                .collect_vec();
            let usual = passed
                .iter()
                .filter(|it| **it != Kind::Null)
                .max_by_key(|kind| passed.iter().filter(|it| it == kind).count());
            match usual {
                _ if matches!(parameter.kind.options(), [.., Kind::Made(..)]) => Kind::union(
                    [parameter.kind.clone()]
                        .into_iter()
                        .chain(usual.cloned().filter(|_| !parameter.declared)),
                ),
                Some(usual) if parameter.kind.is_vague() => usual.clone(),
                Some(usual) if !parameter.declared && parameter.default.is_none() => usual.clone(),
                _ => parameter.kind.clone(),
            }
        };
        callee.parameters.iter().enumerate().map(kind).collect()
    };
    let callees = subject.callees.iter().zip(&stock.seeds);
    callees.map(believed).collect()
}

/// Of kinds in the order of their likelihood, each with whether it narrows a belief and the lines that it
/// reached. A few more lines do not make a stranger kind the likelier, and a function is the last resort.
fn likeliest(mut scored: Vec<(bool, usize, Kind)>) -> Option<Kind> {
    let is_function = |kind: &Kind| matches!(kind, Kind::Callable(_));
    if (scored.iter()).any(|(_, reach, kind)| *reach > 0 && !is_function(kind)) {
        scored.retain(|(.., kind)| !is_function(kind));
    }
    let (narrows, most) = scored.iter().map(|it| (it.0, it.1)).max()?;
    let mut near = scored.into_iter();
    Some(near.find(|it| it.0 == narrows && 6 * it.1 >= 5 * most)?.2)
}

/// Where any kind will do, a text says most: it can be the parameter's own name.
fn most_telling(parameter: &Parameter) -> Option<Kind> {
    (!is_general(&parameter.name)).then(|| match parameter.is_plural() {
        true => Kind::list(Kind::Text),
        false => Kind::Text,
    })
}

impl Search<'_> {
    /// The cases that got furthest, each with one argument of a likelier kind. Chance alone may never
    /// have tried that kind beside the other arguments that work.
    pub(super) fn challenges(&mut self, callee: usize) -> Vec<Case> {
        if self.progress[callee].age < TRIALS {
            return Vec::new();
        }
        let found = self.archive.found.iter();
        let returned = found.filter(|it| it.callee() == callee && it.outcome.end == End::Returned);
        let furthest = returned.k_largest_by_key(3, |it| it.outcome.arcs.len());
        let parameters = self.subject.callees[callee].parameters.iter().enumerate();
        let guessed = parameters.filter(|(_, it)| !it.declared && it.passing != Passing::Rest);
        let mut inventor = self.means.inventor(self.subject, callee);
        let mut cases = Vec::new();
        for (found, (at, parameter)) in furthest.cartesian_product(guessed) {
            let believed = Some(parameter.kind.clone()).filter(|it| *it != Kind::Any);
            let likely = believed.or(most_telling(parameter)).unwrap_or(Kind::Int);
            let given = found.case.call.values[at].as_ref();
            for _ in (0..2).filter(|_| given.is_some_and(|it| !likely.admits(it))) {
                let mut case = found.case.clone();
                case.call.values[at] = inventor.value(&likely, &parameter.name, 0);
                cases.extend(case.call.values[at].is_some().then_some(case));
            }
        }
        cases
    }

    /// Replaces guesses about a callee's parameters with the kinds that its trials did best with.
    pub(super) fn settle(&mut self, callee: usize) {
        let inventor = self.means.inventor(self.subject, callee);
        let order = inventor.trial_kinds();
        let last_chance = self.progress[callee].age >= TRIALS;
        let returned = self
            .archive
            .found
            .iter()
            .filter(|it| it.callee() == callee && it.outcome.end == End::Returned)
            .collect_vec();
        self.progress[callee].is_settled = last_chance && !returned.is_empty();
        // An object of the module's own class always runs more of the module, and is no likelier for that.
        let is_of_another = |line: u32| {
            let mut others = self.subject.callees.iter().filter_map(|it| it.function);
            others.any(|it| {
                it.owner.is_some()
                    && it.lines.contains(&line)
                    && Some(it) != self.subject.callees[callee].function
            })
        };
        for (at, parameter) in self.subject.callees[callee].parameters.iter().enumerate() {
            let believed = &self.means.kinds[callee][at];
            // An empty collection passes for anything.
            let given = returned
                .iter()
                .filter_map(|it| Some((it.case.call.values[at].as_ref()?, it)));
            let given = given
                .filter(|(value, _)| value.size() != Some(0))
                .collect_vec();
            let works = |kind: &Kind| {
                given
                    .iter()
                    .any(|(value, it)| kind.admits(value) && !it.outcome.recovered)
            };
            if !believed.is_vague() && (parameter.declared || works(believed) || !last_chance) {
                continue;
            }
            let reach = |kind: &Kind| {
                let cases = given.iter().filter(|(value, _)| kind.admits(value));
                let clean = cases.filter(|(_, it)| !it.outcome.recovered || !works(&Kind::Any));
                clean
                    .flat_map(|(_, it)| it.lines())
                    .unique()
                    .filter(|line| !is_of_another(*line))
                    .count()
            };
            let options = order.iter().filter(|it| {
                **it != Kind::Text || !parameter.is_plural() || parameter.passing == Passing::Rest
            });
            let telling = most_telling(parameter);
            let options = options.sorted_by_key(|it| Some(*it) != telling.as_ref());
            let options = options.map(|kind| match parameter.passing {
                Passing::Rest => Kind::list(kind.clone()),
                _ => kind.clone(),
            });
            let narrows = |kind: &Kind| {
                given
                    .iter()
                    .any(|(value, _)| kind.admits(value) && believed.admits(value))
            };
            let scored = options.map(|it| (narrows(&it), reach(&it), it));
            let ranked = likeliest(scored.collect());
            let keeps = parameter.declared
                && matches!(believed, Kind::Union(_) | Kind::Map(..) | Kind::Set(_));
            if let Some(best) = ranked.filter(|kind| reach(kind) > 0 && last_chance && !keeps) {
                self.means.kinds[callee][at] = best;
            }
        }
        self.archive
            .reassess(callee, self.subject, &self.means.stock, &self.means.kinds);
    }
}
