//! Says what a test checks, in words taken from its cases, guards and errors. A doc sentence is
//! never used: an observed result may contradict it.

mod effects;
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
    ("or", "or operator"), ("and", "and operator"), ("enter", "block"), ("eq", "equality"), ("ne", "inequality"), ("lt", "order"), ("next", "iteration"),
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
        _ => callee.function.map(subject).unwrap_or_default(),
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
        let functions = callees.iter().filter_map(|it| it.function);
        functions.map(|it| it.name.clone()).unique().collect()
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
            vec![
                saying(if fails { "guards" } else { "exposes" }, names()),
                Some(format!(
                    "{} its properties",
                    if fails { "guards" } else { "exposes" }
                )),
            ],
        ),
        (_, [callee, ..]) => {
            let phrases = if fails {
                refusals(target, callee, picks)
            } else {
                results(target, callee, picks)
            };
            (called(callee), phrases)
        }
        (_, []) => Default::default(),
    };
    (subject, phrases.into_iter().flatten().collect())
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
    let message = errors.iter().exactly_one().ok();
    let message = message
        .and_then(|it| complaint(&it.message).filter(|_| compose::wording(target, it).is_some()));
    let classes = errors
        .iter()
        .map(|it| it.class.clone())
        .unique()
        .collect_vec();
    let raises = saying("raises", classes);
    // An error may come of the receiver's state as well as of an argument.
    let is_alone = callee.entry.receiver.is_none()
        && picks.iter().all(|it| it.found.case.variables.is_empty());
    let general = match required(callee).as_slice() {
        _ if !is_alone || callee.parameters.is_empty() => None,
        [only] if callee.parameters.len() == 1 => Some(format!("rejects invalid {only}")),
        _ => Some("rejects invalid arguments".to_owned()),
    };
    let guards = guards
        .map(|it| it.into_iter().unique().collect_vec())
        .filter(|it| it.len() <= 2);
    let among = effects::circumstance(target, picks).zip(raises.as_ref());
    vec![
        among.map(|(circumstance, raises)| format!("{raises} {circumstance}")),
        guards.and_then(|it| saying("rejects", it)),
        message,
        general,
        effects::options(picks)
            .zip(raises.as_ref())
            .map(|(options, raises)| format!("{raises} {options}")),
        raises.clone(),
        raises.map(|it| format!("{it} in other cases")),
    ]
}

/// What a message says is wrong, if its whole first clause is short and of a usual form.
fn complaint(message: &str) -> Option<String> {
    static FORMS: LazyLock<[(Regex, &str); 2]> = LazyLock::new(|| {
        let faults =
            "invalid|unknown|unsupported|unexpected|unrecogni[sz]ed|bad|empty|missing|duplicate";
        [
            (
                format!(r"^((?:{faults})(?: [a-z_]{{3,}}){{1,2}})$"),
                "rejects $1",
            ),
            (
                r"^((?:[a-z_]+ ){1,2}(?:must|should|cannot)(?: [a-z_-]+){1,3} [a-z_]{4,})$".into(),
                "insists that $1",
            ),
        ]
        .map(|(form, words)| (pattern(&form), words))
    });
    let clause = message
        .split([':', '.', ';', '!'])
        .next()?
        .trim()
        .to_lowercase();
    let (form, words) = FORMS.iter().find(|(form, _)| form.is_match(&clause))?;
    Some(form.replace(&clause, *words).into_owned())
}

