//! Keeps a syntax error in one test from spoiling the tests after it.
//!
//! The parser's own recovery can swallow the rest of a file after an unclosed bracket. So each test
//! that does not parse alone has its body blanked out, byte for byte, before the file is parsed again.

use camino::Utf8Path;
use tree_sitter::{Parser, Tree};

use super::layout::indentation;
use super::{Span, TestSyntax};
use crate::pattern::pattern;

/// The tree, and the bodies that were blanked out.
pub fn parse(syntax: &TestSyntax, path: &Utf8Path, text: &str) -> Option<(Tree, Vec<Span>)> {
    let mut parser = Parser::new();
    parser.set_language(&(syntax.grammar)(path)).ok()?;
    let tree = parser.parse(text, None)?;
    if !tree.root_node().has_error() {
        return Some((tree, Vec::new()));
    }
    let mut parses = |code: &[u8]| {
        parser
            .parse(code, None)
            .is_some_and(|it| !it.root_node().has_error())
    };
    let mut masked = text.as_bytes().to_vec();
    let mut broken = Vec::new();
    for (start, body) in tests_by_indentation(syntax, text) {
        let stub = blanked(&masked[body.clone()], syntax.test_closing);
        let mended = [&masked[start..body.start], &stub].concat();
        if !parses(&masked[start..body.end]) && parses(&mended) {
            masked[body.clone()].copy_from_slice(&stub);
            broken.push(body);
        }
    }
    Some((parser.parse(masked, None)?, broken))
}

fn blanked(body: &[u8], closing: &str) -> Vec<u8> {
    let blank = |&byte: &u8| {
        if byte.is_ascii_whitespace() {
            byte
        } else {
            b' '
        }
    };
    let mut stub: Vec<u8> = body.iter().map(blank).collect();
    if let Some(at) = stub.len().checked_sub(closing.len()) {
        stub[at..].copy_from_slice(closing.as_bytes());
    }
    stub
}

/// The start of each line that opens a test, and the lines that belong to it.
fn tests_by_indentation(syntax: &TestSyntax, text: &str) -> Vec<(usize, Span)> {
    let opening = pattern(syntax.test_opening);
    let mut tests = Vec::new();
    let mut open: Option<(usize, usize, Span)> = None;
    let mut at = 0;
    for line in text.split_inclusive('\n') {
        let (depth, end) = (indentation(line).len(), at + line.trim_end().len());
        let closes = line.trim_start().starts_with([')', ']', '}']);
        match &mut open {
            _ if line.trim().is_empty() => {}
            Some((_, own, body)) if depth > *own || (depth == *own && closes) => body.end = end,
            _ => {
                tests.extend(open.take().map(|(start, _, body)| (start, body)));
                open = opening
                    .is_match(line.trim())
                    .then_some((at, depth, end..end));
            }
        }
        at += line.len();
    }
    tests.extend(open.map(|(start, _, body)| (start, body)));
    tests
}
