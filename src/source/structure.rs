//! Reads a file's functions, classes, constants and imports from its structure query.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use itertools::Itertools;
use tree_sitter::Node;

use super::found::{Declaration, Found};
use super::syntax::{children, is_comment};
use super::{Declared, Definition, Doc, Function, Import, Module, Parameter, Queries};

/// What editing a file needs to know beyond its public parts.
#[derive(Default)]
pub struct Structure {
    /// In order; a class comes before its members.
    pub items: Vec<Item>,
    pub imports: Vec<Import>,
    pub inline_tests: Vec<Range<usize>>,
    pub docstrings: HashSet<Range<usize>>,
    /// The end of what must stay above any import: a docstring, or the package's name.
    pub preamble_end: usize,
}

pub struct Item {
    pub kind: ItemKind,
    pub name: String,
    /// The index of the class or scope that holds it.
    pub parent: Option<usize>,
    /// The bare definition; that with its decorators; and that with the comment above.
    pub bare: Range<usize>,
    pub decorated: Range<usize>,
    pub documented: Range<usize>,
    pub docstring: Option<Range<usize>>,
    /// What is in its body after any docstring.
    pub code: Range<usize>,
    /// The statement that it shares with others, as in `const (a = 1; b = 2)`.
    pub group: Option<Range<usize>>,
    /// Its name with what is said of it, without the keyword of its statement.
    pub core: Range<usize>,
    /// Commas part it from its neighbours.
    pub listed: bool,
    pub public: bool,
    /// Its members are not called by its name.
    anonymous: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ItemKind {
    /// With its index in `Module::functions`.
    Function(usize),
    Class,
    /// Holds methods of a type that is defined elsewhere.
    Scope,
    /// A constant, a field, or a type with no methods inside.
    Value,
}

impl Module {
    pub(super) fn read_structure(&mut self) {
        let mut found = Found::default();
        self.each_match(Queries::structure, 0..self.text.len(), |captures| {
            found.add(self, &captures)
        });
        found.calls.sort_by_key(|call| call.start);
        found.split_groups();
        let mut reader = Reader {
            module: self,
            found: &found,
            structure: Structure::default(),
            functions: Vec::new(),
            definitions: Vec::new(),
        };
        let doc = reader.read();
        let Reader {
            structure,
            functions,
            definitions,
            ..
        } = reader;
        let in_function = |byte: &usize| {
            let at = functions.partition_point(|function| function.bytes.end <= *byte);
            functions
                .get(at)
                .is_some_and(|function| function.bytes.contains(byte))
        };
        let decisions = found.decisions.into_iter().filter(in_function);
        self.decisions = decisions.map(|byte| self.lines.of(byte)).sorted().collect();
        self.inline_tests = structure
            .inline_tests
            .iter()
            .map(|test| self.lines.span(test))
            .collect();
        (self.doc, self.functions, self.definitions) = (doc, functions, definitions);
        self.structure = structure;
    }
}

struct Reader<'a> {
    module: &'a Module,
    found: &'a Found<'a>,
    structure: Structure,
    functions: Vec<Function>,
    definitions: Vec<Definition>,
}

impl<'a> Reader<'a> {
    /// Fills in everything, and returns the module's doc.
    fn read(&mut self) -> Option<Doc> {
        self.read_inline_tests();
        let imports = self
            .found
            .imports
            .iter()
            .filter(|import| !self.is_test(import.bytes.start));
        self.structure.imports = imports.cloned().collect();
        // The items around the declaration in hand, outermost first.
        let mut open: Vec<usize> = Vec::new();
        let mut public_types = HashMap::new();
        for (&at, declaration) in &self.found.declarations {
            let items = &self.structure.items;
            open.retain(|&item| items[item].bare.contains(&at));
            let parent = open.last().copied();
            let holds_members =
                |item: usize| matches!(items[item].kind, ItemKind::Class | ItemKind::Scope);
            let stands_alone =
                declaration.kind != ItemKind::Value || !self.found.is("listed", &declaration.node);
            if parent.map_or(stands_alone, holds_members) && !self.is_test(at) {
                open.push(items.len());
                self.read_item(declaration, parent, &mut public_types);
            }
        }
        let (docstring, _) = self.found.contents(self.module.tree.root_node());
        self.structure
            .docstrings
            .extend(docstring.map(|node| node.byte_range()));
        self.structure.preamble_end =
            docstring.map_or(self.found.preamble_end, |node| node.end_byte());
        let first_item = self
            .structure
            .items
            .first()
            .map_or(usize::MAX, |item| item.documented.start);
        match docstring {
            Some(node) => self.module.docstring_doc(node.byte_range()),
            None => self.module.opening_comment(first_item),
        }
    }

