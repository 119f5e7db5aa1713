//! The cases that were run, and for each thing that they reached, the simplest that reaches it.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::RangeInclusive;

use itertools::Itertools;

use super::case::Case;
use super::stock::Stock;
use super::themes::is_plausible;
use super::vary::ITERATOR;
use crate::explore::Subject;
use crate::explore::protocol::{Arc, Check, End, Outcome, Passing, Probe};
use crate::explore::{Expr, Kind};

/// Any sensible case is preferred to one with an argument of the wrong kind.
const ODDNESS: u32 = 200;
/// The strangeness at which a text is not worth a mutant; and not worth a line either.
const GARBLED: u32 = 3;
const JUNK: u32 = 6;
/// Of a new object. More would only list its defaults.
const MAX_FIELDS: usize = 5;

#[derive(Debug, Clone)]
pub struct Found {
    pub case: Case,
    pub probe: Probe,
    /// Its checks are only those that a test can make.
    pub outcome: Outcome,
    /// How much it asks of a reader.
    pub cost: u32,
    /// An argument is not of the kind that its parameter takes.
    pub odd: bool,
    /// It shows little of what the function is for: nothing goes in, or nothing new comes out.
    pub dull: bool,
    /// Its result is empty, false or zero, and nothing changes.
    pub blank: bool,
    /// That of its strangest text.
    strangeness: u32,
    /// A test could hold it.
    pub usable: bool,
}

impl Found {
    pub fn new(
        subject: &Subject,
        case: Case,
        probe: Probe,
        mut outcome: Outcome,
        stock: &Stock,
        kinds: &[Vec<Kind>],
    ) -> Self {
        let reads_clock = outcome.reads_clock;
        let longest = subject.width - 12;
        outcome.checks.retain(|check| {
            let fits = check.value.len() <= longest
                || (check.value.len() < 400
                    && !subject.is_unwieldy(&subject.read(&check.value), 14));
            fits && (!reads_clock || is_timeless(subject, &probe, check))
        });
        // What a procedure prints says more than that it returns nothing.
        if let [first, .., last] = outcome.checks.as_slice()
            && first.value == subject.dialect.spelling.omitted
            && first.subject.is_empty()
            && last.subject == subject.dialect.scenery.output
        {
            outcome.checks.remove(0);
        }
        let result = outcome.checks.first().map(|it| subject.read(&it.value));
        let is_nothing = |value: &Expr| is_nothing(subject, value);
        let blank = !outcome.changed
            && outcome.checks.len() == 1
            && (result.as_ref()).is_some_and(|it| {
                is_nothing(it) || [Expr::Bool(false), Expr::Int(0), Expr::text("\n")].contains(it)
            });
        let arguments = || case.call.values.iter().flatten();
        let idle = outcome.fluent && !outcome.changed;
        let parameters = subject.callees[case.call.callee].parameters.iter();
        let spreads_nothing = parameters.zip(&case.call.values).any(|(parameter, value)| {
            let holds_nothing = |value: &Expr| {
                value
                    .items()
                    .is_some_and(|items| items.iter().any(is_nothing))
            };
            parameter.passing == Passing::Rest && value.as_ref().is_none_or(holds_nothing)
        });
        let dull = idle
            || spreads_nothing
            || result.is_some_and(|result| {
                let hollow = result
                    .items()
                    .is_some_and(|items| items.len() == 1 || items.iter().any(is_nothing));
                let is_record_of_calls = outcome.checks[0].view.ends_with("mock_calls");
                (hollow && !is_record_of_calls)
                    || result.number() == Some(0.0)
                    || is_nothing(&result)
                    || arguments()
                        .any(|it| is_nothing(it) || (result.size().is_some() && *it == result))
            });
        // A method that changes only private state is tested through one that reads it.
        let function = subject.callees[case.call.callee].function;
        let body = function.map(|it| subject.body(it)).unwrap_or_default();
        // That a check lets a value through is worth a test. That a procedure ends is not.
        let is_check = case.receiver.is_none()
            && ["raise ", "throw ", "assert"]
                .iter()
                .any(|it| body.contains(it));
        let is_procedure = function.is_some() && !body.contains("return ") && !body.contains("=>");
        if is_procedure && !is_check && !outcome.changed {
            outcome
                .checks
                .retain(|it| it.value != subject.dialect.spelling.omitted);
        }
        // What an object was given comes before what every object starts with.
        let callee = &subject.callees[case.call.callee];
        if callee.entry.constructs.is_some() {
            (outcome.checks).retain(|it| !it.view.starts_with("isinstance("));
            let given = callee.parameters.iter().zip(&case.call.values);
            let names = given.filter(|(_, value)| value.is_some()).collect_vec();
            (outcome.checks).sort_by_key(|check| {
                check.view != "{0}" && !names.iter().any(|(it, _)| check.view.contains(&it.name))
            });
            outcome.checks.truncate(MAX_FIELDS);
        }
        // A repr says again what the other checks say.
        if outcome.checks.iter().any(|it| it.view.starts_with("{0}.")) {
            outcome.checks.retain(|it| it.view != "repr({0})");
        }
        // Such a text comes of an input that lacks a field.
        outcome.checks.retain(|it| {
            !(it.value.starts_with('"')
                && ["undefined", "[object "]
                    .iter()
                    .any(|word| it.value.contains(word)))
        });
        let mut found = Self {
            dull,
            blank,
            strangeness: stock.strangeness(&case),
            case,
            probe,
            outcome,
            cost: 0,
            odd: false,
            usable: false,
        };
        found.assess(subject, stock, kinds);
        found
    }

