//! What the structure query captured in one file, sorted by kind.

use std::collections::{BTreeMap, HashSet};
use std::ops::Range;

use itertools::Itertools;
use tree_sitter::Node;

use super::structure::ItemKind;
use super::syntax::{Captures, children, is_comment};
use super::{Import, Module};

#[derive(Clone, Copy)]
pub struct Declaration<'a> {
    pub kind: ItemKind,
    pub node: Node<'a>,
    pub name: Node<'a>,
    pub owner: Option<Node<'a>>,
    pub body: Option<Node<'a>>,
    /// The node with the fields `parameters` and `body`, where that is not `node`.
    pub callable: Option<Node<'a>>,
    pub group: Option<Node<'a>>,
}

/// Everything that the query captured.
#[derive(Default)]
pub struct Found<'a> {
    /// By where the name starts.
    pub declarations: BTreeMap<usize, Declaration<'a>>,
    /// Nodes that are only marked, as `(capture name, node id)`.
    pub marks: HashSet<(&'static str, usize)>,
    pub calls: Vec<Range<usize>>,
    pub decisions: Vec<usize>,
    pub exports: Vec<&'a str>,
    pub inline_tests: Vec<Node<'a>>,
    pub imports: Vec<Import>,
    pub preamble_end: usize,
}

impl<'a> Found<'a> {
    pub fn add(&mut self, module: &'a Module, captures: &Captures<'_, 'a>) {
        let text = |node: Node| module.slice(node.byte_range());
        for (capture, node) in captures.iter() {
            match capture {
                "function" => self.declare(ItemKind::Function(0), node, captures),
                "class" => self.declare(ItemKind::Class, node, captures),
                "scope" => self.declare(ItemKind::Scope, node, captures),
                "value" => self.declare(ItemKind::Value, node, captures),
                "call" => {
                    let arguments = captures.get("call.arguments");
                    self.calls.push(
                        node.start_byte()
                            ..arguments.map_or(node.end_byte(), |rest| rest.start_byte()),
                    );
                }
                "decision" => self.decisions.push(node.start_byte()),
                "export" => self.exports.push(text(node)),
                "inline_test" => self.inline_tests.push(node),
                "preamble" => self.preamble_end = self.preamble_end.max(node.end_byte()),
                "import.module" => {
                    let name = captures.get("import.name");
                    self.imports.push(Import {
                        module: text(node).to_owned(),
                        name: name.map(|name| text(name).to_owned()),
                        bytes: name.unwrap_or(node).byte_range(),
                        statement: captures.get("import").map(|node| node.byte_range()),
                    });
                }
                "wrapper" | "attribute" | "docstring" | "trivial" | "receiver" | "listed"
                | "anonymous" => {
                    self.marks.insert((capture, node.id()));
                }
                _ => {}
            }
        }
    }

    fn declare(&mut self, kind: ItemKind, node: Node<'a>, captures: &Captures<'_, 'a>) {
        let Some(name) = captures.get("name") else {
            return;
        };
        let callable = captures.get("callable");
        let new = Declaration {
            kind,
            node,
            name,
            owner: captures.get("owner"),
            body: (captures.get("body")).or(callable.unwrap_or(node).child_by_field_name("body")),
            callable,
            group: None,
        };
        // A constant that holds a function is the function.
        let known = self.declarations.entry(name.start_byte()).or_insert(new);
        let is_made_by_a_call = known.kind == ItemKind::Class && new.callable.is_some();
        if known.kind == ItemKind::Value || is_made_by_a_call {
            *known = new;
        }
    }

    /// Gives each of the names that share a statement its own part of it.
    pub fn split_groups(&mut self) {
        let sharers = self
            .declarations
            .values()
            .counts_by(|found| found.node.id());
        for found in self
            .declarations
            .values_mut()
            .filter(|found| sharers[&found.node.id()] > 1)
        {
            found.group = Some(found.node);
            found.node = found.name.parent().unwrap_or(found.name);
        }
    }

    pub fn is(&self, mark: &'static str, node: &Node) -> bool {
        self.marks.contains(&(mark, node.id()))
    }

    /// The outermost wrapper of a definition, and the first of the attributes before that.
    pub fn decorated(&self, node: Node<'a>) -> (Node<'a>, Range<usize>) {
        let wrappers = super::ancestors(node).take_while(|parent| self.is("wrapper", parent));
        let outer = wrappers.last().unwrap_or(node);
        let first = std::iter::successors(outer.prev_named_sibling(), Node::prev_named_sibling)
            .take_while(|sibling| self.is("attribute", sibling))
            .last()
            .unwrap_or(outer);
        (first, first.start_byte()..outer.end_byte())
    }

    /// A body's docstring, and its statements and comments after that.
    pub fn contents(&self, body: Node<'a>) -> (Option<Node<'a>>, Vec<Node<'a>>) {
        let mut nodes = match body.kind() {
            kind if kind.ends_with("block") || kind.ends_with("body") => children(body),
            "module" | "declaration_list" => children(body),
            _ => vec![body],
        };
        if let Some(at) = nodes
            .iter()
            .position(|node| node.kind() == "statement_list")
        {
            nodes.splice(at..=at, children(nodes[at]));
        }
        let first = nodes.iter().position(|node| !is_comment(node));
        let docstring = first.filter(|&at| self.is("docstring", &nodes[at]));
        let docstring = docstring.and_then(|at| nodes.drain(..=at).next_back());
        let is_indented = nodes
            .first()
            .is_some_and(|first| first.start_byte() == body.start_byte() && *first != body);
        if docstring.is_none() && is_indented {
            // Where indentation makes the block, the comments that open it lie before it.
            let above = std::iter::successors(body.prev_sibling(), Node::prev_sibling)
                .take_while(is_comment);
            let column = body.start_position().column;
            nodes.splice(
                ..0,
                above
                    .filter(|comment| comment.start_position().column == column)
                    .last(),
            );
        }
        (docstring, nodes)
    }
}
