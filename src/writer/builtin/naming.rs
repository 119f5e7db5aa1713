//! Says what a test checks, in words taken from the function's doc, its guards and its errors.

use std::sync::LazyLock;

use heck::ToSnakeCase;
use itertools::Itertools;
use regex::Regex;

use super::choose::{Goal, Pick};
use super::compose::{self, Topic};
use super::target::{Callee, Target};
use crate::explore::{Expr, Kind};
use crate::pattern::pattern;
use crate::source::Function;

#[rustfmt::skip]
const VERBS: &str = "add append apply build calculate cancel capitalize check clamp clean clear collect combine compare \
    compute concatenate convert copy count create decode delete detect determine divide drop encode ensure escape \
    evaluate expand extract fill filter find flatten format generate get give group increment insert iterate join keep \
    list look make map mark match merge multiply normalize pad parse partition pick produce raise read remove render \
    repeat replace reset resolve return reverse round run schedule search select set skip sort specify split store strip \
    subtract sum tag take tell test transform translate trim truncate turn update validate walk wrap yield";

/// Conditions, and what they say of their subject `$1`.
#[rustfmt::skip]
const GUARDS: &[(&str, &str)] = &[
    (r"^(?:not isinstance\(|typeof |!Array.isArray\()(\w+)(?:,| !=|\))", "$1 of the wrong type"),
    (r"^isinstance\((\w+), \(?(\w+)", "$1 as $2"),
    (r"^(\w+) (?:is None|===? (?:null|undefined))$", "missing $1"),
    (r"^(?:not len\(|len\()(\w+)\)(?: == 0)?$|^(\w+).length === 0$", "empty $1$2"),
    (r"^(?:not math\.|!Number\.|!)is[fF]inite\((\w+)\)$", "non-finite $1"),
    (r"^(\w+) < 0$", "negative $1"),
    (r"^(\w+) (?:<= 0|< 1)$", "non-positive $1"),
    (r"^(\w+) ===? 0$", "zero $1"),
    (r"^(\w+) not in ", "unknown $1"),
    (r"^not \(?[\w.-]+ <=? (\w+) <", "$1 out of range"),
    (r#"^(\w+) ===? ["']?(\w+)["']?$"#, "$1 equal to $2"),
    (r"^(\w+) > (\w+)$", "$1 above $2"),
    (r"^(\w+) >= (\w+)$", "$1 from $2 up"),
    (r"^(\w+) < (\w+)$", "$1 below $2"),
    (r"^(\w+) <= (\w+)$", "$1 up to $2"),
];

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
        [first, second] => format!("{first} and {second}"),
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
    let names = |options: &[(usize, &super::parameters::Parameter)]| {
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
        callee.function.and_then(summary),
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
    let last = match (
        returned_name(target, callee).unwrap_or_else(|| noun(&values)),
        inputs.is_empty(),
    ) {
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

/// The first clause of a doc, where it says what the function does: "returns the nth item".
pub fn summary(function: &Function) -> Option<String> {
    static MARKUP: LazyLock<Regex> = LazyLock::new(|| pattern(r":\w+:|[`*'\x22]|\s*\([^)]*\)"));
    static END: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r"[.,;:!]\s|[.:]$|\s(?:-|that|which|where|using|based|so|such|e\.g|i\.e|according)\s",
        )
    });
    let paragraph = function
        .doc
        .as_ref()?
        .text
        .trim()
        .lines()
        .take_while(|it| !it.trim().is_empty())
        .map(str::trim)
        .join(" ");
    let plain = MARKUP.replace_all(&paragraph, "");
    let stated = plain
        .strip_prefix("Given ")
        .and_then(|it| it.split_once(", "));
    let clause = END.split(stated.map_or(&plain, |(_, rest)| rest)).next()?;
    let clause = clause.trim_start_matches("This function ");
    let clause = clause
        .split_once("ly ")
        .filter(|(adverb, _)| !adverb.contains(' ') && !["App", "Multip"].contains(adverb))
        .map_or(clause, |(_, rest)| rest);
    let (first, rest) = clause.split_once(' ')?;
    let first = first.to_lowercase();
    let is_noun = ["can", "are", "of", "must", "may", "will", "should", "have"]
        .iter()
        .any(|it| rest.split(' ').next() == Some(it));
    let conjugated = !is_noun
        && first.len() > 4
        && first.ends_with('s')
        && !["ss", "us", "as", "is"]
            .iter()
            .any(|it| first.ends_with(it));
    let verb = match VERBS.split_whitespace().any(|it| it == first) {
        true => third_person(&first),
        false => Some(first).filter(|it| {
            conjugated
                || VERBS
                    .split_whitespace()
                    .any(|verb| third_person(verb) == *it)
        })?,
    };
    let is_plain = |word: &&str| {
        word.chars()
            .all(|c| c.is_ascii_alphanumeric() || "_-/".contains(c))
    };
    let all = rest
        .split(' ')
        .filter(|it| !["a", "an", "the", "given"].contains(it))
        .take(14)
        .collect_vec();
    let plain = all.iter().copied().take_while(is_plain).collect_vec();
    let readable = plain.len() >= all.len().min(3);
    let words = plain.join(" ");
    (readable && !words.is_empty() && verb.chars().all(|c| c.is_ascii_alphabetic()))
        .then(|| format!("{verb} {words}"))
}

fn third_person(verb: &str) -> String {
    match verb.strip_suffix('y') {
        Some(stem) => format!("{stem}ies"),
        None if verb.ends_with("ch") => format!("{verb}es"),
        None => format!("{verb}s"),
    }
}

/// What the condition that directly guards `line` says, as in "negative quantity".
fn guard(target: &Target, line: u32) -> Option<String> {
    static CONDITION: LazyLock<Regex> = LazyLock::new(|| {
        pattern(r"^(?:\} )?(?:else if|elif|if) (?:\((.*?)\)(?: \{| throw .*| return.*)?|(.*):)$")
    });
    static PATTERNS: LazyLock<Vec<(Regex, &str)>> = LazyLock::new(|| {
        GUARDS
            .iter()
            .map(|(condition, words)| (pattern(condition), *words))
            .collect()
    });
    let indent = |text: &str| text.len() - text.trim_start().len();
    let own = target.line(line);
    let above = (line.saturating_sub(3)..line)
        .rev()
        .map(|it| target.line(it))
        .find(|it| !it.trim().is_empty() && indent(it) < indent(own));
    let inline = Some(own).filter(|it| it.contains(") throw ") || it.contains(") return"));
    let found = CONDITION.captures(inline.or(above)?.trim())?;
    let condition = found
        .get(1)
        .or(found.get(2))?
        .as_str()
        .replace("self.", "")
        .replace("this.", "");
    if let Some(name) = condition
        .strip_prefix("not ")
        .or(condition.strip_prefix('!'))
    {
        let parameters = &target.brief.module.function_at(line)?.parameters;
        if parameters
            .iter()
            .any(|it| it.name == name && it.default.is_none())
        {
            return Some(format!("empty {name}"));
        }
    }
    PATTERNS.iter().find_map(|(pattern, words)| {
        let mut phrase = String::new();
        pattern.captures(&condition)?.expand(words, &mut phrase);
        Some(phrase)
    })
}
