//! Gathers calls to judge: those that the project makes, those that its types allow, and their edges.

mod children;

use std::collections::{BTreeSet, HashSet};
use std::time::Duration;

use fastrand::Rng;
use itertools::Itertools;

use super::edges::Edge;
use super::options::{self, Slot};
use super::trial::{Bench, Seen};
use crate::error::Result;
use crate::explore::protocol::{Arc, Detail, End, Outcome, Probe};
use crate::explore::search::{Case, Inventor, Invocation, Stock, believed_kinds, calls_of};
use crate::explore::{Expr, Kind, Subject, read};

/// A module whose calls are slow must leave time for the laws.
const SAMPLING_ENDS: Duration = Duration::from_secs(35);
const ROUNDS: usize = 6;
const MAX_WRITTEN: usize = 300;
const MAX_TEXT: usize = 60;
const MAX_OBJECTS: usize = 60;
/// How many edges of one sample are tried at a time.
const BROOD: usize = 12;

pub struct Sample {
    pub case: Case,
    pub outcome: Outcome,
    pub source: Source,
    /// The project's calls or types show that it is valid. An edge must still show so for itself.
    pub is_vouched: bool,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Source {
    /// The project's tests or docs make this call.
    Written,
    /// They make it with some arguments that had to be made up.
    Completed,
    Invented,
    Varied(Change),
}

#[derive(Debug, Clone, PartialEq)]
pub struct Change {
    pub parent: usize,
    pub edge: Edge,
    /// `None` for the receiver.
    pub slot: Option<Slot>,
    /// A part of the value was changed, and not the whole.
    pub is_nested: bool,
}

impl Change {
    /// Whether an input that is still accepted is as valid as before.
    fn keeps_valid(&self) -> bool {
        use Edge::*;
        let is_harmless = matches!(
            self.edge,
            Allowed | Inherited | Listed | Repeated | Foreign | Reversed
        );
        self.slot.is_some() && (is_harmless || self.edge == One && !self.is_nested)
    }
}

impl Sample {
    pub fn returned(&self) -> bool {
        self.outcome.end == End::Returned && !self.outcome.reads_clock
    }

    pub fn result(&self, subject: &Subject) -> Option<Expr> {
        match Seen::of(subject, &self.outcome)? {
            Seen::Value(value) => Some(value),
            Seen::Error(_) => None,
        }
    }
}

pub struct Samples<'a> {
    pub subject: &'a Subject<'a>,
    pub all: Vec<Sample>,
    /// For each callee, the places in `all` of its samples that returned.
    pub returned: Vec<Vec<usize>>,
    /// For each callee, the options that the project's calls set.
    pub options: Vec<Vec<(Slot, Expr)>>,
    pub stock: Stock,
    pub rng: Rng,
    written: Vec<Vec<Invocation>>,
    /// The texts that the tests hold, since a table of cases names no function.
    texts: Vec<Expr>,
    kinds: Vec<Vec<Kind>>,
    /// A probe is run again where a new way to it could show that it is valid.
    tried: HashSet<(Probe, bool)>,
    /// For each callee, the samples that were the first to take some way through the code.
    pioneers: Vec<Vec<usize>>,
    arcs: HashSet<(usize, Arc)>,
}

type Plan = (Case, Source, bool);

impl<'a> Samples<'a> {
    pub fn new(subject: &'a Subject<'a>, tests: &[String]) -> Self {
        let stock = Stock::gather(subject);
        let pages = [subject.module.text.as_str()]
            .into_iter()
            .chain(subject.manuals.iter().copied());
        let pages = pages.chain(tests.iter().map(String::as_str)).collect_vec();
        let written = (0..subject.callees.len()).map(|at| {
            let calls = pages
                .iter()
                .flat_map(|page| calls_of(subject, at, page, true));
            calls
                .unique_by(|it| format!("{it:?}"))
                .take(MAX_WRITTEN)
                .collect()
        });
        let mut kinds = believed_kinds(subject, &stock);
        let parameters = subject.callees.iter().flat_map(|it| &it.parameters);
        // The project's calls show their own types. A declaration may allow more.
        for (kind, parameter) in kinds
            .iter_mut()
            .flatten()
            .zip(parameters)
            .filter(|(_, it)| it.declared)
        {
            *kind = parameter.kind.clone();
        }
        let nothing = vec![Vec::new(); subject.callees.len()];
        Self {
            all: Vec::new(),
            options: vec![Vec::new(); subject.callees.len()],
            returned: nothing.clone(),
            pioneers: nothing,
            rng: Rng::with_seed(subject.seed),
            written: written.collect(),
            texts: tests
                .iter()
                .flat_map(|it| quoted(subject, it))
                .unique()
                .map(Expr::Text)
                .collect(),
            kinds,
            tried: HashSet::new(),
            arcs: HashSet::new(),
            stock,
            subject,
        }
    }

