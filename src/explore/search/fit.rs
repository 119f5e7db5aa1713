//! Whether a value fits the parameter that gets it, and whether the code has thought of one that does not.

use std::borrow::Cow;

use super::invent::ANSWER;
use super::stock::Stock;
use super::themes::{is_plausible, text_theme};
use crate::explore::protocol::Outcome;
use crate::explore::{Expr, Field, ITERATOR, Kind, Subject};

const TYPE_TESTS: [&str; 7] = [
    "isinstance(",
    "type(",
    " is ",
    "typeof ",
    "instanceof ",
    "isArray(",
    "null",
];

/// A value of the wrong kind is worth a test only if the module itself has thought of it.
pub fn is_foreseen(subject: &Subject, value: &Expr, outcome: &Outcome) -> bool {
    let says = |text: &str, words: &[&str]| words.iter().any(|it| text.contains(it));
    match (&outcome.error, value) {
        (Some(error), _) => error.line == 0 || says(subject.line(error.line), &["raise", "throw"]),
        (None, Expr::Bytes(_)) => says(&subject.module.text, &["bytes", "decode"]),
        (None, _) => true,
    }
}

pub fn tests_type(subject: &Subject, callee: usize, parameter: &str) -> bool {
    let function = subject.callees[callee].function;
    let body = function.map(|it| subject.body(it)).unwrap_or_default();
    let is_test = |line: &str| TYPE_TESTS.iter().any(|it| line.contains(it));
    body.contains("except") || body.lines().any(|it| is_test(it) && it.contains(parameter))
}

/// A factory may give any class. One that was seen to give its own counts as that class's constructor.
pub fn as_built<'v>(stock: &Stock, value: &'v Expr) -> Cow<'v, Expr> {
    let class = value.callee().and_then(|it| Some(it.split_once('.')?.0));
    let is_its_own = |class: &&str| {
        stock
            .objects
            .get(*class)
            .is_some_and(|it| it.contains(value))
    };
    match class.filter(is_its_own) {
        Some(class) => Cow::Owned(Expr::Call(Box::new(Expr::code(class)), Vec::new())),
        None => Cow::Borrowed(value),
    }
}

/// Code that asks a value for fields that it lacks returns only by swallowing the error.
pub fn fakes_object(kind: &Kind, value: &Expr, outcome: &Outcome) -> bool {
    let Kind::Made(_, fields) = kind else {
        return false;
    };
    let lacks = |it: &Field| !it.optional && it.name != "_" && value.argument(&it.name).is_none();
    *value != Expr::Null && (value.is_literal() || outcome.recovered && fields.iter().any(lacks))
}

/// No user passes a function where a value belongs.
pub fn misplaces_function(subject: &Subject, kind: &Kind, value: &Expr) -> bool {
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

/// A stand-in whose `get_charset` or the like answers with a number.
pub fn answers_amiss(value: &Expr) -> bool {
    let Expr::Call(_, fields) = value else {
        return false;
    };
    fields.iter().any(|field| {
        let asked_for = field.label.rsplit('_').next().unwrap_or_default();
        let answer = field.value.argument(ANSWER).and_then(Expr::number);
        answer.is_some() && text_theme(asked_for).is_some()
    })
}

/// Such as the HTTP status 5. Only a refusal of it is worth a test.
pub fn is_absurd(name: &str, value: &Expr) -> bool {
    name.contains("status") && !is_plausible(name, value)
}

/// An iterator over what the parameter is believed to take.
pub fn iterates(kind: &Kind, value: &Expr) -> bool {
    matches!(value, Expr::Form(form, inner) if form == ITERATOR && inner.iter().all(|it| kind.admits(&it.value)))
}
