//! What a test feeds to the code and what it looks at, with the answers left out: a witness's question.

use itertools::Itertools;

use super::checks::{Check, Facts};
use super::outline::Chain;
use super::{Span, TestFile, encloses, isolate};

pub fn inputs(file: &TestFile, chain: &Chain, with_relations: bool) -> Option<String> {
    let test = chain.test;
    let facts = Facts::new(file, vec![test.span.clone()]);
    let checks = facts.checks();
    let decorators = file
        .slice(&(test.span.start..test.name_span.start))
        .to_lowercase();
    let is_table = ["param", "each", "source", "case"]
        .iter()
        .any(|word| decorators.contains(word));
    let in_loop = |check: &Check| facts.all("loop").any(|it| encloses(it, &check.span));
    if is_table || checks.is_empty() || checks.iter().any(in_loop) {
        return None;
    }
    // Each part, and whether it is an expression that a check looks at.
    let mut parts: Vec<(Span, bool)> = Vec::new();
    let mut answers: Vec<&Span> = Vec::new();
    for statement in facts.statements(&test.body) {
        let Some(check) = checks.iter().find(|it| encloses(&statement, &it.span)) else {
            parts.push((statement, false));
            continue;
        };
        let (actual, expected) = sides(&facts, check, &checks)?;
        let earlier = facts
            .all("assignment")
            .filter(|it| encloses(&check.span, it) && it.end <= actual.start);
        parts.extend(earlier.map(|it| (it.clone(), false)));
        parts.push((actual.clone(), true));
        match expected
            .filter(|it| with_relations && likeness(&facts, it, &checks) == Default::default())
        {
            Some(other) => parts.push((other.clone(), true)),
            None => answers.extend(expected),
        }
    }
    // A variable that only an answer names holds that answer.
    let mut hidden = answers.iter().flat_map(|it| file.names(it)).collect_vec();
    for index in (0..parts.len()).rev() {
        let (span, checked) = parts[index].clone();
        let Some(target) = facts
            .all("target")
            .find(|it| !checked && encloses(&span, it))
        else {
            continue;
        };
        let name = file.slice(target);
        if hidden.contains(&name)
            && !parts[index + 1..]
                .iter()
                .any(|(later, _)| file.names(later).contains(name))
        {
            hidden.extend(file.names(&span));
            parts.remove(index);
        }
    }
    let parameters = test.name_span.end..test.body.start;
    let seeds = parts
        .iter()
        .map(|(span, _)| span.clone())
        .chain([parameters])
        .collect();
    let support = isolate::support_of(file, chain, seeds)
        .into_iter()
        .filter(|item| !item.has_tests());
    let text = |span: &Span| file.reindented(span, "", file.indent());
    let own = parts.iter().dedup().map(|(span, checked)| match checked {
        true => format!("{}  {} checked", text(span), file.syntax.line_comment),
        false => text(span),
    });
    Some(
        support
            .map(|item| text(&item.span) + "\n")
            .chain(own)
            .join("\n"),
    )
}

/// The expression under test and the answer, whichever way round they were written.
fn sides<'a>(
    facts: &Facts<'a>,
    check: &'a Check,
    checks: &[Check],
) -> Option<(&'a Span, Option<&'a Span>)> {
    let actual = check.actual.as_ref()?;
    let Some(expected) = &check.expected else {
        // A lone operand may hold its answer, as `a == 1 and b == 2` does.
        let compares = |it: &super::tokens::Token| {
            matches!(
                facts.file.slice(&it.span),
                "==" | "===" | "!=" | "!==" | "<" | ">" | "<=" | ">=" | "in" | "is" | "equals"
            )
        };
        return (!facts.file.tokens_in(actual).iter().any(compares)).then_some((actual, None));
    };
    Some(
        if likeness(facts, actual, checks) > likeness(facts, expected, checks) {
            (expected, Some(actual))
        } else {
            (actual, Some(expected))
        },
    )
}

/// How much an expression looks like an answer: it is constant, is named as one, or only builds a value.
fn likeness<'a>(facts: &Facts<'a>, span: &'a Span, checks: &[Check]) -> (bool, bool, bool) {
    let value = facts.resolved(span, checks);
    let is_named = ["expect", "want"]
        .iter()
        .any(|it| facts.file.slice(span).starts_with(it));
    let is_built = (facts.file.names(value))
        .all(|it| it.starts_with(char::is_uppercase) || matches!(it, "pytest" | "approx"));
    (facts.is_constant(value), is_named, is_built)
}
