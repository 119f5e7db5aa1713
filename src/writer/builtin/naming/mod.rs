//! Says what a test checks, in words taken from its cases, guards and errors. A doc sentence is
//! never used: an observed result may contradict it.

mod guard;

use std::sync::LazyLock;

use heck::ToSnakeCase;
use itertools::Itertools;
use regex::Regex;

use self::guard::guard;
use super::choose::{Goal, Pick};
use super::compose::{self, Topic};
use super::target::Target;
use crate::explore::Callee;
use crate::explore::{Expr, Kind};
use crate::pattern::pattern;
use crate::source::Function;

#[rustfmt::skip]
const OPERATORS: &[(&str, &str)] = &[
    ("add", "addition"), ("radd", "reflected addition"), ("iadd", "in-place addition"), ("sub", "subtraction"),
    ("rsub", "reflected subtraction"), ("mul", "multiplication"), ("rmul", "reflected multiplication"),
    ("truediv", "division"), ("floordiv", "floor division"), ("mod", "modulo"), ("neg", "negation"),
    ("getitem", "indexing"), ("setitem", "item assignment"), ("delitem", "item deletion"),
    ("contains", "membership"), ("iter", "iteration"), ("len", "length"), ("bool", "truth value"),
];

/// A function as a test's name mentions it.
pub fn subject(function: &Function) -> String {
    let name = function.name.trim_matches('_');
    let operator = OPERATORS
        .iter()
        .find(|(it, _)| *it == name && function.name.starts_with("__"));
    match (&function.owner, operator) {
        (Some(owner), _) if ["init", "new", "post_init", "constructor"].contains(&name) => {
            owner.clone()
        }
        (Some(owner), Some((_, operator))) => format!("{owner} {operator}"),
        (Some(owner), None) => format!("{owner}.{name}"),
        (None, _) => function.name.clone(),
    }
}

/// The subject of a test, and ways to say its behaviour, the best first.
pub fn describe(target: &Target, topic: &Topic, picks: &[&Pick]) -> (String, Vec<String>) {
    let callees = picks
        .iter()
        .map(|it| it.found.callee())
        .unique()
        .map(|at| &target.callees[at])
        .collect_vec();
    let fails = picks.iter().all(|it| it.found.outcome.error.is_some());
    let names = || {
        listed(
            callees
                .iter()
                .filter_map(|it| it.function)
                .map(|it| it.name.clone())
                .unique()
                .collect(),
        )
    };
    let (subject, phrases) = match (topic, callees.as_slice()) {
        (Topic::Order(class), [_, _, ..]) if !fails => {
            (class.clone(), vec![Some("compares by value".to_owned())])
        }
        (Topic::Order(class), [_, _, ..]) => (
            class.clone(),
            vec![Some("cannot be compared with other types".to_owned())],
        ),
        (Topic::Properties(class), [_, _, ..]) => (
            class.clone(),
            vec![Some(format!(
                "{} {}",
                if fails { "guards" } else { "exposes" },
                names()
            ))],
        ),
        (_, [callee, ..]) => {
            let phrases = if fails {
                refusals(target, callee, picks)
            } else {
                results(target, callee, picks)
            };
            (callee.function.map(subject).unwrap_or_default(), phrases)
        }
        (_, []) => Default::default(),
    };
    (subject, phrases.into_iter().flatten().collect())
}

/// The first few of some things, in a sentence.
fn listed(things: Vec<String>) -> String {
    match things.as_slice() {
        [first, second] => match (first.split_once(' '), second.split_once(' ')) {
            (Some((kind, noun)), Some((_, same))) if noun == same && !noun.contains(' ') => {
                format!("{kind} and {second}")
            }
            _ => format!("{first} and {second}"),
        },
        [first, second, third] => format!("{first}, {second} and {third}"),
        [first, second, ..] => format!("{first}, {second} and others"),
        _ => things.concat(),
    }
}

fn saying(verb: &str, things: Vec<String>) -> Option<String> {
    (!things.is_empty()).then(|| format!("{verb} {}", listed(things)))
}

fn required(callee: &Callee) -> Vec<String> {
    callee
        .parameters
        .iter()
        .filter(|it| it.default.is_none())
        .map(|it| it.name.clone())
        .collect()
}

