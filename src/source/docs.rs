//! Docstrings and doc comments, without their markers and with their line numbers.

use std::ops::Range;

use tree_sitter::Node;

use super::syntax::{children, is_comment};
use super::{Doc, Module, lines};

/// Comments that speak to a tool, or of the licence, and not of the code.
const NOT_DOCS: [&str; 11] = [
    "#!",
    "-*-",
    "Copyright",
    "SPDX-",
    "@license",
    "Licensed ",
    "eslint-",
    "@ts-",
    "go:build",
    "pylint:",
    "noqa",
];

impl Module {
    /// The comments that stand directly above `node`, on lines of their own.
    pub(super) fn comments_above<'a>(&self, node: Node<'a>) -> Vec<Node<'a>> {
        let (mut comments, mut next) = (Vec::new(), node);
        while let Some(comment) = next.prev_sibling().filter(is_comment) {
            let text = self.slice(comment.byte_range()).trim_end();
            let end = self.lines.of(comment.start_byte() + text.len());
            let is_block = text.starts_with("/*");
            let gap = self.lines.of(next.start_byte()).saturating_sub(end);
            if gap > 1 + u32::from(is_block && comments.is_empty())
                || is_about_the_file(text)
                || !lines::before(&self.text, comment.start_byte())
                    .trim()
                    .is_empty()
            {
                break;
            }
            comments.push(comment);
            next = comment;
            if is_block {
                break;
            }
        }
        comments.reverse();
        comments
    }

    /// The first run of comments that opens the file and is not a licence or a directive.
    pub(super) fn opening_comment(&self, first_definition: usize) -> Option<Doc> {
        let mut comments = children(self.tree.root_node());
        let opening = comments.iter().take_while(|node| is_comment(node)).count();
        comments.truncate(opening);
        comments.retain(|comment| comment.start_byte() < first_definition);
        comments
            .chunk_by(|a, b| {
                *self.lines.span(&a.byte_range()).end() + 1 >= self.lines.of(b.start_byte())
            })
            .filter(|run| {
                !run.iter()
                    .any(|comment| is_directive(self.slice(comment.byte_range())))
            })
            .find_map(|run| self.comment_doc(run))
    }

    pub(super) fn comment_doc(&self, comments: &[Node]) -> Option<Doc> {
        let bytes = comments.first()?.start_byte()..comments.last()?.end_byte();
        let text = self.slice(bytes.clone());
        if comments
            .iter()
            .all(|comment| is_directive(self.slice(comment.byte_range())))
        {
            return None;
        }
        let marker = self.syntax.line_comment;
        let lines = match text.strip_prefix("/*") {
            Some(block) => block_lines(block),
            None => (text.lines().map(str::trim_start))
                .map(|line| line.strip_prefix(marker).unwrap_or(line))
                .map(|line| line.strip_prefix(['/', '!']).unwrap_or(line))
                .collect(),
        };
        doc(
            self.lines.of(bytes.start),
            &lines,
            usize::from(text.starts_with("/*")),
        )
    }

    /// The source, with each docstring's backslashes as its reader gets them.
    pub fn as_documented(&self) -> String {
        let docstrings = self.structure.docstrings.iter().cloned();
        let edits = docstrings.map(|bytes| (bytes.clone(), self.undoubled(bytes)));
        lines::edited(&self.text, edits.collect())
    }

    /// A lone backslash stays: its writer forgot to double it, and meant what the source shows.
    fn undoubled(&self, docstring: Range<usize>) -> String {
        match self.slice(docstring) {
            raw if raw.starts_with(['r', 'R']) => raw.to_owned(),
            cooked => cooked.replace(r"\\", r"\"),
        }
    }

    pub(super) fn docstring_doc(&self, bytes: Range<usize>) -> Option<Doc> {
        let written = self.undoubled(bytes.clone());
        let quoted = written.trim_start_matches(char::is_alphabetic);
        let text = ["\"\"\"", "'''", "\"", "'"]
            .iter()
            .find_map(|quote| quoted.strip_prefix(quote)?.strip_suffix(quote))?;
        let text = text
            .strip_prefix("\\\n")
            .map_or(text.to_owned(), |rest| format!("\n{rest}"));
        doc(
            self.lines.of(bytes.start),
            &text.lines().collect::<Vec<_>>(),
            1,
        )
    }
}

fn is_directive(comment: &str) -> bool {
    NOT_DOCS.iter().any(|word| comment.contains(word))
}

fn is_about_the_file(comment: &str) -> bool {
    ["//!", "/*!", "#!"]
        .iter()
        .any(|marker| comment.starts_with(marker))
        || (comment.starts_with("/*") && is_directive(comment) && !comment.contains("@param"))
}

/// The lines of a block comment, given the text after its `/*`.
fn block_lines(block: &str) -> Vec<&str> {
    let block = block.split("*/").next().unwrap_or_default();
    let mut lines: Vec<_> = block.trim_start_matches(['*', '!']).lines().collect();
    let starred = |line: &&str| line.trim().is_empty() || line.trim_start().starts_with('*');
    if lines.iter().skip(1).all(starred) {
        for line in lines.iter_mut().skip(1) {
            *line = line.trim_start().strip_prefix('*').unwrap_or_default();
        }
    }
    lines
}

/// Dedents and trims. The first `opening` lines follow a marker, so say nothing of the margin.
fn doc(first_line: u32, lines: &[&str], opening: usize) -> Option<Doc> {
    let indent = |line: &str| line.len() - line.trim_start_matches([' ', '\t']).len();
    let has_text = |line: &&str| !line.trim().is_empty();
    let later = lines.iter().copied().skip(opening);
    let margin = later.filter(has_text).map(indent).min().unwrap_or_default();
    let first = lines.iter().position(has_text)?;
    let dedented: Vec<_> = (lines.iter().enumerate().skip(first))
        .map(|(number, line)| match number < opening {
            true => line.trim(),
            false => line[margin.min(indent(line))..].trim_end(),
        })
        .collect();
    Some(Doc {
        line: first_line + first as u32,
        text: dedented.join("\n").trim_end().to_owned(),
    })
}
