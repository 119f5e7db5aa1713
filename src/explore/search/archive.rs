//! The cases that were run, and for each thing that they reached, the simplest that reaches it.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::RangeInclusive;

use itertools::Itertools;

use super::found::Found;
use super::stock::Stock;
use crate::explore::protocol::{Arc, End};
use crate::explore::{Kind, Subject};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Feature {
    Arc(Arc),
    Mark(u32),
}

impl Found {
    fn features(&self) -> impl Iterator<Item = (usize, bool, Feature)> + '_ {
        let arcs = self.outcome.arcs.iter().copied().map(Feature::Arc);
        let marks = self.outcome.marks.iter().copied().map(Feature::Mark);
        arcs.chain(marks)
            .map(|feature| (self.callee(), self.usable, feature))
    }
}

#[derive(Default)]
pub struct Archive {
    pub found: Vec<Found>,
    /// By callee, usability and feature. Cases that no test could hold are still stepping stones.
    best: BTreeMap<(usize, bool, Feature), usize>,
    /// What any callee has reached, by usability and oddness.
    reached: BTreeSet<(bool, bool, Feature)>,
    /// The callees with a case that shows what they are for.
    pub typical: BTreeSet<usize>,
}

impl Archive {
    pub fn is_news(&self, found: &Found) -> bool {
        let beats = |at: &usize| self.found[*at].odd && !found.odd;
        found
            .features()
            .any(|key| self.best.get(&key).is_none_or(beats))
    }

    /// Says whether the case is a step forward: it reached something new in its callee's `own`
    /// lines, or something that no callee had. A new way through a shared helper is none.
    pub fn add(&mut self, found: Found, own: Option<&RangeInclusive<u32>>) -> bool {
        let news = self.is_news(&found);
        let is_own = |line: i32| {
            own.zip(u32::try_from(line).ok())
                .is_some_and(|(own, line)| own.contains(&line))
        };
        let mut forward = false;
        for key @ (_, usable, feature) in found.features().filter(|_| news) {
            forward |= self.reached.insert((usable, found.odd, feature))
                || matches!(feature, Feature::Arc((from, to)) if is_own(from) || is_own(to))
                    && !self.best.contains_key(&key);
        }
        if news || found.usable || found.outcome.end == End::Returned {
            self.found.push(found);
            self.enter(self.found.len() - 1);
        }
        forward
    }

    fn enter(&mut self, at: usize) {
        let found = &self.found;
        if found[at].usable && found[at].is_typical() {
            self.typical.insert(found[at].callee());
        }
        for key in found[at].features() {
            let best = self.best.entry(key).or_insert(at);
            if found[at].cost < found[*best].cost {
                *best = at;
            }
        }
    }

    /// Judges a callee's cases again, after the beliefs about its parameters have changed.
    pub fn reassess(
        &mut self,
        callee: usize,
        subject: &Subject,
        stock: &Stock,
        kinds: &[Vec<Kind>],
    ) {
        self.best.retain(|(it, ..), _| *it != callee);
        for at in self
            .found
            .iter()
            .positions(|it| it.callee() == callee)
            .collect_vec()
        {
            self.found[at].assess(subject, stock, kinds);
            self.enter(at);
        }
    }

    /// How many steps to or from these lines a test could take.
    pub fn ways_through(&self, lines: &BTreeSet<u32>) -> usize {
        let holds = |line: i32| u32::try_from(line).is_ok_and(|line| lines.contains(&line));
        let touches = |(usable, _, feature): &&(bool, bool, Feature)| {
            *usable && matches!(*feature, Feature::Arc((from, to)) if holds(from) || holds(to))
        };
        self.reached.iter().filter(touches).count()
    }

    /// The cases of a callee that are worth varying.
    pub fn parents(&self, callee: usize) -> Vec<&Found> {
        let first = Feature::Arc((i32::MIN, i32::MIN));
        let best = self
            .best
            .range((callee, false, first)..(callee + 1, false, first));
        let parents = best.map(|(_, at)| *at).unique().map(|at| &self.found[at]);
        parents.filter(|it| !it.odd || it.usable).collect()
    }

    /// The lines that a test could cover so far.
    pub fn lines(&self) -> BTreeSet<u32> {
        let arcs = self.best.keys().filter_map(|key| match key {
            (_, true, Feature::Arc((_, to))) => u32::try_from(*to).ok(),
            _ => None,
        });
        arcs.collect()
    }
}
