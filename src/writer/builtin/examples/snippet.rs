//! Reads the code in a bug report as statements, with what the report expects of one of them.

use std::sync::LazyLock;

use itertools::Itertools;
use regex::Regex;

use super::find::{Expected, Finder, Trust, printed};
use crate::explore::read;
use crate::llm::code_blocks;
use crate::pattern::pattern;

/// A longer block is a log or a whole program.
const MAX_LINES: usize = 80;

#[derive(Debug, Default, PartialEq)]
pub struct Snippet {
    pub imports: Vec<String>,
    /// As written, with the lines of a block together.
    pub statements: Vec<String>,
    /// Of the last statement, and the words that say so.
    pub expected: Option<(Expected, String)>,
}

/// The fenced blocks; else the lines that are indented or follow a prompt; else each span in backticks.
pub fn blocks(report: &str) -> Vec<String> {
    let mut blocks = code_blocks(report);
    if blocks.is_empty() {
        let is_code = |paragraph: &&str| {
            paragraph.lines().all(|it| it.starts_with(['\t', ' '])) || paragraph.contains(">>> ")
        };
        let code = report.split("\n\n").filter(is_code).join("\n");
        blocks.extend((!code.trim().is_empty()).then_some(code));
    }
    if blocks.is_empty() {
        blocks.extend(report.split('`').skip(1).step_by(2).map(str::to_owned));
    }
    blocks
        .retain(|it| it.lines().count() <= MAX_LINES && !it.trim_start().starts_with("Traceback"));
    blocks.iter().map(|it| textwrap::dedent(it)).collect()
}

impl Finder<'_> {
    pub fn snippet(&self, block: &str, report: &str) -> Snippet {
        let mut snippet = Snippet::default();
        let mut lines = typed_lines(block).into_iter().peekable();
        while let Some(first) = lines.next() {
            let mut statement = self.uncommented(first.trim_end()).to_owned();
            let mut remark = first[statement.len()..].to_owned();
            while let Some(line) = lines.next_if(|line| goes_on(&statement, line)) {
                let code = self.uncommented(line.trim_end());
                statement = format!("{statement}\n{code}");
                remark = line[code.len()..].to_owned();
            }
            let statement = statement.trim_end().trim_end_matches(';');
            if is_import(statement) {
                snippet.imports.push(statement.into());
            } else if !statement.is_empty() {
                snippet.statements.push(statement.into());
            }
            snippet.expected = self.wish(&remark);
            if snippet.expected.is_some() {
                return snippet;
            }
        }
        if !snippet.asserts() {
            snippet.expected = self.wish(report);
        }
        snippet
    }

    /// The value or error that `text` asks for. One that is merely shown may be the wrong one.
    fn wish(&self, text: &str) -> Option<(Expected, String)> {
        static WISH: LazyLock<Regex> = LazyLock::new(|| {
            pattern(concat!(
                r"(?i)\b(?:expect(?:ed|ing)?|want(?:ed)?|should|instead of)",
                r"(?: +(?:it|to|an?|be|get|see|give|return|print|equal|raise|throw|result|output|value|behaviou?r|is|was)\b)*",
                r"[\s:*=]*(?:```\w*\s*|`)?",
            ))
        });
        WISH.find_iter(text).find_map(|words| {
            let rest = &text[words.end()..];
            // A backtick would open a template.
            let line = rest.split(['`', '\n']).next()?;
            let line = line.split(" but ").next()?.split(", ").collect_vec();
            let parts = (1..=line.len()).map(|count| line[..count].join(", "));
            let mut read = parts.filter_map(|part| self.expectation(part.trim_end_matches('.')));
            let (expected, _, length) = read.find(|(_, trust, _)| *trust == Trust::Full)?;
            Some((
                expected,
                text[words.start()..words.end() + length].to_owned(),
            ))
        })
    }
}

impl Snippet {
    pub fn asserts(&self) -> bool {
        let checks = |line: &str| {
            ["assert", "expect("]
                .iter()
                .any(|it| line.trim_start().starts_with(it))
        };
        self.statements.iter().flat_map(|it| it.lines()).any(checks)
    }

