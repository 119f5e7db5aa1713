//! Text to a syntax tree, within limits on size, time and nesting.

use std::ops::ControlFlow;
use std::time::{Duration, Instant};

use camino::Utf8Path;
use tree_sitter::{Node, ParseOptions, ParseState, Parser, Tree};

use super::Syntax;
use crate::error::{Context, Error, Result};

/// The largest source file that is parsed.
pub const MAX_BYTES: usize = 2_000_000;
/// Queries take quadratic time in the depth of a tree.
const MAX_DEPTH: usize = 1_000;
/// Recovery from errors can take minutes on text that is not code.
const MAX_TIME: Duration = Duration::from_secs(20);

impl Syntax {
    pub fn tree(&self, path: &Utf8Path, text: &str) -> Result<Tree> {
        let tree = as_written(self, path, text)?;
        let Some(legible) = self.legible.filter(|_| tree.root_node().has_error()) else {
            return Ok(tree);
        };
        let second = as_written(self, path, &legible(text))?;
        Ok(if second.root_node().has_error() {
            tree
        } else {
            second
        })
    }
}

fn as_written(syntax: &Syntax, path: &Utf8Path, text: &str) -> Result<Tree> {
    let refuse = |cause: String| {
        Error::unmeasurable(format!("{path} {cause}"))
            .hint("split the file, or list it under `exclude` in tw-loop.yaml")
    };
    if text.len() > MAX_BYTES {
        return Err(refuse(format!("is over {} MB", MAX_BYTES / 1_000_000)));
    }
    let mut parser = Parser::new();
    parser
        .set_language(&(syntax.grammar)(path))
        .cannot(format_args!("load the grammar for {path}"))?;
    let start = Instant::now();
    let mut in_time = |_: &ParseState| match start.elapsed() < MAX_TIME {
        true => ControlFlow::Continue(()),
        false => ControlFlow::Break(()),
    };
    let tree = parser
        .parse_with_options(
            &mut |offset, _| text.as_bytes().get(offset..).unwrap_or_default(),
            None,
            Some(ParseOptions::new().progress_callback(&mut in_time)),
        )
        .ok_or_else(|| refuse(format!("takes over {} s to parse", MAX_TIME.as_secs())))?;
    if is_too_deep(&tree) {
        return Err(refuse(format!("nests over {MAX_DEPTH} levels deep")));
    }
    Ok(tree)
}

fn is_too_deep(tree: &Tree) -> bool {
    let (mut cursor, mut depth) = (tree.walk(), 0);
    while depth <= MAX_DEPTH {
        // A subtree is no deeper than it has nodes, so nearly all need no visit.
        if depth + cursor.node().descendant_count() > MAX_DEPTH && cursor.goto_first_child() {
            depth += 1;
            continue;
        }
        while !cursor.goto_next_sibling() {
            if !cursor.goto_parent() {
                return false;
            }
            depth -= 1;
        }
    }
    true
}

/// The line of the first thing that the grammar could not read.
pub fn first_error(tree: &Tree) -> Option<u32> {
    let faulty = std::iter::successors(Some(tree.root_node()), |node| {
        let mut cursor = node.walk();
        let mut children = node.children(&mut cursor);
        children.find(Node::has_error)
    });
    let innermost = faulty.last().filter(Node::has_error)?;
    u32::try_from(innermost.start_position().row + 1).ok()
}
