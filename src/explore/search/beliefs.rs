//! What each parameter is believed to take: at first, and after its trials.

use itertools::Itertools;

use super::{Invocation, Search, Stock, TRIALS};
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

impl Search<'_> {
    /// Replaces guesses about a callee's parameters with the kinds that its trials did best with.
    pub(super) fn settle(&mut self, callee: usize) {
        let inventor = self.means.inventor(self.subject, callee);
        let order = inventor.trial_kinds();
        let returned = self
            .archive
            .found
            .iter()
            .filter(|it| it.callee() == callee && it.outcome.end == End::Returned)
            .collect_vec();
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
            let last_chance = self.progress[callee].age == TRIALS;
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
            let options = options.map(|kind| match parameter.passing {
                Passing::Rest => Kind::list(kind.clone()),
                _ => kind.clone(),
            });
            let narrows = |kind: &Kind| {
                given
                    .iter()
                    .any(|(value, _)| kind.admits(value) && believed.admits(value))
            };
            let ranked = options
                .rev()
                .max_by_key(|kind| (narrows(kind), reach(kind)));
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