    /// How many edges lie between a sample and the call that it started from.
    pub fn depth(&self, sample: usize) -> usize {
        match &self.all[sample].source {
            Source::Varied(change) => 1 + self.depth(change.parent),
            _ => 0,
        }
    }

    fn inventor(&mut self, callee: usize) -> Inventor<'_> {
        Inventor {
            subject: self.subject,
            stock: &self.stock,
            kinds: &self.kinds,
            mutators: &[],
            chains: &[],
            rng: &mut self.rng,
            callee,
        }
    }

    /// Tries about `share` calls of each of `callees`, and each of `also`.
    pub fn gather(
        &mut self,
        bench: &mut Bench,
        callees: &BTreeSet<usize>,
        also: &[Case],
        share: usize,
    ) -> Result<()> {
        let limit = bench.spent + share * callees.len();
        let share = share.div_ceil(ROUNDS);
        // Methods need the objects that constructors and factories give.
        let (makers, methods): (Vec<usize>, Vec<_>) = callees
            .iter()
            .partition(|it| self.subject.callees[**it].entry.receiver.is_none());
        for group in [makers, methods] {
            let plans = group
                .iter()
                .flat_map(|it| self.starts(*it, share))
                .collect();
            self.run(bench, plans)?;
            let idle = group
                .into_iter()
                .filter(|it| self.returned[*it].len() < 3 || self.constructs(*it))
                .collect_vec();
            let plans = idle
                .into_iter()
                .flat_map(|it| self.guesses(it, share))
                .collect();
            self.run(bench, plans)?;
        }
        self.run(
            bench,
            also.iter()
                .map(|it| (it.clone(), Source::Invented, false))
                .collect(),
        )?;
        for round in 1..ROUNDS {
            if round > 1 && (bench.spent > limit || bench.lab.age() > SAMPLING_ENDS) {
                break;
            }
            let plans = callees
                .iter()
                .flat_map(|it| self.generation(*it, round, share))
                .collect();
            self.run(bench, plans)?;
        }
        Ok(())
    }

    fn constructs(&self, callee: usize) -> bool {
        self.subject.callees[callee].entry.constructs.is_some()
    }

    fn starts(&mut self, callee: usize, share: usize) -> Vec<Plan> {
        let subject = self.subject;
        let parameters = &subject.callees[callee].parameters;
        let mut plans = Vec::new();
        for call in self.written[callee].clone().into_iter().take(share.max(6)) {
            let case = self.inventor(callee).completed(&call);
            plans.extend(case.map(|case| match case.call == call {
                true => (case, Source::Written, true),
                false => {
                    let mut made_up = parameters
                        .iter()
                        .zip(call.values.iter().zip(&case.call.values));
                    let is_typed = made_up.all(|(it, (was, is))| was == is || it.declared);
                    (case, Source::Completed, is_typed)
                }
            }));
        }
        for _ in 0..share.div_ceil(2).clamp(3, 200) {
            let mut inventor = self.inventor(callee);
            let Some(case) = inventor
                .invocation(callee, false)
                .and_then(|it| inventor.case(it))
            else {
                continue;
            };
            let mut given = parameters.iter().zip(&case.call.values);
            let is_typed = given.all(|(it, value)| value.is_none() || it.declared);
            // Next to the project's own calls, a guess at types adds only nonsense.
            if is_typed || self.written[callee].is_empty() {
                plans.push((case, Source::Invented, is_typed));
            }
        }
        plans
    }

    /// For a constructor, or a callee that has accepted next to nothing: the texts of the tests as its first argument.
    fn guesses(&mut self, callee: usize, share: usize) -> Vec<Plan> {
        let first = self.kinds[callee].first();
        if !first.is_some_and(|it| it.admits(&Expr::text(""))) {
            return Vec::new();
        }
        let texts = self
            .rng
            .choose_multiple(self.texts.iter().cloned(), (2 * share).min(MAX_WRITTEN));
        let case = |text| {
            let mut values = vec![None; self.kinds[callee].len()];
            values[0] = Some(text);
            self.inventor(callee)
                .completed(&Invocation::new(callee, values))
        };
        (texts
            .into_iter()
            .filter_map(case)
            .map(|it| (it, Source::Invented, false)))
        .collect()
    }

    /// The first takes the likeliest edges of the best samples; later ones take any of any.
    fn generation(&mut self, callee: usize, round: usize, share: usize) -> Vec<Plan> {
        // Every law of a class draws on its objects.
        let share = if self.constructs(callee) {
            3 * share
        } else {
            share
        };
        let mut parents = self.returned[callee].clone();
        self.rng.shuffle(&mut parents);
        let is_pioneer = |at: &usize| self.pioneers[callee].contains(at);
        let is_hollow = |it: &Sample| it.case.values().any(|value| value.size() == Some(0));
        match round {
            1 => parents.sort_by_cached_key(|at| {
                let it = &self.all[*at];
                (
                    !it.is_vouched,
                    is_hollow(it),
                    it.source != Source::Written,
                    !is_pioneer(at),
                )
            }),
            2 | 4 => parents.sort_by_cached_key(|at| (!is_pioneer(at), !self.all[*at].is_vouched)),
            _ => {}
        }
        let favoured = if round == 1 { BROOD } else { usize::MAX };
        let brood = BROOD.max(share / parents.len().clamp(1, favoured));
        let mut plans = Vec::new();
        for parent in parents {
            let mut children = self.children(parent);
            self.rng.shuffle(&mut children);
            if round == 1 {
                children.sort_by_key(|(_, change)| (change.edge, change.is_nested));
            }
            let new = children.into_iter().filter(|(case, change)| {
                !self
                    .tried
                    .contains(&(case.probe(self.subject, false), self.may_vouch(change)))
            });
            plans.extend(new.take(brood).map(|(case, change)| {
                let is_vouched = self.all[parent].is_vouched && change.keeps_valid();
                (case, Source::Varied(change), is_vouched)
            }));
            if plans.len() >= share {
                break;
            }
        }
        plans.truncate(share.max(BROOD / 2));
        plans
    }

    fn may_vouch(&self, change: &Change) -> bool {
        self.all[change.parent].is_vouched && change.edge < Edge::Zero
    }

    fn run(&mut self, bench: &mut Bench, mut plans: Vec<Plan>) -> Result<()> {
        let subject = self.subject;
        let is_unwieldy = |it: &Expr| it.size() > Some(MAX_TEXT);
        plans.retain(|(case, source, _)| {
            let may_vouch = matches!(source, Source::Varied(change) if self.may_vouch(change));
            !case.values().any(|it| it.any(&is_unwieldy))
                && !subject.dialect.scenery.is_staged(subject, case)
                && self.tried.insert((case.probe(subject, false), may_vouch))
        });
        let probes = plans.iter().map(|(case, ..)| case.probe(subject, false));
        let outcomes = bench.run(probes.collect(), Detail::Trace)?;
        for ((case, source, is_vouched), outcome) in plans.into_iter().zip(outcomes) {
            let sample = Sample {
                case,
                outcome,
                source,
                is_vouched,
            };
            if sample.returned() {
                self.learn(&sample);
            }
            self.all.push(sample);
        }
        Ok(())
    }

    fn learn(&mut self, sample: &Sample) {
        let (subject, at) = (self.subject, sample.case.call.callee);
        let callee = &subject.callees[at];
        self.returned[at].push(self.all.len());
        let new = sample
            .outcome
            .arcs
            .iter()
            .filter(|arc| self.arcs.insert((at, **arc)));
        if new.count() > 0 {
            self.pioneers[at].push(self.all.len());
        }
        if matches!(sample.source, Source::Written | Source::Completed) {
            let mut set = options::given(callee, &sample.case.call);
            set.retain(|it| !self.options[at].contains(it));
            self.options[at].extend(set);
        }
        if let Some((class, object)) = self.object(sample) {
            let objects = self.stock.objects.entry(class.to_owned()).or_default();
            if objects.len() < MAX_OBJECTS && (sample.is_vouched || objects.len() < 4) {
                objects.push(object);
            }
        }
    }

    /// The class and the source of the object that a sample made, if it is a constructor's or a factory's.
    pub fn object<'s>(&self, sample: &'s Sample) -> Option<(&'s str, Expr)>
    where
        'a: 's,
    {
        let callee = &self.subject.callees[sample.case.call.callee];
        let class = callee
            .entry
            .constructs
            .as_ref()
            .or(sample.outcome.class.as_ref())?;
        let is_made =
            sample.returned() && sample.case.receiver.is_none() && sample.outcome.settle.is_empty();
        (is_made && !sample.outcome.fluent && !self.subject.api.constants.contains_key(class))
            .then(|| (class.as_str(), sample.case.call.expr(self.subject, None)))
    }
}

fn quoted(subject: &Subject, source: &str) -> Vec<String> {
    let openings = source
        .match_indices(['"', '\''])
        .filter(|(at, _)| source[..*at].ends_with([' ', '(', '[']));
    let values =
        openings.filter_map(|(at, _)| read::prefix(&source[at..], &subject.dialect.spelling));
    let text = |(value, _)| match value {
        Expr::Text(text) if text.len() <= MAX_TEXT => Some(text),
        _ => None,
    };
    values.filter_map(text).collect()
}
