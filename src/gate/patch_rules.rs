//! The lines that a patch changes, and the part of a doc comment that it may lean on.

use similar::{ChangeTag, TextDiff};

/// The lines that a change adds, with their new numbers, and how many it removes.
pub struct LineChanges<'a> {
    pub added: Vec<(u32, &'a str)>,
    pub removed: usize,
}

impl<'a> LineChanges<'a> {
    pub fn between(old: &str, new: &'a str) -> Self {
        let lines: Vec<&str> = new.lines().collect();
        let diff = TextDiff::from_lines(old, new);
        let changes = || diff.iter_all_changes();
        let inserted = changes()
            .filter(|change| change.tag() == ChangeTag::Insert)
            .filter_map(|change| change.new_index());
        Self {
            added: inserted
                .filter_map(|index| Some((index as u32 + 1, *lines.get(index)?)))
                .collect(),
            removed: changes()
                .filter(|change| change.tag() == ChangeTag::Delete)
                .count(),
        }
    }
}

/// A doc comment without its worked examples, whose values a patch must not lean on either.
pub fn without_examples(doc: &str, function: &str) -> String {
    let call = format!("{function}(");
    let mut after_prompt = false;
    let rules = doc.lines().filter(|line| {
        let is_example = after_prompt || line.contains(&call);
        after_prompt = line.trim_start().starts_with(">>>");
        !is_example
    });
    rules.collect::<Vec<_>>().join("\n")
}
