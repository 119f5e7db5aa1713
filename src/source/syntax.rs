//! The record that describes a language's source, and the running of its queries.

use std::ops::Range;
use std::sync::OnceLock;

use camino::Utf8Path;
use tree_sitter::{Language, Node, Query, QueryCapture, QueryCursor, StreamingIterator};

use super::{FileIndex, Function, Import, Module, Mutation};

/// One language's source syntax, as data.
pub struct Syntax {
    /// The grammar for a file, by its name.
    pub grammar: fn(&Utf8Path) -> Language,
    /// The queries for that grammar.
    pub queries: fn(&Utf8Path) -> &'static Queries,
    pub line_comment: &'static str,
    /// Whether callers outside the module are meant to use a function or a class.
    pub is_public: fn(&Declared) -> bool,
    /// The files that an import in the given file means.
    pub resolve: for<'a> fn(&Import, &Utf8Path, &FileIndex<'a>) -> Vec<&'a Utf8Path>,
    /// A statement that imports just this.
    pub import_statement: fn(&Import) -> String,
    /// Top-level code that fails on loading or building, and that prints the given marker.
    pub canary: fn(&str) -> String,
    /// Where an unused import does not compile: the text that each use of this one holds.
    pub required_use: fn(&Import) -> Option<String>,
    /// Whether a function that came without a class belongs in one.
    pub is_method: fn(&Function) -> bool,
    /// The blank lines between top-level definitions.
    pub blank_lines: usize,
    /// A text of the same length and shape, less what the grammar wrongly rejects.
    pub legible: Option<fn(&str) -> String>,
    pub mutation: Mutation,
}

impl Syntax {
    /// Whether tests may lie inside a source file such as `path`.
    pub fn has_inline_tests(&self, path: &Utf8Path) -> bool {
        (self.queries)(path).structure.0.contains("@inline_test")
    }
}

/// A function or class whose visibility is in question.
pub struct Declared<'a> {
    pub name: &'a str,
    pub owner: Option<&'a str>,
    pub node: Node<'a>,
    /// The text from its first modifier up to its name.
    pub modifiers: &'a str,
    /// The text of each `@export` in the file.
    pub exports: &'a [&'a str],
}

/// The queries of one grammar, each compiled when first needed. `docs/ranking.md` lists the
/// capture names.
pub struct Queries {
    structure: (&'static str, OnceLock<Query>),
    mutants: (&'static str, OnceLock<Query>),
    shortcuts: (&'static str, OnceLock<Query>),
}

impl Queries {
    pub const fn new(
        structure: &'static str,
        mutants: &'static str,
        shortcuts: &'static str,
    ) -> Self {
        Self {
            structure: (structure, OnceLock::new()),
            mutants: (mutants, OnceLock::new()),
            shortcuts: (shortcuts, OnceLock::new()),
        }
    }

    pub(super) fn structure(&self, grammar: &Language) -> &Query {
        compiled(&self.structure, grammar)
    }

    pub(super) fn mutants(&self, grammar: &Language) -> &Query {
        compiled(&self.mutants, grammar)
    }

    pub(super) fn shortcuts(&self, grammar: &Language) -> &Query {
        compiled(&self.shortcuts, grammar)
    }
}

fn compiled<'a>((text, query): &'a (&str, OnceLock<Query>), grammar: &Language) -> &'a Query {
    query.get_or_init(|| Query::new(grammar, text).expect("the compiled-in queries are valid"))
}

/// The nodes of one match, by capture name.
pub(super) struct Captures<'a, 'tree> {
    names: &'static [&'static str],
    captures: &'a [QueryCapture<'tree>],
}

impl<'tree> Captures<'_, 'tree> {
    pub fn iter(&self) -> impl Iterator<Item = (&'static str, Node<'tree>)> {
        let captures = self.captures.iter();
        captures.map(|capture| (self.names[capture.index as usize], capture.node))
    }

    pub fn get(&self, name: &str) -> Option<Node<'tree>> {
        self.iter()
            .find(|(found, _)| *found == name)
            .map(|(_, node)| node)
    }
}

impl Module {
    pub(super) fn each_match<'tree>(
        &'tree self,
        query: fn(&'static Queries, &Language) -> &'static Query,
        bytes: Range<usize>,
        mut visit: impl FnMut(Captures<'_, 'tree>),
    ) {
        let grammar = (self.syntax.grammar)(&self.path);
        let query = query((self.syntax.queries)(&self.path), &grammar);
        let mut cursor = QueryCursor::new();
        cursor.set_byte_range(bytes);
        let mut matches = cursor.matches(query, self.tree.root_node(), self.text.as_bytes());
        while let Some(found) = matches.next() {
            visit(Captures {
                names: query.capture_names(),
                captures: found.captures(),
            });
        }
    }
}

/// A node's parent, its parent's parent, and so on.
pub fn ancestors(node: Node) -> impl Iterator<Item = Node> {
    std::iter::successors(node.parent(), Node::parent)
}

pub(super) fn is_comment(node: &Node) -> bool {
    node.kind().ends_with("comment")
}

/// A node's named children.
pub fn children(node: Node) -> Vec<Node> {
    node.named_children(&mut node.walk()).collect()
}
