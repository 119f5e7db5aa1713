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
    if is_table || checks.iter().any(in_loop) {
        return None;
    }
    // Each part, and whether it is an expression that a check looks at.
    let mut parts: Vec<(Span, bool)> = Vec::new();
    let mut answers: Vec<Span> = Vec::new();
    for statement in facts.statements(&test.body) {
        let check = checks.iter().find(|it| encloses(&statement, &it.span));
        if check.is_none_or(|it| it.actual.is_none())
            && let Some(arguments) = arguments_of_helper(file, &statement)
        {
            let is_result = |it: &&Span| likeness(&facts, it, &checks) == Default::default();
            let at = arguments.iter().position(|it| is_result(&it))?;
            parts.push((arguments[at].clone(), true));
            answers.extend(arguments.into_iter().skip(at + 1));
            continue;
        }
        let Some(check) = check else {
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
            None => answers.extend(expected.cloned()),
        }
    }
    parts.iter().find(|(_, checked)| *checked)?;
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
    // A variable that is set in a way that the query does not know would be a riddle.
    let is_riddle = |(span, checked): &(Span, bool)| {
        let name = file.slice(span);
        let is_set_inside = facts.count(name) > 1
            && !file
                .names(&(test.name_span.end..test.body.start))
                .contains(name);
        *checked
            && file.tokens_in(span).len() == 1
            && is_set_inside
            && !parts
                .iter()
                .any(|(other, checked)| !checked && file.names(other).contains(name))
    };
    if parts.iter().any(is_riddle) {
        return None;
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

/// Those of a statement such as `assert_redirects(response, "/")`, less Go's `t`.
fn arguments_of_helper(file: &TestFile, statement: &Span) -> Option<Vec<Span>> {
    let tokens = file.tokens_in(statement);
    let open = tokens.iter().position(|it| file.slice(&it.span) == "(")?;
    let helper = file
        .slice(&tokens.get(open.checked_sub(1)?)?.span)
        .trim_start_matches('_');
    let is_assigned = tokens[..open]
        .iter()
        .any(|it| file.slice(&it.span).ends_with('='));
    if is_assigned
        || !["assert", "expect"]
            .iter()
            .any(|it| helper.starts_with(it) && helper != *it)
    {
        return None;
    }
    let (mut arguments, mut start, mut depth) = (vec![], tokens.get(open + 1)?.span.start, 0);
    for (token, next) in tokens[open + 1..].iter().circular_tuple_windows() {
        match file.slice(&token.span) {
            "(" | "[" | "{" | "${" => depth += 1,
            end @ ("," | ")") if depth == 0 => {
                arguments.push(start..token.span.start);
                start = next.span.start;
                if end == ")" {
                    break;
                }
            }
            ")" | "]" | "}" => depth -= 1,
            _ => {}
        }
    }
    arguments.retain(|it| !matches!(file.slice(it), "" | "t"));
    Some(arguments)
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
fn likeness<'a>(facts: &'a Facts, span: &'a Span, checks: &[Check]) -> (bool, bool, bool) {
    let value = facts.resolved(span, checks);
    let is_named = ["expect", "want"]
        .iter()
        .any(|it| facts.file.slice(span).starts_with(it));
    let is_built = (facts.file.names(value))
        .all(|it| it.starts_with(char::is_uppercase) || matches!(it, "pytest" | "approx"));
    (facts.is_constant(value), is_named, is_built)
}
