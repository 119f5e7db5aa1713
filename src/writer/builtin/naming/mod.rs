//! Says what a test checks, in words taken from its cases, guards and errors. A doc sentence is
//! never used: an observed result may contradict it.

mod effects;
mod guard;
mod names;
mod results;

pub use names::Names;

use std::sync::LazyLock;

use itertools::Itertools;
use regex::Regex;

use self::guard::{clause, guard};
use self::results::Results;
use super::choose::Pick;
use super::compose::{self, Topic};
use super::target::Target;
use crate::explore::{Callee, read};
use crate::pattern::pattern;
use crate::source::Function;

#[rustfmt::skip]
const OPERATORS: &[(&str, &str)] = &[
    ("add", "addition"), ("radd", "reflected addition"), ("iadd", "in-place addition"), ("sub", "subtraction"),
    ("rsub", "reflected subtraction"), ("mul", "multiplication"), ("rmul", "reflected multiplication"),
    ("truediv", "division"), ("floordiv", "floor division"), ("mod", "modulo"), ("neg", "negation"),
    ("getitem", "indexing"), ("setitem", "item assignment"), ("delitem", "item deletion"),
    ("contains", "membership"), ("iter", "iteration"), ("len", "length"), ("bool", "truth value"),
    ("getstate", "pickling"), ("reduce", "pickling"),
    ("or", "or operator"), ("and", "and operator"), ("enter", "block"), ("eq", "equality"), ("ne", "inequality"), ("lt", "order"), ("next", "iteration"),
];

const CONSTRUCTORS: [&str; 4] = ["__init__", "__new__", "__post_init__", "constructor"];
/// Their names say nothing of what went wrong.
const EVERYDAY_ERRORS: [&str; 5] = [
    "Error",
    "Exception",
    "RangeError",
    "TypeError",
    "ValueError",
];

/// A function as a test's name mentions it.
pub fn subject(function: &Function) -> String {
    subject_in(function, None)
}

fn subject_in(function: &Function, class: Option<&String>) -> String {
    let name = function.name.trim_matches('_');
    let operator = OPERATORS
        .iter()
        .find(|(it, _)| *it == name && function.name.starts_with("__"));
    match (class.or(function.owner.as_ref()), operator) {
        (Some(owner), _) if CONSTRUCTORS.contains(&function.name.as_str()) => owner.clone(),
        (Some(owner), Some((_, operator))) => format!("{owner} {operator}"),
        (Some(owner), None) => format!("{owner}.{name}"),
        (None, _) => function.name.clone(),
    }
}

/// As `subject`, by the class and the method that the test names, which may be inherited.
fn called(callee: &Callee) -> String {
    let entry = &callee.entry;
    let method = entry
        .callee
        .strip_prefix("{0}.")
        .filter(|_| entry.form.is_none());
    match (entry.receiver.as_ref().zip(method), &entry.constructs) {
        (Some((class, method)), _) => format!("{class}.{method}"),
        (_, Some(class)) if entry.parameters.is_some() => class.clone(),
        _ if entry.inherited && entry.receiver.is_none() => entry.callee.clone(),
        _ => callee
            .function
            .map(|it| subject_in(it, entry.receiver.as_ref()))
            .unwrap_or_default(),
    }
}

/// What a test could be called.
#[derive(Default)]
pub struct Description {
    pub subject: String,
    /// Ways to say its behaviour, the best first.
    pub behaviours: Vec<String>,
    /// For when none of those is free. It says no more than the test's body does.
    pub example: String,
}

pub fn describe(target: &Target, topic: &Topic, picks: &[&Pick]) -> Description {
    let callees = picks.iter().map(|it| it.found.callee()).unique();
    let callees = callees.map(|at| &target.callees[at]).collect_vec();
    let Some(callee) = callees.first() else {
        return Description::default();
    };
    let fails = picks.iter().all(|it| it.found.outcome.error.is_some());
    let results = Results {
        target,
        callee,
        picks,
    };
    let names = callees.iter().filter_map(|it| it.function);
    let names = names.map(|it| it.name.clone()).unique().collect();
    let (subject, behaviours) = match (topic, callees.len() > 1) {
        (Topic::Order(class), true) if fails => (
            class.clone(),
            vec!["cannot be compared with other types".to_owned()],
        ),
        (Topic::Order(class), true) => (class.clone(), vec!["compares by value".to_owned()]),
        (Topic::Properties(class), true) => {
            let verb = if fails { "guards" } else { "exposes" };
            let phrases = saying(verb, names)
                .into_iter()
                .chain([format!("{verb} its properties")]);
            (class.clone(), phrases.collect())
        }
        _ if fails => (called(callee), refusals(target, callee, picks)),
        _ => (called(callee), results.phrases()),
    };
    Description {
        example: if fails {
            "fails".to_owned()
        } else {
            results.example()
        },
        subject,
        behaviours,
    }
}

/// Some things in a sentence. Only arguments come in greater numbers.
fn listed(things: Vec<String>) -> String {
    match things.as_slice() {
        [first, second] => match (first.split_once(' '), second.split_once(' ')) {
            (Some((kind, noun)), Some((_, same))) if noun == same && !noun.contains(' ') => {
                format!("{kind} and {second}")
            }
            _ => format!("{first} and {second}"),
        },
        [first, second, third] => format!("{first}, {second} and {third}"),
        [_, _, _, _, ..] => "its arguments".to_owned(),
        _ => things.concat(),
    }
}

