//! What a patch's text alone shows to be wrong with it.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use itertools::Itertools;
use regex::Regex;
use similar::{ChangeTag, TextDiff};

use super::documented::values_in;
use crate::journal::{Refusal, RefusalKind};
use crate::pattern::pattern;

/// Values that honest code compares with all the time.
const COMMON_VALUES: [&str; 6] = ["", " ", "0", "1", "2", "0.0"];

static EQUALITY: LazyLock<Regex> = LazyLock::new(|| pattern(r"==|\.equals\(|\bcase\b|\bin [\[({]"));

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

    pub fn check_size(&self, limit: usize) -> Result<(), Refusal> {
        match self.added.len() + self.removed {
            0 => Err(Refusal::new(
                RefusalKind::PatchStillRed,
                "the patch changes nothing",
            )),
            size if size > limit => Err(Refusal::new(
                RefusalKind::PatchTooLarge,
                format!("the patch changes {size} lines, and `max_patch_lines` is {limit}"),
            )),
            _ => Ok(()),
        }
    }

    /// Refuses code that recognises the test's own values. Those in `allowed` (the old code, and
    /// the rules that the spec states) are fair to use.
    pub fn check_general(&self, test: &str, allowed: &str) -> Result<(), Refusal> {
        let own = &(&values_in(test) - &values_in(allowed)) - &COMMON_VALUES.into();
        let borrowed = |line: &'a str| -> BTreeSet<&str> {
            values_in(line)
                .into_iter()
                .filter(|value| own.contains(value))
                .collect()
        };
        let lines = || self.added.iter().map(|(_, line)| *line);
        let all: BTreeSet<&str> = lines().flat_map(borrowed).collect();
        let compares = lines().any(|line| EQUALITY.is_match(line) && !borrowed(line).is_empty());
        let branches_to_value = !all.is_empty() && lines().any(|line| EQUALITY.is_match(line));
        if compares || all.len() > 1 || branches_to_value && self.removed == 0 {
            return Err(Refusal::new(
                RefusalKind::PatchSpecialCases,
                format!(
                    "the patch hard-codes values of the test ({}); correct the rule for every input",
                    all.iter().join(", ")
                ),
            ));
        }
        Ok(())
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

#[cfg(test)]
mod tests {
    use super::*;

    const OLD: &str = "def f(n):\n    return n + 3\n";

    fn is_general(body: &str, test: &str, doc: &str) -> bool {
        let new = format!("def f(n):\n{body}\n");
        let allowed = format!("{OLD}{}", without_examples(doc, "f"));
        LineChanges::between(OLD, &new)
            .check_general(test, &allowed)
            .is_ok()
    }

    #[test]
    fn a_patch_may_not_recognise_the_tests_values() {
        let test = "assert f(7) == 12";
        assert!(!is_general(
            "    if n == 7:\n        return n + 5\n    return n + 3",
            test,
            ""
        ));
        assert!(!is_general(
            "    return {7: 12}.get(n, n + 3)",
            test,
            ">>> f(7)\n12"
        ));
        assert!(!is_general(
            "    if n == 2:\n        return 12\n    return n + 3",
            "assert f(2) == 12",
            ""
        ));
    }

    #[test]
    fn a_patch_may_use_common_values_and_those_of_a_stated_rule() {
        assert!(is_general("    return n + 5", "assert f(7) == 12", ""));
        assert!(is_general("    return n + 5", "assert f(0) == 5", ""));
        assert!(is_general(
            "    if n == 0:\n        return 1\n    return n + 3",
            "assert f(0) == 1",
            ""
        ));
        assert!(is_general(
            "    if n == 7:\n        return 12\n    return n + 3",
            "assert f(7) == 12",
            "Day 7 pays 12."
        ));
    }

    #[test]
    fn size_counts_added_and_removed_lines() {
        let changes = LineChanges::between(OLD, "def f(n):\n    return n + 4\n");
        assert_eq!(changes.added, [(2, "    return n + 4")]);
        assert!(changes.check_size(2).is_ok());
        assert_eq!(
            changes.check_size(1).unwrap_err().kind,
            RefusalKind::PatchTooLarge
        );
        assert_eq!(
            LineChanges::between(OLD, OLD)
                .check_size(9)
                .unwrap_err()
                .kind,
            RefusalKind::PatchStillRed
        );
    }
}