    fn assess(&mut self, subject: &Subject, stock: &Stock, kinds: &[Vec<Kind>]) {
        let (case, outcome) = (&self.case, &self.outcome);
        let mut misfits = Vec::new();
        let (mut absurd, mut is_misplaced) = (false, false);
        let is_operator = subject.callees[self.callee()].entry.form.is_some();
        for invocation in case.invocations() {
            let parameters = subject.callees[invocation.callee]
                .parameters
                .iter()
                .zip(&kinds[invocation.callee]);
            for ((parameter, kind), value) in parameters.zip(&invocation.values) {
                absurd |= value
                    .as_ref()
                    .is_some_and(|it| is_absurd(&parameter.name, it));
                is_misplaced |= value
                    .as_ref()
                    .is_some_and(|it| misplaces_function(subject, kind, it));
                is_misplaced |= !is_operator
                    && outcome.error.is_none()
                    && value.as_ref().is_some_and(|it| fakes_object(kind, it));
                let is_passed = |value: &Expr| {
                    let passed = stock.passed.get(&parameter.name);
                    value.callee().is_some() && passed.is_some_and(|it| it.contains(value))
                };
                misfits.extend(
                    value
                        .iter()
                        .filter(|value| {
                            !kind.admits(value)
                                && !is_passed(value)
                                && (parameter.declared || !iterates(kind, value))
                        })
                        .map(|value| (parameter, value)),
                );
            }
        }
        self.odd = !misfits.is_empty();
        let results: usize = outcome
            .checks
            .iter()
            .take(1)
            .map(|it| it.value.len() / 16)
            .sum();
        self.cost = stock.cost(subject, case)
            + results as u32
            + 12 * u32::from(self.dull)
            + 60 * u32::from(outcome.fluent && !outcome.changed && case.receiver.is_some())
            + ODDNESS * misfits.len() as u32;
        let declared = misfits.iter().any(|(parameter, _)| parameter.declared);
        let absurd = is_misplaced || (absurd && outcome.error.is_none());
        let compiles = !(declared && (subject.dialect.checks_types)(&subject.module.path));
        // A date that is in the future today will not always be.
        let dated = outcome.reads_clock && case.values().any(|value| value.any(&is_date));
        self.usable = compiles
            && !dated
            && (!outcome.leaves_folder_alone || outcome.error.is_some())
            && !absurd
            && misfits.len() <= 1
            && misfits
                .iter()
                .all(|(_, it)| is_foreseen(subject, it, outcome))
            && match &outcome.error {
                None => {
                    outcome.end == End::Returned
                        && !outcome.checks.is_empty()
                        && (!declared || outcome.recovered)
                }
                Some(error) => {
                    let promised = || {
                        subject.callees[case.call.callee]
                            .promises
                            .iter()
                            .any(|it| it.class == error.class)
                    };
                    let named = !["Exception", "BaseException"].contains(&error.class.as_str())
                        || error.lineage.first() == Some(&error.class);
                    !outcome.reads_clock
                        && named
                        && (error.deliberate || (!self.odd && error.line > 0 && promised()))
                }
            };
    }

    /// It holds a value that few would write.
    pub fn is_garbled(&self, subject: &Subject, stock: &Stock) -> bool {
        // That a number out of range is refused is just what a test should show.
        let is_accepted = self.outcome.error.is_none();
        self.strangeness >= GARBLED || is_accepted && stock.is_far_fetched(subject, &self.case)
    }

    /// It holds a text that nobody would write.
    pub fn is_junk(&self) -> bool {
        self.strangeness >= JUNK
    }

