//! A case that was run, and what it is worth to a test.

use itertools::Itertools;

use super::case::{Case, Invocation};
use super::checks::{is_nothing, keep_telling, keep_writable};
use super::fit::{
    answers_amiss, as_built, fakes_object, is_absurd, is_foreseen, iterates, misplaces_function,
    tests_type,
};
use super::stock::Stock;
use super::themes::is_plausible;
use crate::explore::Subject;
use crate::explore::protocol::{Check, End, Outcome, Passing, Probe};
use crate::explore::{Expr, Kind};

/// Any sensible case is preferred to one with an argument of the wrong kind.
const ODDNESS: u32 = 200;
/// The strangeness at which a text is not worth a mutant; and not worth a line either.
const GARBLED: u32 = 3;
const JUNK: u32 = 6;
/// The cost of inputs that are too many to be worth a mutant.
const CLUTTERED: u32 = 90;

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
    /// And the function never looks at that argument's type.
    slips_through: bool,
    /// It shows little of what the function is for: nothing goes in, or nothing new comes out.
    pub dull: bool,
    /// Its result is empty, false or zero, and nothing changes.
    blank: bool,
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
        keep_writable(subject, &case, &probe, &mut outcome);
        let is_nothing = |value: &Expr| is_nothing(subject, value);
        let result = outcome.checks.first().map(|it| subject.read(&it.value));
        // That a stand-in was asked for something is no result either.
        let is_asked = |it: &Check| it.view.ends_with("mock_calls");
        let blank = match &outcome.checks[..] {
            [_] => !outcome.changed,
            [first, rest @ ..] => first.subject.is_empty() && rest.iter().all(is_asked),
            [] => false,
        } && (result.as_ref()).is_some_and(|it| {
            is_nothing(it) || [Expr::Bool(false), Expr::Int(0), Expr::text("\n")].contains(it)
        });
        let arguments = || case.call.values.iter().flatten();
        let idle = (outcome.fluent || outcome.is_a_copy) && !outcome.changed;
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
            || blank
            || spreads_nothing
            || result.as_ref().is_some_and(|it| is_echo(&case, it))
            || result.is_some_and(|result| {
                let hollow = result
                    .items()
                    .is_some_and(|items| items.len() == 1 || items.iter().any(is_nothing));
                let is_record_of_calls = outcome.checks[0].view.ends_with("mock_calls");
                let is_default = result.callee().is_some() && result.children().len() == 1;
                (hollow && !is_record_of_calls)
                    || is_default
                    || result.number() == Some(0.0)
                    || is_nothing(&result)
                    || arguments()
                        .any(|it| is_nothing(it) || (result.size().is_some() && *it == result))
            });
        keep_telling(subject, &case, &mut outcome);
        let mut found = Self {
            dull,
            blank,
            strangeness: stock.strangeness(&case),
            case,
            probe,
            outcome,
            cost: 0,
            odd: false,
            slips_through: false,
            usable: false,
        };
        found.assess(subject, stock, kinds);
        found
    }

    pub(super) fn assess(&mut self, subject: &Subject, stock: &Stock, kinds: &[Vec<Kind>]) {
        let (case, outcome) = (&self.case, &self.outcome);
        let mut misfits = Vec::new();
        let mut absurd = false;
        let mut is_misplaced = case.values().any(|it| it.any(&answers_amiss));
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
                    && value
                        .as_ref()
                        .is_some_and(|it| fakes_object(&parameter.kind, it, outcome));
                let is_passed = |value: &Expr| {
                    let passed = stock.passed.get(&parameter.name);
                    value.callee().is_some() && passed.is_some_and(|it| it.contains(value))
                };
                misfits.extend(
                    value
                        .iter()
                        .filter(|value| {
                            let admits = |kind: &Kind| kind.admits(&as_built(stock, value));
                            !admits(kind)
                                && (parameter.kind.is_vague() || !admits(&parameter.kind))
                                && !is_passed(value)
                                && (parameter.declared || !iterates(kind, value))
                        })
                        .map(|value| (parameter, value)),
                );
            }
        }
        self.odd = !misfits.is_empty();
        let is_tested = |name: &str| tests_type(subject, case.call.callee, name);
        self.slips_through = misfits.iter().any(|(it, _)| !is_tested(&it.name));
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

    /// It holds a value, or a sequence of steps, that few would write.
    pub fn is_garbled(&self, subject: &Subject, stock: &Stock) -> bool {
        let is_out_of_range = |name: &str, value: &Expr| !is_plausible(name, value);
        // That a number out of range is refused is just what a test should show.
        self.is_garbled_beyond_numbers(subject, stock)
            || self.outcome.error.is_none() && self.case.has_named_part(subject, &is_out_of_range)
    }

    pub fn is_garbled_beyond_numbers(&self, subject: &Subject, stock: &Stock) -> bool {
        let is_accepted = self.outcome.error.is_none();
        let methods = self.case.before.iter().map(|it| it.callee);
        self.strangeness >= GARBLED
            || methods.unique().count() > 1
            || stock.cost(subject, &self.case) > CLUTTERED
            || is_accepted && (self.slips_through || stock.is_far_fetched(subject, &self.case))
    }

    /// It holds a text that nobody would write.
    pub fn is_junk(&self) -> bool {
        self.strangeness >= JUNK
    }

    /// Nothing comes out, or only the text that went in.
    pub fn shows_nothing(&self, subject: &Subject) -> bool {
        let first = self.case.call.values.iter().flatten().next();
        let is_text = matches!(first, Some(Expr::Text(_) | Expr::Bytes(_)));
        let is_function = self.case.receiver.is_none();
        self.blank || is_text && is_function && first == self.result(subject).as_ref()
    }

    /// It shows nothing of a function that has results to give.
    pub fn is_a_miss(&self, subject: &Subject) -> bool {
        let function = subject.callees[self.callee()].function;
        let has_results = |body: String| ["return ", "yield"].iter().any(|it| body.contains(it));
        let is_answer = |it: &Check| it.value == subject.dialect.spelling.no;
        let is_question =
            self.case.call.values.is_empty() && self.outcome.checks.iter().any(is_answer);
        self.shows_nothing(subject)
            && !is_question
            && function.map(|it| subject.body(it)).is_some_and(has_results)
    }

    /// The whole of what the call gives, if that is what the case is about.
    pub fn result(&self, subject: &Subject) -> Option<Expr> {
        let is_whole = |it: &&Check| it.subject.is_empty() && it.view == "{0}";
        Some(subject.read(&self.outcome.checks.first().filter(is_whole)?.value))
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
}

/// The one thing that was put into an object comes out again, which shows no choice among several.
fn is_echo(case: &Case, result: &Expr) -> bool {
    let holds = |step: &&Invocation| {
        step.values
            .iter()
            .flatten()
            .any(|it| it.agrees_with(result))
    };
    case.before.iter().find(holds).is_some_and(|step| {
        let mut others = case.before.iter().filter(|it| it.callee == step.callee);
        others.all(|it| holds(&it))
    })
}

fn is_date(value: &Expr) -> bool {
    match value {
        Expr::Code(name) => name.to_lowercase().contains("date") && !name.contains("delta"),
        Expr::Text(text) => text.contains(|c: char| c.is_ascii_digit()) && text.contains('-'),
        _ => false,
    }
}
