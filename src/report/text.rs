//! Keeps text from a repository or a model as text: on a terminal, in a CI log and on a forge.

use std::sync::LazyLock;

use itertools::Itertools;
use regex::Regex;

use crate::pattern::pattern;

const LONGEST_LINE: usize = 600;
const LONGEST_BLOCK: usize = 10_000;

static ESCAPE: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"\x1b(\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(\x07|\x1b\\))"));

/// GitHub and Azure obey these wherever a job prints them.
static CI_COMMAND: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?m)(^\s*:)(:)|(##)((?:vso)?\[)"));

/// GitLab reads these from the raw description, code blocks included.
static CLOSING: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?i)\b(c|f|r|i)((?:los|ix|esolv|mplement)[a-z]{0,3}:?\s+(?:issues?\s+)?(?:[\w./-]*[#!]\d|gh-\d|https?://|[a-z]+-\d))",
    )
});

/// What a forge turns into a mention, a reference or a link, even when it is escaped.
static REFERENCE: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?i)(@)(\w)|([#!]|\bgh-)(\d)|(:)(//)|(\bwww)(\.)"));

/// Any number of lines, with nothing that a terminal or a CI runner would obey.
pub fn plain(text: &str) -> String {
    let reorders = |c| matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    let visible: String = (ESCAPE.replace_all(text, "").chars())
        .filter(|&c| matches!(c, '\n' | '\t') || !(c.is_control() || reorders(c)))
        .collect();
    CI_COMMAND.replace_all(&visible, "$1$3 $2$4").into_owned()
}

/// As `plain`, on one line of bounded length. A longer one is cut between words.
pub fn line(text: &str) -> String {
    let start = &text[..text.floor_char_boundary(8 * LONGEST_LINE)];
    let mut joined = plain(start).lines().map(str::trim).join(" ");
    if joined.len() > LONGEST_LINE || start.len() < text.len() {
        let end = joined.floor_char_boundary(LONGEST_LINE);
        let gap = joined[..end].rfind(' ').filter(|at| *at > end / 2);
        joined.truncate(gap.map_or(end, |at| at + 1));
        joined.push('…');
    }
    joined.trim().to_owned()
}

/// As `plain`, with the middle of a long text left out.
pub fn excerpt(text: &str) -> String {
    if text.len() <= LONGEST_BLOCK {
        return plain(text);
    }
    let head = &text[..text.floor_char_boundary(LONGEST_BLOCK * 3 / 4)];
    let tail = &text[text.ceil_char_boundary(text.len() - LONGEST_BLOCK / 4)..];
    let cut = text.len() - head.len() - tail.len();
    plain(&format!("{head}\n[… {cut} bytes left out …]\n{tail}"))
}

/// One line of Markdown that reads as `text`. Only its `code spans` keep their meaning.
pub fn prose(text: &str) -> String {
    let text = without_closing(&line(text));
    let parts: Vec<&str> = text.split('`').collect();
    let inner = parts.get(1..parts.len() - 1).unwrap_or_default();
    if parts.len().is_multiple_of(2) || inner.iter().any(|part| part.trim().is_empty()) {
        return escaped(&text);
    }
    let draw = |(index, part): (usize, &&str)| match index % 2 {
        0 => escaped(part),
        _ => format!("`{part}`"),
    };
    parts.iter().enumerate().map(draw).collect()
}

/// A Markdown code span.
pub fn code(text: impl AsRef<str>) -> String {
    let text = without_closing(&line(text.as_ref()));
    let ticks = "`".repeat(longest_backticks(&text) + 1);
    let pad = if ticks.len() > 1 || text.is_empty() {
        " "
    } else {
        ""
    };
    format!("{ticks}{pad}{text}{pad}{ticks}")
}

/// A code span that stays inside its table cell.
pub fn cell(text: impl AsRef<str>) -> String {
    code(text).replace('|', "¦")
}

/// A fenced Markdown block that `text` cannot close.
pub fn block(language: &str, text: &str) -> String {
    let text = without_closing(&excerpt(text));
    let fence = "`".repeat(longest_backticks(&text).max(2) + 1);
    let language: String = language.matches(char::is_alphanumeric).collect();
    format!("{fence}{language}\n{}\n{fence}", text.trim_end())
}

fn escaped(text: &str) -> String {
    let chars: Vec<char> = (REFERENCE
        .replace_all(text, "$1$3$5$7\u{200b}$2$4$6$8")
        .chars())
    .collect();
    let is_word = |index: usize| chars.get(index).is_some_and(|c| c.is_alphanumeric());
    let digits = chars.iter().take_while(|c| c.is_ascii_digit()).count();
    let mut out = String::new();
    for (index, &c) in chars.iter().enumerate() {
        match c {
            '<' => out.push_str("&lt;"),
            '>' => out.push_str("&gt;"),
            '&' => out.push_str("&amp;"),
            '_' if is_word(index.wrapping_sub(1)) && is_word(index + 1) => out.push(c),
            '\\' | '`' | '*' | '_' | '[' | ']' | '|' | '~' | '$' => out.extend(['\\', c]),
            // At the start of a line these open a heading, a list or a GitLab quick action.
            '#' | '-' | '+' | '=' | '/' if index == 0 => out.extend(['\\', c]),
            '.' | ')' if index == digits && digits > 0 && !is_word(index + 1) => {
                out.extend(['\\', c])
            }
            _ => out.push(c),
        }
    }
    out
}

fn without_closing(text: &str) -> String {
    CLOSING.replace_all(text, "$1\u{200b}$2").into_owned()
}

fn longest_backticks(text: &str) -> usize {
    let runs = text.split(|c| c != '`');
    runs.map(str::len).max().unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn ordinary_words_are_left_alone() {
        let text = "days_left counts the last day (see `f(a[0]) < 2`), 3.5% of it";
        assert_eq!(prose(text), text);
    }

    #[test]
    fn markup_is_escaped() {
        for (text, markdown) in [
            ("<b>*x*</b>", r"&lt;b&gt;\*x\*&lt;/b&gt;"),
            ("![a](b)", r"!\[a\](b)"),
            ("/close", r"\/close"),
            ("a\n# b ` c", r"a # b \` c"),
            ("`a``<b>`", r"\`a\`\`&lt;b&gt;\`"),
            ("@octocat see #12", "@\u{200b}octocat see #\u{200b}12"),
            ("http://a.example", "http:\u{200b}//a.example"),
        ] {
            assert_eq!(prose(text), markdown);
        }
    }

    #[test]
    fn closing_keywords_are_broken_in_code_too() {
        for text in [
            "Fixes #1",
            "closes: a/b#2",
            "Resolved https://a.example/issues/3",
        ] {
            for drawn in [prose(text), code(text), block("", text)] {
                assert!(!CLOSING.is_match(&drawn), "{drawn}");
            }
        }
        assert_eq!(code("f.close()  # 1 fix"), "`f.close()  # 1 fix`");
    }

    #[test]
    fn terminals_and_runners_get_no_commands() {
        assert_eq!(plain("\x1b[31ma\x1b]0;title\x07\r\u{202e}b\u{9b}"), "ab");
        assert_eq!(
            plain("a\n ::error::x ##[group]"),
            "a\n : :error::x ## [group]"
        );
        assert_eq!(line("tests/a.py::test_a"), "tests/a.py::test_a");
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: proptest::test_runner::RngSeed::Fixed(1),
            ..ProptestConfig::default()
        })]

        #[test]
        fn nothing_gets_out(text in "(`|:|\n|\r|\x1b|\\[|#| |é|@|a|<){0,40}") {
            prop_assert!(!CI_COMMAND.is_match(&plain(&text)));
            prop_assert!(!prose(&text).contains(char::is_control));
            let drawn = block("", &text);
            let fence = drawn.lines().next().unwrap();
            prop_assert_eq!(drawn.matches(fence).count(), 2);
        }
    }
}
