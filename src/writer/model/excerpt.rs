//! Function bodies as a prompt shows them, with what is uncovered marked.

use itertools::Itertools;

use super::context::fit;
use crate::llm::estimate_tokens;
use crate::source::Function;
use crate::writer::Brief;

/// How far up private callers are followed in search of a public one.
const CALLER_DEPTH: usize = 3;

/// The lines and branches of `function` that no test takes.
pub fn gaps_in(brief: &Brief, function: &Function) -> usize {
    let missed = brief.coverage.lines_where(false).chain(
        brief
            .coverage
            .branches_where(false)
            .map(|branch| branch.line),
    );
    missed
        .filter(|line| function.body_lines.contains(line))
        .count()
}

/// By the usual names, whatever the language.
pub fn is_constructor(function: &Function) -> bool {
    let name = function.name.as_str();
    function.owner.as_deref().is_some_and(|owner| {
        owner == name || ["__init__", "__new__", "constructor", "new"].contains(&name)
    })
}

/// By name alone, so it may also hold for a namesake.
pub fn calls(caller: &Function, callee: &Function) -> bool {
    caller
        .calls
        .iter()
        .any(|call| call.rsplit(['.', ':']).next() == Some(&callee.name))
}

/// As many of `wanted` as fit in `tokens`, with the constructors and callers that lead to them,
/// under the file's imports, types and constants.
pub fn excerpt(brief: &Brief, wanted: &[&Function], tokens: usize) -> String {
    let for_top = (tokens / 4).min(1200);
    let mut used = for_top;
    let mut shown: Vec<(&Function, String)> = vec![];
    for function in wanted {
        let new = with_way_in(brief, function)
            .into_iter()
            .filter(|new| shown.iter().all(|(old, _)| old != new));
        let rendered = new
            .map(|function| (function, marked(brief, function)))
            .collect_vec();
        let cost: usize = rendered.iter().map(|(_, text)| estimate_tokens(text)).sum();
        if used + cost <= tokens || shown.is_empty() {
            used += cost;
            shown.extend(rendered);
        }
    }
    shown.sort_by_key(|(function, _)| function.bytes.start);
    let comment = brief.module.syntax.line_comment;
    let code = shown.iter().map(|(_, text)| text).join("\n");
    let mut parts = vec![fit(brief.module.surroundings(&code).trim(), for_top)];
    for (owner, group) in &shown.iter().chunk_by(|(function, _)| &function.owner) {
        parts.extend(
            owner
                .as_ref()
                .map(|owner| format!("{comment} Methods of {owner}:")),
        );
        parts.extend(group.map(|(_, text)| text.clone()));
    }
    fit(&parts.join("\n\n"), tokens)
}

/// The function, its type's constructors and, if it is private, a chain of callers up to a public one.
fn with_way_in<'b>(brief: &Brief<'b>, function: &'b Function) -> Vec<&'b Function> {
    let all = &brief.module.functions;
    let mut chain = vec![function];
    while let Some(last) = chain
        .last()
        .filter(|last| !last.public && chain.len() <= CALLER_DEPTH)
    {
        let callers = all
            .iter()
            .filter(|other| calls(other, last))
            .filter(|other| !chain.contains(other));
        match callers.min_by_key(|other| (!other.public, other.bytes.len())) {
            Some(caller) => chain.push(caller),
            None => break,
        }
    }
    let builds = |other: &&Function| {
        is_constructor(other) && chain.iter().any(|link| link.owner == other.owner)
    };
    let constructors = all
        .iter()
        .filter(builds)
        .filter(|other| !chain.contains(other))
        .collect_vec();
    [chain, constructors].concat()
}

/// The definition without its doc comment, which an observed test does not rest on.
fn marked(brief: &Brief, function: &Function) -> String {
    let comment = brief.module.syntax.line_comment;
    let below_signature = function.lines.start() + function.signature.lines().count() as u32;
    let doc_start = function
        .doc
        .as_ref()
        .filter(|doc| doc.line > *function.lines.start())
        .map(|_| below_signature);
    let in_doc = |line: u32| {
        doc_start.is_some_and(|start| (start..*function.body_lines.start()).contains(&line))
    };
    let lines = brief.module.text.lines().zip(1..).filter(|(text, line)| {
        function.lines.contains(line) && !in_doc(*line) && !text.trim().is_empty()
    });
    let mark = |(text, line): (&str, u32)| match brief.coverage.lines.get(&line) {
        Some(false) if function.body_lines.contains(&line) => format!("{text}  {comment} MISSED"),
        _ if brief
            .coverage
            .branches_where(false)
            .any(|branch| branch.line == line) =>
        {
            format!("{text}  {comment} ONE WAY")
        }
        _ => text.to_owned(),
    };
    lines.map(mark).join("\n")
}