fn refusals(target: &Target, callee: &Callee, picks: &[&Pick]) -> Vec<Option<String>> {
    let errors = picks
        .iter()
        .filter_map(|it| it.found.outcome.error.as_ref())
        .unique_by(|it| it.line)
        .collect_vec();
    let guards: Option<Vec<_>> = errors.iter().map(|it| guard(target, it.line)).collect();
    let message = errors
        .iter()
        .exactly_one()
        .ok()
        .and_then(|it| compose::wording(target, it).filter(|words| it.message.starts_with(words)))
        .map(|text| {
            let text = text.to_lowercase();
            let has = |words: &str| words.split(' ').any(|word| text.split(' ').contains(&word));
            let names_input = [
                "invalid",
                "unknown",
                "unsupported",
                "unexpected",
                "bad",
                "empty",
                "missing",
            ]
            .iter()
            .any(|it| text.starts_with(it));
            match () {
                () if names_input => format!("rejects {text}"),
                () if text.starts_with("expected ") => text.replacen("expected", "expects", 1),
                () if has("must should") && !text.starts_with("must") => {
                    format!("insists that {text}")
                }
                () => format!("reports {text}"),
            }
        });
    let classes = errors
        .iter()
        .map(|it| it.class.clone())
        .unique()
        .collect_vec();
    let general = match required(callee).as_slice() {
        [only] => Some(format!("rejects invalid {only}")),
        [] if callee.parameters.is_empty() => None,
        _ => Some("rejects invalid arguments".to_owned()),
    };
    let guards = guards
        .map(|it| it.into_iter().unique().collect_vec())
        .filter(|it| it.len() <= 2);
    vec![
        guards.and_then(|it| saying("rejects", it)),
        message,
        general,
        saying("raises", classes),
    ]
}

fn results(target: &Target, callee: &Callee, picks: &[&Pick]) -> Vec<Option<String>> {
    let picks = picks
        .iter()
        .filter(|it| it.found.outcome.error.is_none())
        .collect_vec();
    let given = |at: usize| {
        picks
            .iter()
            .filter_map(move |it| it.found.case.call.values[at].as_ref())
    };
    let options = callee
        .parameters
        .iter()
        .enumerate()
        .filter(|(at, it)| it.default.is_some() && given(*at).count() > 0);
    let (always, sometimes): (Vec<_>, Vec<_>) =
        options.partition(|(at, _)| given(*at).count() == picks.len());
    let names = |options: &[(usize, &crate::explore::parameters::Parameter)]| {
        options.iter().map(|(_, it)| it.name.clone()).collect_vec()
    };
    let new_lines = picks
        .iter()
        .flat_map(|it| &it.goals)
        .filter_map(|goal| match goal {
            Goal::Line(line) => Some(*line),
            _ => None,
        });
    let own_lines = new_lines
        .filter(|line| {
            callee
                .function
                .is_some_and(|it| it.body_lines.contains(line))
        })
        .sorted()
        .collect_vec();
    let untested = callee.function.is_some_and(|it| {
        !it.body_lines
            .clone()
            .any(|line| target.brief.coverage.covers(line))
    });
    let guard_of = |pick: &Pick| {
        let mut passed = own_lines
            .iter()
            .filter(|line| pick.found.lines().contains(line));
        passed.find_map(|line| guard(target, *line))
    };
    let edge_of = |pick: &Pick| {
        let mut given = callee.parameters.iter().zip(&pick.found.case.call.values);
        given.find_map(|(parameter, value)| {
            Some(format!("{} {}", edge(value.as_ref()?)?, parameter.name))
        })
    };
    // A name must hold for every case of its test.
    let for_all = |phrase: &dyn Fn(&Pick) -> Option<String>| {
        let phrases: Vec<String> = picks.iter().map(|it| phrase(it)).collect::<Option<_>>()?;
        Some(phrases.into_iter().unique().collect_vec()).filter(|it| it.len() <= 2)
    };
    let special = for_all(&|pick| guard_of(pick).or_else(|| edge_of(pick)));
    let steps = picks
        .iter()
        .flat_map(|it| &it.found.case.before)
        .filter_map(|it| target.callees[it.callee].function);
    let steps = steps
        .map(|it| it.name.trim_matches('_').to_owned())
        .filter(|it| !crate::explore::is_connective(it))
        .unique()
        .collect_vec();
    let changed = picks
        .iter()
        .flat_map(|it| it.checks.iter().map(|at| &it.found.outcome.checks[*at]))
        .filter(|it| !it.subject.is_empty());
    let changed = changed
        .map(|it| {
            it.view
                .strip_prefix("{0}.")
                .filter(|member| member.chars().all(crate::explore::read::is_word))
                .unwrap_or(&it.subject)
                .to_owned()
        })
        .unique()
        .collect_vec();
    let values = picks
        .iter()
        .filter_map(|it| it.found.outcome.checks.first())
        .map(|it| target.read(&it.value))
        .collect_vec();

    let operands = picks
        .iter()
        .filter_map(|it| operand(callee, it))
        .unique()
        .collect_vec();
    let shows_itself = matches!(callee.entry.form.as_deref(), Some("str({0})" | "repr({0})"));
    let whole = [
        saying("accepts", operands),
        shows_itself.then(|| "shows its state".to_owned()),
        callee.entry.constructs.as_ref().and_then(|_| {
            saying(
                "keeps its",
                callee
                    .parameters
                    .iter()
                    .enumerate()
                    .filter(|(at, _)| given(*at).count() > 0)
                    .map(|(_, it)| it.name.clone())
                    .collect(),
            )
        }),
        callee
            .entry
            .constructs
            .as_ref()
            .map(|_| "starts with its defaults".to_owned()),
        saying("updates", changed),
        saying("reflects", steps),
    ];
    let part = [
        saying("respects", names(&always)),
        special.and_then(|it| saying("handles", it)),
        saying("respects", names(&sometimes)).filter(|_| {
            sometimes
                .iter()
                .map(|(at, _)| given(*at).count())
                .sum::<usize>()
                * 2
                >= picks.len()
        }),
    ];
    let edge_cases = Some("handles edge cases".to_owned()).filter(|_| picks.len() > 1);
    let inputs = listed(required(callee));
    let named = returned_name(target, callee);
    let varies = named.is_none() && !values.iter().all_equal();
    let last = match (named.unwrap_or_else(|| noun(&values)), inputs.is_empty()) {
        (_, false) if varies => format!("depends on {inputs}"),
        (noun, false) if noun.ends_with(&format!(" {inputs}")) => format!("transforms {inputs}"),
        (noun, true) => format!("gives {noun}"),
        (noun, false) => format!("gives {noun} for {inputs}"),
    };
    let sample = picks
        .first()
        .filter(|_| picks.len() == 1)
        .and_then(|it| it.found.case.call.values.iter().flatten().next())
        .map(|it| target.source(it).trim_matches('"').to_owned());
    let sample = sample
        .filter(|it| (1..=12).contains(&it.len()) && it.chars().all(|c| c.is_ascii_alphanumeric()))
        .map(|it| format!("handles {it}"));
    match untested {
        true => whole
            .into_iter()
            .chain(part)
            .chain([Some(last), sample])
            .collect(),
        false => part
            .into_iter()
            .chain(whole)
            .chain([sample, edge_cases, Some(last)])
            .collect(),
    }
}