    fn read_inline_tests(&mut self) {
        let is_lead_in = |node: &Node| self.found.is("attribute", node) || is_comment(node);
        let tests = self.found.inline_tests.iter().filter_map(|&mark| {
            let test = std::iter::successors(Some(mark), Node::next_named_sibling)
                .find(|node| !is_lead_in(node))?;
            Some(self.found.decorated(test).1.start.min(mark.start_byte())..test.end_byte())
        });
        for test in tests.sorted_by_key(|test| test.start) {
            if !self.is_test(test.start) {
                self.structure.inline_tests.push(test);
            }
        }
    }

    fn is_test(&self, byte: usize) -> bool {
        self.structure
            .inline_tests
            .iter()
            .any(|test| test.contains(&byte))
    }

    fn read_item(
        &mut self,
        declaration: &Declaration<'a>,
        parent: Option<usize>,
        public_types: &mut HashMap<&'a str, bool>,
    ) {
        let module = self.module;
        let (first, decorated) = self.found.decorated(declaration.node);
        let comments = module.comments_above(first);
        let (docstring, code) = declaration
            .body
            .map(|body| self.found.contents(body))
            .unwrap_or_default();
        let docstring = docstring.map(|node| node.byte_range());
        let doc = match &docstring {
            Some(bytes) => module.docstring_doc(bytes.clone()),
            None => module.comment_doc(&comments),
        };
        let name = module.slice(declaration.name.byte_range());
        let holder = parent.map(|parent| &self.structure.items[parent]);
        let owner = match declaration.owner {
            Some(owner) => Some(module.slice(owner.byte_range())),
            None => holder
                .filter(|holder| !holder.anonymous)
                .map(|holder| holder.name.as_str()),
        };
        let public = match declaration.kind {
            ItemKind::Scope => public_types.get(name).copied().unwrap_or(true),
            _ => {
                holder.is_none_or(|holder| holder.public)
                    && (module.syntax.is_public)(&Declared {
                        name,
                        owner,
                        node: declaration.node,
                        modifiers: module.slice(decorated.start..declaration.name.start_byte()),
                        exports: &self.found.exports,
                    })
            }
        };
        let mut item = Item {
            kind: declaration.kind,
            name: name.to_owned(),
            parent,
            bare: declaration.node.byte_range(),
            documented: comments.first().map_or(decorated.start, Node::start_byte)..decorated.end,
            decorated,
            docstring,
            code: span(&code).unwrap_or(declaration.node.end_byte()..declaration.node.end_byte()),
            group: declaration.group.map(|group| self.found.decorated(group).1),
            core: declaration
                .name
                .parent()
                .unwrap_or(declaration.node)
                .byte_range(),
            listed: self.found.is("listed", &declaration.node),
            anonymous: self.found.is("anonymous", &declaration.name),
            public,
        };
        match declaration.kind {
            ItemKind::Function(_) => {
                item.kind = ItemKind::Function(self.functions.len());
                let function = self.function(declaration, &item, owner, doc, code);
                self.functions.push(function);
            }
            ItemKind::Class | ItemKind::Value if parent.is_none() => {
                public_types.insert(name, public);
                self.definitions.push(Definition {
                    name: item.name.clone(),
                    doc,
                    bytes: item.decorated.clone(),
                    lines: module.lines.span(&item.decorated),
                });
            }
            _ => {}
        }
        self.structure.docstrings.extend(item.docstring.clone());
        self.structure.items.push(item);
    }