fn results(target: &Target, callee: &Callee, picks: &[&Pick]) -> Vec<Option<String>> {
    let picks = picks
        .iter()
        .filter(|it| it.found.outcome.error.is_none())
        .copied()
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
        // A condition on a local variable means nothing to a caller.
        let is_of_input = |words: &String| {
            callee
                .parameters
                .iter()
                .any(|it| words.split(' ').any(|word| word == it.name))
        };
        passed.find_map(|line| guard(target, *line).filter(is_of_input))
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
    let is_repeated = callee
        .function
        .is_some_and(|it| steps == [it.name.trim_matches('_')]);
    // A name holds for every case.
    let steps = if picks.iter().all(|it| !it.found.case.before.is_empty()) {
        steps
    } else {
        Vec::new()
    };
    let firsts = picks
        .iter()
        .filter_map(|it| it.found.outcome.checks.first());
    let values = firsts.map(|it| target.read(&it.value)).collect_vec();
    let returned_noun = || effects::returned_object(&picks).unwrap_or_else(|| noun(&values));

    let operands = picks
        .iter()
        .filter_map(|it| operand(callee, it))
        .unique()
        .collect_vec();
    let shows_itself = matches!(callee.entry.form.as_deref(), Some("str({0})" | "repr({0})"));
    let whole = [
        saying("accepts", operands),
        shows_itself.then(|| "shows its state".to_owned()),
        callee.entry.constructs.as_ref().map(|_| {
            let is_bare = (0..callee.parameters.len()).all(|at| given(at).count() == 0);
            match saying("sets", effects::members(&picks, true)) {
                _ if is_bare => "starts with its defaults".to_owned(),
                sets => sets.unwrap_or("is built from its arguments".to_owned()),
            }
        }),
        effects::shown(target, &picks),
        saying("after", steps).map(|it| {
            if is_repeated {
                "when called again".to_owned()
            } else {
                it
            }
        }),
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
    let inputs = listed(required(callee));
    let named = returned_name(target, callee);
    let calls = picks.iter().map(|it| &it.found.case.call);
    let varies = named.is_none() && !values.iter().all_equal() && !calls.into_iter().all_equal();
    let returned = named.filter(|_| !values.contains(&Expr::Null));
    let last = match (returned.unwrap_or_else(returned_noun), inputs.is_empty()) {
        (_, false) if varies => format!("depends on {inputs}"),
        (_, false) if picks.iter().all(|it| effects::is_unchanged(target, it)) => {
            format!("returns {inputs} unchanged")
        }
        (noun, _) => effects::rewording(target, &picks).unwrap_or(format!("returns {noun}")),
    };
    let sample = picks
        .first()
        .filter(|_| picks.len() == 1)
        .and_then(|it| it.found.case.call.values.iter().flatten().next())
        .map(|it| target.source(it).trim_matches('"').to_owned());
    let sample = sample
        .filter(|it| (1..=12).contains(&it.len()) && it.chars().all(|c| c.is_ascii_alphanumeric()))
        .map(|it| format!("handles {it}"));
    let among = effects::circumstance(target, &picks).map(|circumstance| {
        let shown = effects::shown(target, &picks);
        format!(
            "{} {circumstance}",
            shown.unwrap_or(format!("returns {}", returned_noun()))
        )
    });
    let mut phrases = match untested {
        true => [&[among][..], &whole, &part, &[Some(last), sample]].concat(),
        false => [&[among][..], &part, &whole, &[sample, Some(last)]].concat(),
    };
    phrases.extend([effects::options(&picks), Some("in other cases".to_owned())]);
    phrases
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
    (!is_input && !name.ends_with("ed") && !SAYS_NOTHING.split(' ').contains(&name))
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
        Expr::Null => "none",
        Expr::Bool(true) => "true",
        Expr::Bool(false) => "false",
        Expr::Int(0) => "zero",
        Expr::Int(_) | Expr::Float(_) => "the expected number",
        Expr::Text(_) | Expr::Bytes(_) if value.size() == Some(0) => "empty text",
        Expr::Text(_) => "the expected text",
        Expr::Bytes(_) => "the expected bytes",
        _ if value.size() == Some(0) => "no items",
        Expr::List(_) | Expr::Tuple(_) | Expr::Set(_) => "the expected items",
        Expr::Map(_) => "the expected mapping",
        _ => "the expected value",
    });
    let only = nouns.into_iter().all_equal_value();
    only.unwrap_or("the expected values").to_owned()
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
            "invalid value for the option",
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
