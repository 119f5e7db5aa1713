//! The comments that a prompt asks a writer for, which are for tw-loop and not for the project.

use super::outline::comment_lines;
use super::tokens::Kind;
use super::{Span, TestFile};

const OF_ANY_TEST: [&str; 3] = ["spec", "covers", "suspect"];
/// Without a `suspect`, these may be the writer's own words.
const OF_A_SUSPICION: [&str; 6] = ["cause", "given", "expected", "got", "law", "valid"];

impl TestFile {
    pub fn without_labels(&self) -> String {
        let comments = self.tokens.iter().filter(|it| it.kind == Kind::Comment);
        let comments: Vec<(&Span, String)> = comments
            .map(|it| {
                let lines = comment_lines(self.slice(&it.span), self.syntax.line_comment);
                (&it.span, lines.join(" ").to_lowercase())
            })
            .collect();
        let suspects = comments.iter().any(|(_, it)| it.starts_with("suspect:"));
        let mut splices = Vec::new();
        // Where the last label ends, if its quote goes on.
        let mut open_until = None;
        for (span, text) in &comments {
            let label = text.split_once(':').map_or("", |(label, _)| label);
            let line = self.line_start(span.start);
            let goes_on = open_until.take() == line.checked_sub(1) && line > 0;
            let is_label =
                OF_ANY_TEST.contains(&label) || suspects && OF_A_SUSPICION.contains(&label);
            if !(is_label || goes_on) {
                continue;
            }
            let end = span.start + self.slice(span).trim_end().len();
            if goes_on != (text.matches('"').count() % 2 == 1) {
                open_until = Some(self.line_end(end));
            }
            let cut = match self.starts_line(span.start) && self.ends_line(end) {
                true => line..self.line_end(end) + 1,
                false => self.slice(&(0..span.start)).trim_end_matches(' ').len()..end,
            };
            splices.push((cut, String::new()));
        }
        self.spliced(splices)
    }
}
