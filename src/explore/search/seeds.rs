//! The calls that people wrote in tests and docs, as starting points.

use super::case::Invocation;
use crate::explore::Subject;
use crate::explore::protocol::Passing;
use crate::explore::{Argument, Expr, read};

const MAX_SOURCE: usize = 360;
/// How far above a call its variables are looked for.
const MAX_DISTANCE: usize = 2000;

/// The calls of one callee in `text` with those of their arguments that are values, and, with
/// `lambdas`, the functions that are written out in place.
pub fn calls_of(subject: &Subject, callee: usize, text: &str, lambdas: bool) -> Vec<Invocation> {
    let name = subject.callees[callee]
        .entry
        .callee
        .rsplit(['.', ' '])
        .next()
        .unwrap_or_default();
    if name.is_empty() || !name.chars().all(read::is_word) {
        return Vec::new();
    }
    let usable = |value: &Expr| {
        let source = subject.source(value);
        let known = read::names(&source)
            .iter()
            .all(|name| subject.api.names.contains_key(*name) || *name == "new");
        let is_plain_lambda = lambdas && value.is_lambda() && !source.contains('\n');
        source.len() <= MAX_SOURCE
            && (value.is_literal() || is_plain_lambda || (known && !matches!(value, Expr::Code(_))))
    };
    let opening = format!("{name}(");
    // A definition has defaults where a call has arguments.
    let is_call = |before: &str| {
        !before.ends_with(read::is_word)
            && !["def ", "function ", "class "]
                .iter()
                .any(|it| before.ends_with(it))
    };
    let starts = text
        .match_indices(&opening)
        .filter(|(at, _)| is_call(&text[..*at]));
    starts
        .filter_map(|(at, _)| {
            let call =
                text.get(at..at + name.len() + read::bracketed(&text[at + name.len()..])?)?;
            let Expr::Call(_, mut arguments) = subject.read(call) else {
                return None;
            };
            let above = &text[text.floor_char_boundary(at.saturating_sub(MAX_DISTANCE))..at];
            arguments
                .iter_mut()
                .for_each(|it| resolve(subject, &mut it.value, above));
            let mut invocation = bind(subject, callee, arguments)?;
            let written = invocation.values.iter().flatten().count();
            invocation
                .values
                .iter_mut()
                .for_each(|value| _ = value.take_if(|it| !usable(it)));
            (written == 0 || invocation.values.iter().any(Option::is_some)).then_some(invocation)
        })
        .collect()
}

/// Puts in the plain value that the text `above` last gave to each variable.
fn resolve(subject: &Subject, value: &mut Expr, above: &str) {
    match value {
        Expr::Code(name) => {
            let assignment = format!("{name} = ");
            let start = above
                .rfind(&assignment)
                .filter(|at| !above[..*at].ends_with(read::is_word));
            let given = start.and_then(|at| {
                read::prefix(&above[at + assignment.len()..], &subject.dialect.spelling)
            });
            if let Some((given, _)) = given.filter(|(it, _)| it.is_literal()) {
                *value = given;
            }
        }
        Expr::Call(..) => {}
        other => other
            .children_mut()
            .into_iter()
            .for_each(|it| resolve(subject, it, above)),
    }
}

pub(super) fn bind(
    subject: &Subject,
    callee: usize,
    arguments: Vec<Argument>,
) -> Option<Invocation> {
    let parameters = &subject.callees[callee].parameters;
    let mut values = vec![None; parameters.len()];
    let place = |passing| parameters.iter().position(|it| it.passing == passing);
    for (at, argument) in arguments.into_iter().enumerate() {
        let at = match argument.keyword {
            true => parameters
                .iter()
                .position(|it| it.name == argument.label)
                .or(place(Passing::Keywords))?,
            false => place(Passing::Rest).map_or(at, |rest| rest.min(at)),
        };
        match (parameters.get(at)?.passing, &mut values[at]) {
            (Passing::Rest, Some(Expr::List(items))) => items.push(argument.value),
            (Passing::Rest, slot) => *slot = Some(Expr::List(vec![argument.value])),
            (Passing::Keywords, Some(Expr::Map(pairs))) => {
                pairs.push((Expr::Text(argument.label), argument.value))
            }
            (Passing::Keywords, slot) => {
                *slot = Some(Expr::Map(vec![(
                    Expr::Text(argument.label),
                    argument.value,
                )]))
            }
            (_, slot) => *slot = Some(argument.value),
        }
    }
    Some(Invocation::new(callee, values))
}
