//! The message of a commit, which says what was proven.

use std::sync::LazyLock;

use itertools::Itertools;
use regex::Regex;

use crate::gate::{Admitted, Evidence, Proven};
use crate::journal::{Citation, Oracle, PROOF_TRAILER, Red};
use crate::pattern::pattern;

const WIDTH: usize = 72;

/// What a forge would act on: references that close issues, mentions, and orders to skip CI.
static ACTIVE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?i)(\B@)(\w)|((?:clos|fix|resolv|implement)\w*:? +)(\S*#\d|https?://|issue\b)|(\[)((?:skip|no|ci|actions)[ -]\w+\])",
    )
});

pub fn commit_message(admitted: &Admitted, proven: &Proven) -> String {
    let cited = |citation: &Citation| {
        format!(
            "{}:{} says: \"{}\"",
            citation.path,
            citation.line,
            citation.words()
        )
    };
    let wrapped = |text: String| {
        textwrap::fill(
            &inert(&text),
            textwrap::Options::new(WIDTH)
                .break_words(false)
                .word_splitter(textwrap::WordSplitter::NoHyphenation),
        )
    };
    let shown = |text: &str| format!("    {}", inert(text));
    let runs = proven.green_runs();
    let (kind, proof, paragraphs) = match proven.red() {
        Red::Mutant {
            path,
            line,
            before,
            after,
            message,
        } => {
            let source = match (admitted.evidence.oracle(), admitted.evidence.citation()) {
                (Oracle::Observed, _) => {
                    "It pins what the code does today; no spec confirms that.".to_owned()
                }
                (_, Some(citation)) => cited(citation),
                (_, None) => {
                    "Its expectation comes from names and types, not from the body.".to_owned()
                }
            };
            let change = format!(
                "{}\n{}",
                shown(&format!("- {before}")),
                shown(&format!("+ {after}"))
            );
            let paragraphs = vec![
                wrapped(source),
                wrapped(format!("Red, with {path}:{line} broken on purpose:")),
                format!("{change}\n{}", shown(message)),
                wrapped(format!(
                    "Green in {runs} runs with the break undone. It adds {}.",
                    proven.adds()
                )),
            ];
            ("test", "mutant", paragraphs)
        }
        Red::Fix {
            message,
            citation,
            law,
            replaced,
            ..
        } => {
            let reading = match admitted.evidence {
                Evidence::Example(_) => {
                    "The test is taken from those words, and a second witness agrees."
                }
                Evidence::Report(_) => "The test reproduces that report.",
                Evidence::Law(_) => "A witness that saw neither the body nor the result agrees.",
                _ => {
                    "The expected result is a writer's reading of those words, and a second reading agrees."
                }
            };
            let law = law
                .iter()
                .map(|law| format!("The code broke a law: {law}."));
            let mut paragraphs = vec![
                wrapped(law.chain(citation.iter().map(cited)).join(" ")),
                wrapped(reading.to_owned()),
                "Red before this patch:".to_owned(),
                shown(message),
                wrapped(format!(
                    "Green in {runs} runs after it, with the test unchanged."
                )),
            ];
            if !replaced.is_empty() {
                let tests = replaced.iter().map(|id| shown(id)).join("\n");
                paragraphs.push(format!(
                    "Removes observed tests that pinned the bug:\n\n{tests}"
                ));
            }
            ("fix", "fix", paragraphs)
        }
    };
    let subject = format!("{kind}: {}", inert(&admitted.candidate.behaviour));
    format!(
        "{}\n\n{}\n\n{PROOF_TRAILER} {proof}\nTw-Loop-Oracle: {}\n",
        crate::gate::shortened(&subject, WIDTH),
        paragraphs.join("\n\n"),
        admitted.evidence.oracle().name()
    )
}

/// One line of a model's or a repository's text that neither a terminal nor a forge acts on.
pub fn inert(text: &str) -> String {
    let line = text.replace(char::is_control, " ");
    ACTIVE
        .replace_all(&line, "$1$3$5\u{2060}$2$4$6")
        .into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_cannot_close_an_issue_mention_anyone_or_skip_ci() {
        let plain = |text: &str| inert(text).replace('\u{2060}', "|");
        assert_eq!(
            plain("Fixes #12, cc @team [skip ci]\n\x1b[2J"),
            "Fixes |#12, cc @|team [|skip ci]  [2J"
        );
        assert_eq!(
            plain("fixes rounding of a@b.org in items[0]"),
            "fixes rounding of a@b.org in items[0]"
        );
    }
}