fn saying(verb: &str, things: Vec<String>) -> Option<String> {
    (1..=3)
        .contains(&things.len())
        .then(|| format!("{verb} {}", listed(things)))
}

/// The parameter that an error at `line` is about: the only one, or the only one that its condition mentions.
fn culprit<'c>(target: &Target, callee: &'c Callee, line: u32) -> Option<&'c str> {
    let is_own = (callee.function).is_some_and(|it| it.body_lines.contains(&line));
    let condition = guard::condition(target, line).filter(|_| is_own);
    let mentioned = read::names(condition.unwrap_or_default());
    let is_sole = callee.parameters.len() == 1 && callee.entry.receiver.is_none();
    let names = callee.parameters.iter().map(|it| it.name.as_str());
    let culprits = names.filter(|it| is_sole || mentioned.contains(it));
    culprits.exactly_one().ok()
}

fn refusals(target: &Target, callee: &Callee, picks: &[&Pick]) -> Vec<String> {
    let errors = picks
        .iter()
        .filter_map(|it| it.found.outcome.error.as_ref());
    let errors = errors
        .unique_by(|it| (it.line, compose::wording(target, it)))
        .collect_vec();
    let guards = errors.iter().map(|it| guard(target, callee, it.line));
    let guards: Option<Vec<_>> = guards.unique().collect();
    let only = errors.iter().exactly_one().ok();
    let wording = only.and_then(|it| compose::wording(target, it));
    let classes = errors.iter().map(|it| it.class.clone()).unique();
    let raises = saying("raises", classes.collect());
    let raises_if =
        |condition: Option<String>| Some(format!("{} {}", raises.as_ref()?, condition?));
    // An error may come of what was done before as well as of an argument.
    let is_alone = picks.iter().all(|it| it.found.case.is_alone());
    let culprits = errors.iter().map(|it| culprit(target, callee, it.line));
    let culprit = culprits.into_iter().all_equal_value().ok().flatten();
    let takes_arguments = callee.entry.receiver.is_none() && !callee.parameters.is_empty();
    let is_telling = |class: &str| !EVERYDAY_ERRORS.contains(&class);
    let phrases = [
        raises_if(effects::circumstance(target, picks)),
        guards
            .filter(|it| it.len() <= 2)
            .and_then(|it| saying("rejects", it)),
        only.filter(|_| wording.is_some())
            .and_then(|it| complaint(&it.message)),
        raises_if(only.and_then(|it| clause(target, callee, it.line))),
        (culprit.filter(|_| is_alone)).map(|it| format!("rejects invalid {it}")),
        (wording.as_ref())
            .filter(|it| only.is_some_and(|error| first_clause(&error.message) == *it))
            .map(|it| format!("reports {}", it.to_lowercase())),
        raises_if(effects::options(picks)),
        raises_if(effects::steps(target, picks)),
        (raises.clone()).filter(|_| errors.iter().all(|it| is_telling(&it.class))),
        (is_alone && takes_arguments).then(|| "rejects invalid arguments".to_owned()),
        raises.clone(),
        wording.map(|it| format!("reports {}", it.to_lowercase())),
    ];
    phrases.into_iter().flatten().collect()
}

fn first_clause(message: &str) -> &str {
    let mut clauses = message.split([':', '.', ';', '!', '(']);
    clauses.next().unwrap_or_default().trim()
}

/// What a message says is wrong, if its whole first clause is short and of a usual form.
fn complaint(message: &str) -> Option<String> {
    static FORMS: LazyLock<[(Regex, &str); 2]> = LazyLock::new(|| {
        let faults =
            "invalid|unknown|unsupported|unexpected|unrecogni[sz]ed|bad|empty|missing|duplicate";
        [
            (
                format!(r"^((?:{faults})(?: [a-z_]+){{0,6}} [a-z_]{{3,}})$"),
                "rejects $1",
            ),
            (
                r"^((?:[a-z_]+ ){1,2}(?:must|should|cannot)(?: [a-z_-]+){1,3} [a-z_]{4,})$".into(),
                "insists that $1",
            ),
        ]
        .map(|(form, words)| (pattern(&form), words))
    });
    let clause = first_clause(message).to_lowercase();
    let (form, words) = FORMS.iter().find(|(form, _)| form.is_match(&clause))?;
    Some(form.replace(&clause, *words).into_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_whole_short_message_names_a_test() {
        assert_eq!(
            complaint("Unknown unit: 'x'").unwrap(),
            "rejects unknown unit"
        );
        assert_eq!(
            complaint("size must be positive.").unwrap(),
            "insists that size must be positive"
        );
        for message in [
            "base64 decode failed - is this base64?",
            "invalid value 3 for the option",
            "size must be one of",
        ] {
            assert_eq!(complaint(message), None);
        }
    }

    #[test]
    fn a_shared_last_word_is_said_once() {
        let say = |things: [&str; 2]| listed(things.map(String::from).into());
        assert_eq!(
            say(["zero size", "negative size"]),
            "zero and negative size"
        );
        assert_eq!(say(["zero size", "empty name"]), "zero size and empty name");
        assert_eq!(say(["a above 2", "b above 2"]), "a above 2 and b above 2");
    }
}