    /// Nothing comes out of a function that has results to give, and no guard on an empty input says why.
    pub fn is_a_miss(&self, subject: &Subject) -> bool {
        let Some(function) = subject.callees[self.callee()]
            .function
            .filter(|_| self.blank)
        else {
            return false;
        };
        let body = subject.body(function);
        let last = *function.body_lines.end();
        let is_early_return = |line| {
            (*function.body_lines.start()..last).contains(&line)
                && subject.line(line).contains("return")
        };
        let is_missing =
            |it: &Expr| subject.dialect.scenery.is_place(it) && it.argument("content").is_none();
        let mut arguments = self.case.call.values.iter().flatten().peekable();
        arguments.peek().is_some()
            && ["return ", "yield"].iter().any(|it| body.contains(it))
            && !(arguments.any(|it| is_nothing(subject, it) || is_missing(it))
                && self.lines().any(is_early_return))
    }

    pub fn is_typical(&self) -> bool {
        !self.dull && !self.odd && self.outcome.error.is_none()
    }

    pub fn callee(&self) -> usize {
        self.case.call.callee
    }

    /// Cases that agree in this may share a test.
    pub fn test(&self) -> (usize, bool) {
        (self.callee(), self.outcome.error.is_some())
    }

    pub fn lines(&self) -> impl Iterator<Item = u32> + '_ {
        self.outcome
            .arcs
            .iter()
            .filter_map(|(_, to)| u32::try_from(*to).ok())
            .filter(|line| *line > 0)
    }

    fn features(&self) -> impl Iterator<Item = (usize, bool, Feature)> + '_ {
        let arcs = self.outcome.arcs.iter().copied().map(Feature::Arc);
        let marks = self.outcome.marks.iter().copied().map(Feature::Mark);
        arcs.chain(marks)
            .map(|feature| (self.callee(), self.usable, feature))
    }
}

fn is_nothing(subject: &Subject, value: &Expr) -> bool {
    value.size() == Some(0)
        || *value == Expr::Null
        || subject.source(value) == subject.dialect.spelling.omitted
}

/// A value of the wrong kind is worth a test only if the module itself has thought of it.
fn is_foreseen(subject: &Subject, value: &Expr, outcome: &Outcome) -> bool {
    let says = |text: &str, words: &[&str]| words.iter().any(|it| text.contains(it));
    match (&outcome.error, value) {
        (Some(error), _) => error.line == 0 || says(subject.line(error.line), &["raise", "throw"]),
        (None, Expr::Bytes(_)) => says(&subject.module.text, &["bytes", "decode"]),
        (None, _) => true,
    }
}

/// Code that asks a text or a number for an object's fields returns only by swallowing the error.
fn fakes_object(kind: &Kind, value: &Expr) -> bool {
    matches!(kind, Kind::Made(..)) && value.is_literal() && *value != Expr::Null
}

/// No user passes a function where a value belongs.
fn misplaces_function(subject: &Subject, kind: &Kind, value: &Expr) -> bool {
    let Expr::Code(code) = value else {
        return false;
    };
    let callables = &subject.dialect.callables;
    let mut functions = callables.by_arity.iter().chain([&callables.predicates]);
    let takes_it = |option: &Kind| match option {
        Kind::Object(class) => class == "type",
        Kind::Any => false,
        other => other.admits(value),
    };
    (value.is_lambda() || functions.any(|it| it.contains(&code.as_str())))
        && !kind.options().iter().any(takes_it)
}

/// Such as the HTTP status 5. Only a refusal of it is worth a test.
fn is_absurd(name: &str, value: &Expr) -> bool {
    name.contains("status") && !is_plausible(name, value)
}

/// An iterator over what the parameter is believed to take.
fn iterates(kind: &Kind, value: &Expr) -> bool {
    matches!(value, Expr::Form(form, inner) if form == ITERATOR && inner.iter().all(|it| kind.admits(&it.value)))
}

/// With the clock running, a test checks only that an object holds what it was given.
fn is_timeless(subject: &Subject, probe: &Probe, check: &Check) -> bool {
    let given = match subject.read(&check.value) {
        value @ (Expr::Text(_) | Expr::Int(3..)) => subject.source(&value),
        _ => return false,
    };
    let mut sources = probe.setup.iter().chain(&probe.steps).chain([&probe.call]);
    let is_word = |source: &String| {
        source
            .split(|c| "(),= ".contains(c))
            .any(|word| word == given)
    };
    let fixed = given.starts_with('"')
        && given.len() > 2
        && probe
            .setup
            .iter()
            .any(|it| it.contains(given.trim_matches('"')));
    check.view.starts_with("{0}.") && (sources.any(is_word) || fixed)
}

fn is_date(value: &Expr) -> bool {
    match value {
        Expr::Code(name) => name.to_lowercase().contains("date") && !name.contains("delta"),
        Expr::Text(text) => text.contains(|c: char| c.is_ascii_digit()) && text.contains('-'),
        _ => false,
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Feature {
    Arc(Arc),
    Mark(u32),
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