/// The type of the other side of an arithmetic operator.
fn operand(callee: &Callee, pick: &Pick) -> Option<String> {
    let form = callee.entry.form.as_deref()?;
    let is_arithmetic = form
        .split(' ')
        .nth(1)
        .is_some_and(|sign| sign.starts_with(|c| "+-*/%&|^@".contains(c)));
    let value = pick
        .found
        .case
        .call
        .values
        .first()?
        .as_ref()
        .filter(|_| is_arithmetic)?;
    match Kind::of(value) {
        Kind::Object(class) => Some(class),
        Kind::Int => Some("integer".into()),
        Kind::Float => Some("float".into()),
        Kind::Text => Some("text".into()),
        Kind::List(_) => Some("list".into()),
        _ => None,
    }
}

/// "the total", for a function that ends in `return total`.
fn returned_name(target: &Target, callee: &Callee) -> Option<String> {
    static RETURN: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"^\s*return (?:self\.|this\.)?[_#]*([a-z]\w{3,});?\s*$"));
    const SAYS_NOTHING: &str =
        "self this result results value values output answer true false null undefined temp";
    let (_, [name]) = RETURN
        .captures(target.line(*callee.function?.body_lines.end()))?
        .extract();
    let is_input = callee.parameters.iter().any(|it| it.name == name);
    (!is_input && !SAYS_NOTHING.split(' ').contains(&name))
        .then(|| format!("the {}", name.to_snake_case().replace('_', " ")))
}

fn edge(value: &Expr) -> Option<&'static str> {
    match value.number() {
        Some(0.0) => Some("zero"),
        Some(number) if number < 0.0 => Some("negative"),
        _ if *value == Expr::Null => Some("missing"),
        None if Kind::Float.admits(value) => Some("non-finite"),
        _ if matches!(value, Expr::Bytes(_)) => Some("bytes as"),
        _ => (value.size() == Some(0)).then_some("empty"),
    }
}

fn noun(values: &[Expr]) -> String {
    let nouns = values.iter().map(|value| match value {
        Expr::Null => "nothing",
        Expr::Bool(true) => "true",
        Expr::Bool(false) => "false",
        Expr::Int(_) | Expr::Float(_) => "the number",
        Expr::Text(_) | Expr::Bytes(_) => "the text",
        Expr::List(_) | Expr::Tuple(_) | Expr::Set(_) => "the items",
        Expr::Map(_) => "the mapping",
        _ => "the value",
    });
    nouns.unique().take(2).join(" or ")
}

#[cfg(test)]
mod tests {
    use super::*;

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
