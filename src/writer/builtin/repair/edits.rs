//! The small edits that undo the usual slips in one function.

use std::ops::Range;

use itertools::Itertools;
use tree_sitter::{Node, Parser};

use crate::explore::{Expr, read};
use crate::source::Function;
use crate::writer::builtin::target::Target;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Edit {
    pub bytes: Range<usize>,
    pub replacement: String,
    /// 1 for another token; more for code that is moved, removed or added.
    pub size: u32,
}

impl Edit {
    pub fn apply(&self, text: &str) -> String {
        [
            &text[..self.bytes.start],
            &self.replacement,
            &text[self.bytes.end..],
        ]
        .concat()
    }
}

/// All edits of `function`, the smallest first. `texts` are those that its examples mention.
pub fn all(target: &Target, function: &Function, texts: &[String]) -> Vec<Edit> {
    let module = target.module;
    let mut parser = Parser::new();
    let ready = parser
        .set_language(&(module.syntax.grammar)(&module.path))
        .ok();
    let Some(tree) = ready.and_then(|()| parser.parse(&module.text, None)) else {
        return Vec::new();
    };
    let mut nodes = Vec::new();
    let mut pending = Vec::from_iter(
        tree.root_node()
            .descendant_for_byte_range(function.bytes.start, function.bytes.end),
    );
    while let Some(node) = pending.pop() {
        let is_parameters = node.kind().ends_with("parameters")
            && node.start_position().row < *function.body_lines.start() as usize - 1;
        if function
            .body_lines
            .contains(&(node.start_position().row as u32 + 1))
            && !node.is_extra()
        {
            nodes.push(node);
        }
        if node.kind() != "string" && !is_parameters {
            pending.extend(
                node.children(&mut node.walk())
                    .collect_vec()
                    .into_iter()
                    .rev(),
            );
        }
    }
    let mut editor = Editor {
        target,
        text: &module.text,
        variables: Vec::new(),
        texts,
        edits: Vec::new(),
    };
    let bound = nodes
        .iter()
        .filter(|it| it.kind() == "identifier" && is_bound(**it))
        .map(|it| editor.of(*it));
    editor.variables = function
        .parameters
        .iter()
        .map(|it| it.name.as_str())
        .chain(bound)
        .unique()
        .collect();
    for node in &nodes {
        editor.token(*node);
        editor.expression(*node);
        editor.statement(*node);
    }
    editor.pairs(&nodes);
    let distinct = editor
        .edits
        .into_iter()
        .sorted_by_key(|it| it.size)
        .unique_by(|it| it.apply(&module.text));
    distinct
        .filter(|it| module.text[it.bytes.clone()] != it.replacement)
        .collect()
}

/// Whether an identifier is being given a value.
fn is_bound(node: Node) -> bool {
    node.parent().is_some_and(|parent| {
        let kind = parent.kind();
        let assigns = ["assignment", "for_", "declarator"]
            .iter()
            .any(|it| kind.contains(it));
        let target = ["left", "name"]
            .iter()
            .any(|it| parent.child_by_field_name(it) == Some(node));
        (assigns && target) || kind.contains("pattern") || kind.contains("parameter")
    })
}

fn parts(node: Node) -> Vec<Node> {
    node.named_children(&mut node.walk())
        .filter(|it| !it.is_extra())
        .collect()
}

struct Editor<'a> {
    target: &'a Target<'a>,
    text: &'a str,
    variables: Vec<&'a str>,
    texts: &'a [String],
    edits: Vec<Edit>,
}