    fn function(
        &self,
        declaration: &Declaration,
        item: &Item,
        owner: Option<&str>,
        doc: Option<Doc>,
        mut statements: Vec<Node>,
    ) -> Function {
        let module = self.module;
        let callable = declaration.callable.unwrap_or(declaration.node);
        statements.retain(|node| !is_comment(node));
        let header_end = (declaration.body)
            .and_then(|body| {
                std::iter::successors(body.prev_sibling(), Node::prev_sibling)
                    .find(|node| !is_comment(node))
            })
            .map_or(item.decorated.end, |last| last.end_byte());
        let calls = &self.found.calls;
        let calls = calls[calls.partition_point(|call| call.start < item.code.start)..].iter();
        let end = item.bare.end.saturating_sub(1);
        Function {
            name: item.name.clone(),
            owner: owner.map(str::to_owned),
            qualified: owner.map_or(item.name.clone(), |owner| format!("{owner}.{}", item.name)),
            signature: module.slice(item.decorated.start..header_end).to_owned(),
            parameters: self.parameters(callable, owner.is_some()),
            returns: field(module, callable, &["return_type", "result", "type"]),
            doc,
            bytes: item.decorated.clone(),
            lines: module.lines.span(&item.decorated),
            body_lines: module.lines.span(&span(&statements).unwrap_or(end..end)),
            public: item.public,
            trivial: statements.iter().all(|node| self.found.is("trivial", node)),
            calls: (calls.take_while(|call| call.start < item.code.end))
                .map(|call| module.slice(call.clone()))
                .unique()
                .map(str::to_owned)
                .collect(),
        }
    }

    fn parameters(&self, callable: Node, is_method: bool) -> Vec<Parameter> {
        let mut nodes = match callable.child_by_field_name("parameters") {
            Some(list) => children(list),
            None => callable
                .child_by_field_name("parameter")
                .into_iter()
                .collect(),
        };
        nodes.retain(|node| {
            !is_comment(node)
                && !node.kind().ends_with("_separator")
                && !self.found.is("attribute", node)
        });
        let has_receiver = is_method
            && nodes
                .first()
                .is_some_and(|node| self.found.is("receiver", node));
        let nodes = nodes.into_iter().skip(usize::from(has_receiver));
        nodes
            .flat_map(|node| parameters_in(self.module, node))
            .collect()
    }
}

/// One node may declare several, as in `a, b int`. The grammars agree on these field names.
fn parameters_in(module: &Module, node: Node) -> Vec<Parameter> {
    let mut names: Vec<_> = node
        .children_by_field_name("name", &mut node.walk())
        .collect();
    if names.is_empty() {
        let inner = ["pattern", "left"]
            .iter()
            .find_map(|name| node.child_by_field_name(name));
        let before_type = node
            .child_by_field_name("type")
            .and_then(|_| node.named_child(0));
        names.push(inner.or(before_type).unwrap_or(node));
    }
    (names.into_iter())
        .map(|name| Parameter {
            name: module.slice(name.byte_range()).to_owned(),
            annotation: field(module, node, &["type"]),
            default: field(module, node, &["value", "right"]),
        })
        .collect()
}

/// The text of the first of these fields that `node` has, without the colon of an annotation.
fn field(module: &Module, node: Node, names: &[&str]) -> Option<String> {
    let child = names
        .iter()
        .find_map(|name| node.child_by_field_name(name))?;
    let text = module.slice(child.byte_range());
    let is_annotation = child.kind().ends_with("annotation");
    Some(
        text.strip_prefix(':')
            .filter(|_| is_annotation)
            .unwrap_or(text)
            .trim()
            .to_owned(),
    )
}

fn span(nodes: &[Node]) -> Option<Range<usize>> {
    Some(nodes.first()?.start_byte()..nodes.last()?.end_byte())
}