    /// The last statement, or what it prints, and whether it does.
    pub fn last(&self) -> Option<(&str, bool)> {
        let last = self.statements.last()?;
        Some(printed(last).map_or((last.as_str(), false), |it| (it, true)))
    }
}

/// Of a session at a prompt, only what was typed.
fn typed_lines(block: &str) -> Vec<&str> {
    let prompts = [">>> ", "> "].into_iter();
    let mut used = prompts.filter(|prompt| block.lines().any(|it| it.starts_with(prompt)));
    match used.next() {
        Some(prompt) => (block.lines())
            .filter_map(|it| it.strip_prefix(prompt).or(it.strip_prefix("... ")))
            .collect(),
        None => (block.lines().take_while(|it| !it.starts_with("Traceback"))).collect(),
    }
}

fn goes_on(statement: &str, line: &str) -> bool {
    static CLAUSE: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"^(?:\s+\S|(?:else|elif|except|finally|catch)\b)"));
    // A mark after the statement is at the top level only if every bracket and string has closed.
    let is_closed = read::top_level(&format!("{statement};")).any(|(at, _)| at == statement.len());
    !is_closed || statement.starts_with('@') && !statement.contains('\n') || CLAUSE.is_match(line)
}

fn is_import(statement: &str) -> bool {
    static IMPORT: LazyLock<Regex> = LazyLock::new(|| {
        pattern(r"^(?:import |from \S+ import |(?:const|let|var) [^=]+= *require\()")
    });
    IMPORT.is_match(statement)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn read(report: &str) -> Snippet {
        let python = crate::languages::of("a.py".into()).unwrap();
        let finder = Finder {
            spelling: &python.dialect.unwrap().spelling,
            knows: &|_| true,
            owner: None,
        };
        let first = blocks(report).into_iter().next();
        finder.snippet(&first.unwrap_or_default(), report)
    }

    #[test]
    fn only_what_a_report_asks_for_is_expected() {
        let value = |text: &str| Some(Expected::Value(text.into()));
        for (report, expected) in [
            ("`f(1)` gives 3, but I expected 4.", value("4")),
            (
                "`f(1)` returns `[3]` instead of `[4, 5]`, sadly",
                value("[4, 5]"),
            ),
            (
                "```\nprint(f(1))  # 3, should be 'a b'\ng()\n```",
                value("'a b'"),
            ),
            (">>> f(1)\n3\n\n**Expected result:**\n\n4", value("4")),
            ("    f(1)\n\nExpected 4, got 3.", value("4")),
            (
                "`f(1)` should raise a ValueError.",
                Some(Expected::Error("ValueError".into())),
            ),
            (">>> f(1)\n3\n\nThat is wrong.", None),
            ("`f(1)` should be 2 or 3", None),
        ] {
            let snippet = read(report);
            assert_eq!(snippet.last().unwrap().0, "f(1)", "{report}");
            assert_eq!(snippet.expected.map(|it| it.0), expected, "{report}");
        }
    }

    #[test]
    fn blocks_stay_whole_and_imports_are_set_apart() {
        let snippet = read(
            "```py\nimport a\nx = [\n1]\nfor y in x:\n    a.f(y)  # it's 3\nassert x\n```\nExpected 4.",
        );
        assert_eq!(snippet.imports, ["import a"]);
        assert_eq!(
            snippet.statements,
            ["x = [\n1]", "for y in x:\n    a.f(y)", "assert x"]
        );
        assert_eq!(snippet.expected, None);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), cases: 256, ..ProptestConfig::default() })]
        #[test]
        fn every_statement_and_quote_comes_from_the_report(report in "(```\n|>>> |`|f\\(|\\)|é|'| |\n|#|expected |4|, |\\.){0,24}") {
            let snippet = read(&report);
            for line in snippet.statements.iter().flat_map(|it| it.lines()) {
                prop_assert!(report.contains(line.trim()));
            }
            prop_assert!(snippet.expected.is_none_or(|(_, quote)| report.contains(&quote)));
        }
    }
}