impl<'a> Editor<'a> {
    fn of(&self, node: Node) -> &'a str {
        &self.text[node.byte_range()]
    }

    fn put(&mut self, node: Node, replacement: impl Into<String>, size: u32) {
        self.edits.push(Edit {
            bytes: node.byte_range(),
            replacement: replacement.into(),
            size,
        });
    }

    /// Rewrites two nodes, the first of which comes first.
    fn put_both(&mut self, first: (Node, &str), second: (Node, &str), size: u32) {
        if let Some(between) = self.text.get(first.0.end_byte()..second.0.start_byte()) {
            let bytes = first.0.start_byte()..second.0.end_byte();
            self.edits.push(Edit {
                bytes,
                replacement: [first.1, between, second.1].concat(),
                size,
            });
        }
    }

    fn swap(&mut self, first: Node, second: Node, size: u32) {
        self.put_both((first, self.of(second)), (second, self.of(first)), size);
    }

    /// Another operator, name or constant.
    fn token(&mut self, node: Node) {
        let text = self.of(node);
        let families = self
            .target
            .dialect
            .repairs
            .families
            .iter()
            .filter(|family| family.contains(&text));
        if node.child_count() == 0 || !node.is_named() {
            families
                .flat_map(|it| it.iter())
                .for_each(|other| self.put(node, *other, 1));
        }
        let others = match self.target.read(text) {
            _ if !node.is_named() || (node.child_count() > 0 && node.kind() != "string") => {
                Vec::new()
            }
            Expr::Int(number) => [number.saturating_add(1), number - 1, 0, 1, 2, -number]
                .map(Expr::Int)
                .into(),
            Expr::Float(number) => [number + 1.0, number - 1.0, 0.0, 1.0]
                .map(Expr::Float)
                .into(),
            Expr::Text(own) => {
                let shorter = own
                    .char_indices()
                    .map(|(at, c)| [&own[..at], &own[at + c.len_utf8()..]].concat())
                    .take(12);
                let near = self
                    .texts
                    .iter()
                    .filter(|it| strsim::levenshtein(it, &own) <= 2)
                    .cloned();
                near.chain(["", " "].map(String::from))
                    .chain(shorter)
                    .map(Expr::Text)
                    .collect()
            }
            Expr::Code(_) if node.kind() == "identifier" && self.variables.contains(&text) => {
                self.variables.iter().copied().map(Expr::code).collect()
            }
            _ => Vec::new(),
        };
        let quote = if text.starts_with('\'') { '\'' } else { '"' };
        for other in others {
            self.put(
                node,
                other.doc(&self.target.dialect.spelling, quote).flat(),
                1,
            );
        }
    }

    /// Part of an expression left out, moved, or wrapped in what was forgotten.
    fn expression(&mut self, node: Node) {
        let kind = node.kind();
        let operates = ["binary", "boolean_op", "comparison", "unary", "not_op"]
            .iter()
            .any(|it| kind.starts_with(it));
        let lists = [
            "argument",
            "list",
            "tuple",
            "array",
            "expression_list",
            "pattern_list",
        ]
        .iter()
        .any(|it| kind.starts_with(it));
        let chooses = kind.starts_with("conditional") || kind.starts_with("ternary");
        let inner = parts(node);
        if operates || chooses {
            inner
                .iter()
                .for_each(|part| self.put(node, self.of(*part), 2));
        }
        if operates || chooses || lists {
            inner
                .iter()
                .take(6)
                .array_combinations()
                .for_each(|[a, b]| self.swap(*a, *b, 2));
        }
        if lists && !kind.contains("comprehension") {
            for (a, b) in inner.iter().tuple_windows() {
                let bytes = a.start_byte()..b.end_byte();
                self.edits.extend([a, b].map(|kept| Edit {
                    bytes: bytes.clone(),
                    replacement: self.text[kept.byte_range()].to_owned(),
                    size: 2,
                }));
            }
        }
        // A call or a slice that should not be there.
        let callee = node.child_by_field_name("function");
        let argument = node
            .child_by_field_name("arguments")
            .map(parts)
            .and_then(|it| it.into_iter().exactly_one().ok());
        let sliced = Some(node)
            .filter(|_| kind.starts_with("subscript"))
            .and_then(|it| it.named_child(0));
        for kept in [
            argument,
            callee.and_then(|it| it.child_by_field_name("object")),
            sliced,
        ]
        .into_iter()
        .flatten()
        {
            self.put(node, self.of(kept), 2);
        }
        let is_callee = node
            .parent()
            .is_some_and(|it| it.child_by_field_name("function") == Some(node));
        let is_variable =
            kind == "identifier" && self.variables.contains(&self.of(node)) && !is_bound(node);
        let is_value = operates
            || is_variable
            || callee.is_some()
            || ["subscript", "comprehension", "member_exp", "attribute"]
                .iter()
                .any(|it| kind.contains(it));
        if is_value && !is_callee {
            self.wrap(node, operates);
        }
    }

    fn wrap(&mut self, node: Node, operates: bool) {
        let text = self.of(node);
        let in_operation = node.parent().is_some_and(|it| {
            ["binary", "unary", "attribute", "member"]
                .iter()
                .any(|kind| it.kind().starts_with(kind))
        });
        for step in ["+ 1", "- 1"] {
            self.put(
                node,
                if in_operation {
                    format!("({text} {step})")
                } else {
                    format!("{text} {step}")
                },
                2,
            );
        }
        for wrapper in self.target.dialect.repairs.wrappers {
            let bare = !operates || wrapper.contains("({0})");
            self.put(
                node,
                wrapper.replace(
                    "{0}",
                    &if bare {
                        text.to_owned()
                    } else {
                        format!("({text})")
                    },
                ),
                2,
            );
        }
        if !operates {
            self.variables
                .clone()
                .into_iter()
                .filter(|_| node.kind() != "identifier")
                .for_each(|name| self.put(node, name, 3));
        }
    }

    fn statement(&mut self, node: Node) {
        if !node.kind().ends_with("_statement") {
            return;
        }
        let line_start = self.text[..node.start_byte()].rfind('\n').unwrap_or(0);
        let alone = node
            .parent()
            .is_some_and(|it| parts(it).len() == 1 || it.kind().ends_with("_statement"));
        if alone {
            self.put(node, self.target.dialect.repairs.nothing, 3);
        } else if self.text[line_start..node.start_byte()].trim().is_empty() {
            self.edits.push(Edit {
                bytes: line_start..node.end_byte(),
                replacement: String::new(),
                size: 3,
            });
        }
        if let Some(next) = node
            .next_named_sibling()
            .filter(|it| it.kind().ends_with("_statement"))
        {
            self.swap(node, next, 3);
        }
    }

    /// Two things that were put in each other's place, or one slip that was made twice.
    fn pairs(&mut self, nodes: &[Node]) {
        let results = nodes
            .iter()
            .filter(|it| it.kind() == "return_statement")
            .filter_map(|it| it.named_child(0));
        results
            .take(8)
            .collect_vec()
            .into_iter()
            .array_combinations()
            .for_each(|[a, b]| self.swap(a, b, 2));
        let singles = self
            .edits
            .iter()
            .filter(|it| it.size == 1)
            .map(|it| (&self.text[it.bytes.clone()], it));
        let is_operator =
            |text: &str| read::names(text).is_empty() || ["and", "or"].contains(&text);
        let repeated = singles
            .filter(|(old, _)| is_operator(old))
            .map(|(old, it)| ((old, it.replacement.clone()), it.bytes.clone()))
            .into_group_map();
        for ((_, new), places) in repeated.into_iter().sorted_by_key(|(key, _)| key.clone()) {
            if let [first, .., last] = places
                .as_slice()
                .iter()
                .sorted_by_key(|it| it.start)
                .dedup()
                .collect_vec()[..]
            {
                let gaps = places
                    .iter()
                    .sorted_by_key(|it| it.start)
                    .dedup()
                    .tuple_windows()
                    .filter_map(|(a, b)| self.text.get(a.end..b.start));
                let replacement = gaps.fold(new.clone(), |text, gap| text + gap + &new);
                self.edits.push(Edit {
                    bytes: first.start..last.end,
                    replacement,
                    size: 2,
                });
            }
        }
    }
}
