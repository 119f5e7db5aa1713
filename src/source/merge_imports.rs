//! The changes to a file's imports that a reply's definitions need.

use std::ops::Range;

use itertools::Itertools;

use super::structure::ItemKind;
use super::syntax::{children, is_comment};
use super::{Import, Module, lines};

/// Edits of `old` that import what only `reply` does.
pub fn additions(old: &Module, reply: &Module) -> Vec<(Range<usize>, String)> {
    let known = top_level(old);
    let from_module = |new: &Import| {
        let module = unquoted(&new.module);
        known
            .iter()
            .map(|(import, _)| *import)
            .filter(move |import| unquoted(&import.module) == module)
    };
    let is_new = |new: &Import| {
        // `use a::B` and `use a::{B}` are spelt alike as statements.
        let spelt = old.syntax.import_statement;
        !from_module(new).any(|import| new.name.is_none() || import.name == new.name)
            && !known.iter().any(|(import, _)| spelt(import) == spelt(new))
    };
    let (mut edits, mut statements) = (Vec::new(), Vec::new());
    for group in top_level(reply).chunk_by(|a, b| a.1 == b.1) {
        let has_names = group.iter().any(|(import, _)| import.name.is_some());
        let wanted: Vec<_> = group
            .iter()
            .map(|(import, _)| *import)
            .filter(|import| import.name.is_some() == has_names)
            .collect();
        let list = |new: &Import| {
            from_module(new)
                .rfind(|import| import.name.is_some())
                .filter(|_| has_names)
        };
        // A block such as Go's, with one module on each line.
        let block = known.iter().rfind(|(import, statement)| {
            !has_names
                && import.name.is_none()
                && lines::before(&old.text, import.bytes.start)
                    .trim()
                    .is_empty()
                && statement.start < import.bytes.start
        });
        if block.is_none() && wanted.iter().all(|new| is_new(new) && list(new).is_none()) {
            statements.push(reply.slice(group[0].1.clone()).to_owned());
            continue;
        }
        for new in wanted.into_iter().filter(|new| is_new(new)) {
            let text = reply.slice(new.bytes.clone());
            match (list(new), block) {
                (Some(last), _) => {
                    edits.push((last.bytes.end..last.bytes.end, format!(", {text}")))
                }
                (None, Some((last, statement))) => {
                    let mut block = known
                        .iter()
                        .filter(|(_, other)| other == statement)
                        .map(|(import, _)| import);
                    let indent = lines::indentation(&old.text, last.bytes.start);
                    edits.push(match block.find(|import| import.module > new.module) {
                        Some(next) => (
                            next.bytes.start..next.bytes.start,
                            format!("{text}\n{indent}"),
                        ),
                        None => (last.bytes.end..last.bytes.end, format!("\n{indent}{text}")),
                    });
                }
                (None, None) => statements.push((old.syntax.import_statement)(new)),
            }
        }
    }
    if !statements.is_empty() {
        edits.push(new_statements(old, &known, statements.join("\n")));
    }
    edits
}

fn new_statements(
    old: &Module,
    known: &[(&Import, Range<usize>)],
    text: String,
) -> (Range<usize>, String) {
    let first_body = old
        .structure
        .items
        .iter()
        .find(|item| item.kind != ItemKind::Value);
    let ends = known.iter().map(|(_, statement)| statement.end);
    let last = ends
        .filter(|&end| first_body.is_none_or(|item| end <= item.documented.start))
        .max();
    let line_end = |at: usize| at + lines::after(&old.text, at).len();
    let (at, text) = match (last, old.structure.preamble_end) {
        (Some(end), _) => (line_end(end), format!("\n{text}")),
        (None, 0) => (
            code_start(old),
            text + &"\n".repeat(old.syntax.blank_lines + 1),
        ),
        (None, end) => (line_end(end), format!("\n\n{text}")),
    };
    (at..at, text)
}

/// Where the code starts, below any opening comments that belong to the file.
fn code_start(module: &Module) -> usize {
    let nodes = children(module.tree.root_node());
    let first = nodes.iter().find(|node| !is_comment(node));
    let item = module
        .structure
        .items
        .first()
        .map_or(usize::MAX, |item| item.documented.start);
    first
        .map_or(module.text.len(), |node| node.start_byte())
        .min(item)
}

/// Drops the imports whose last use the change removed, where the compiler would refuse them.
pub fn without_orphans(old: &Module, merged: String) -> String {
    let Ok(new) = Module::parse(old.syntax, &old.path, merged.clone()) else {
        return merged;
    };
    let imports = top_level(&new);
    let orphans = imports.iter().filter_map(|(import, statement)| {
        let usage = (old.syntax.required_use)(import)?;
        let is_alone = imports
            .iter()
            .filter(|(_, other)| other == statement)
            .count()
            == 1;
        let bytes = if is_alone { statement } else { &import.bytes };
        let line = bytes.start - lines::before(&merged, bytes.start).len()
            ..bytes.end + lines::after(&merged, bytes.end).len() + 1;
        (old.text.contains(&usage) && !merged.contains(&usage)).then(|| (line, String::new()))
    });
    lines::edited(&merged, orphans.collect())
}

fn unquoted(module: &str) -> String {
    module.replace(['"', '\''], "")
}

/// Each import that is not nested in anything, with its statement.
fn top_level(module: &Module) -> Vec<(&Import, Range<usize>)> {
    (module.structure.imports.iter())
        .filter_map(|import| Some((import, import.statement.clone()?)))
        .filter(|(_, statement)| lines::before(&module.text, statement.start).is_empty())
        .sorted_by_key(|(import, _)| import.bytes.start)
        .collect()
}
