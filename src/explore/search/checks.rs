//! Which of the checks that a worker offers a test may make, the most telling first.

use itertools::Itertools;

use super::case::Case;
use crate::explore::protocol::{Check, Outcome, Probe};
use crate::explore::{Expr, Role, Subject};

/// Of a new object. More would only list its defaults.
const MAX_FIELDS: usize = 5;

pub fn is_nothing(subject: &Subject, value: &Expr) -> bool {
    value.size() == Some(0)
        || *value == Expr::Null
        || subject.source(value) == subject.dialect.spelling.omitted
}

/// Those that can be written down, and that will hold again.
pub fn keep_writable(subject: &Subject, case: &Case, probe: &Probe, outcome: &mut Outcome) {
    let reads_clock = outcome.reads_clock;
    let longest = subject.width - 12;
    let seen = outcome.checks.len();
    outcome.checks.retain(|check| {
        let fits = check.value.len() <= longest
            || (check.value.len() < 400 && !subject.is_unwieldy(&subject.read(&check.value), 14));
        fits && (!reads_clock || is_timeless(subject, probe, check))
    });
    if subject.callees[case.call.callee].entry.assigns() {
        outcome.checks.retain(|it| !it.subject.is_empty());
    }
    // A flag beside a result that is too long to write down says too little.
    let is_flag = |it: &Check| matches!(subject.read(&it.value), Expr::Bool(_));
    if outcome.checks.len() < seen && outcome.checks.iter().all(is_flag) {
        outcome.checks.clear();
    }
    // What a procedure prints says more than that it returns nothing.
    if let [first, .., last] = outcome.checks.as_slice()
        && first.value == subject.dialect.spelling.omitted
        && first.subject.is_empty()
        && last.subject == subject.dialect.scenery.output
    {
        outcome.checks.remove(0);
    }
    let is_nothing = |value: &Expr| is_nothing(subject, value);
    // An object is known by the fields that hold something. A part of a part that holds nothing says nothing.
    let is_hollow =
        |it: &Check| it.view.starts_with("{0}.") && is_nothing(&subject.read(&it.value));
    (outcome.checks)
        .retain(|it| !(it.subject.is_empty() && is_hollow(it) && it.view.matches('.').count() > 1));
    if let [first, ..] = &outcome.checks[..] {
        let fields = outcome
            .checks
            .iter()
            .take_while(|it| it.subject == first.subject)
            .count();
        outcome.checks[..fields].sort_by_key(is_hollow);
    }
}

/// Those that say something of the callee, and that no other says already.
pub fn keep_telling(subject: &Subject, case: &Case, outcome: &mut Outcome) {
    // A method that changes only private state is tested through one that reads it.
    let function = subject.callees[case.call.callee].function;
    let body = function.map(|it| subject.body(it)).unwrap_or_default();
    // That a check lets a value through is worth a test. That a procedure ends is not.
    let is_check = case.receiver.is_none()
        && ["raise ", "throw ", "assert"]
            .iter()
            .any(|it| body.contains(it));
    let is_procedure = function.is_some() && !body.contains("return ") && !body.contains("=>");
    let warns =
        (case.variables.iter()).any(|it| (subject.dialect.scenery.role)(&it.0) == Role::Warning);
    if is_procedure && !is_check && !warns && !outcome.changed {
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
        let is_given = |check: &Check| names.iter().any(|(it, _)| check.view.contains(&it.name));
        (outcome.checks).retain(|it| is_given(it) || it.view.matches('.').count() < 2);
        (outcome.checks).sort_by_key(|it| it.view != "{0}" && !is_given(it));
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
