//! The statements and branches of a source file, by Istanbul's rules.

use camino::Utf8Path;
use tree_sitter::{Node, Parser};

use super::super::super::LANGUAGE;
use super::super::script::listed;
use crate::coverage::{Branch, FileCoverage};
use crate::workspace::Worktree;

const MAX_BYTES: u64 = 2 << 20;

const STATEMENTS: &str = "return_statement throw_statement if_statement for_statement \
    for_in_statement while_statement do_statement switch_statement try_statement \
    break_statement continue_statement";

/// A line and a column in UTF-16 units, both from 0, as source maps count.
pub type Position = (u32, u32);

#[derive(Clone, Copy)]
pub struct Span {
    pub start: Position,
    pub end: Position,
}

/// A way out of a decision is taken if `into` ran more often than `instead`.
struct Way {
    branch: Branch,
    into: Span,
    instead: Option<Span>,
}

#[derive(Default)]
pub struct Points {
    /// Each statement's line, from 1, and the code that runs when it does.
    statements: Vec<(u32, Span)>,
    ways: Vec<Way>,
    /// The offset at which each line starts, then the file's length.
    line_offsets: Vec<u64>,
    has_byte_order_mark: bool,
}

impl Points {
    /// Reads the file as it is on disk, since V8 counts its carriage returns too.
    pub fn of(tree: &Worktree, path: &Utf8Path) -> Option<Self> {
        let file = tree.root().join(path);
        file.metadata().ok().filter(|it| it.len() <= MAX_BYTES)?;
        Self::parse(path, &String::from_utf8_lossy(&std::fs::read(file).ok()?))
    }

    fn parse(path: &Utf8Path, raw: &str) -> Option<Self> {
        let text = raw.trim_start_matches('\u{feff}');
        let units: Vec<u16> = text.encode_utf16().collect();
        let mut parser = Parser::new();
        parser.set_language(&(LANGUAGE.source.grammar)(path)).ok()?;
        let syntax = parser.parse_utf16_le(&units, None)?;
        let line_ends = units
            .iter()
            .zip(1..)
            .filter(|(unit, _)| **unit == u16::from(b'\n'));
        let mut points = Self {
            line_offsets: [0]
                .into_iter()
                .chain(line_ends.map(|(_, next)| next))
                .collect(),
            has_byte_order_mark: text.len() < raw.len(),
            ..Self::default()
        };
        points.line_offsets.push(units.len() as u64);
        let mut pending = vec![syntax.root_node()];
        while let Some(node) = pending.pop() {
            if node.kind() != "ambient_declaration" {
                points.visit(node);
                pending.extend(node.named_children(&mut node.walk()));
            }
        }
        Some(points)
    }

    fn visit(&mut self, node: Node) {
        let field = |name| node.child_by_field_name(name);
        let inner = node.named_child(0).map_or("", |child| child.kind());
        match node.kind() {
            // A lone string is a directive, such as "use strict", and a namespace is no statement.
            "expression_statement" if !listed("string internal_module", inner) => {
                self.statement(node)
            }
            kind if listed(STATEMENTS, kind) => self.statement(node),
            "variable_declarator" | "field_definition" | "public_field_definition" => {
                self.statements
                    .extend(field("value").map(|value| (line(value), span(value))));
            }
            "arrow_function" => {
                let expression = field("body").filter(|body| body.kind() != "statement_block");
                expression.into_iter().for_each(|body| self.statement(body));
            }
            _ => {}
        }
        match (node.kind(), field("consequence"), field("alternative")) {
            ("if_statement", Some(then), None) => {
                self.way(node, 0, entry(then), None);
                self.way(node, 1, node, Some(entry(then)));
            }
            ("if_statement" | "ternary_expression", Some(then), Some(otherwise)) => {
                self.way(node, 0, entry(then), None);
                self.way(node, 1, entry(otherwise), None);
            }
            ("switch_case" | "switch_default", ..) => {
                self.way(node, 0, field("body").map_or(node, entry), None);
            }
            _ if is_logical(node) => {
                let operands = [field("left"), field("right")].into_iter().flatten();
                for operand in operands.filter(|operand| !is_logical(*operand)) {
                    self.way(operand, 2, operand, None);
                }
            }
            _ => {}
        }
    }

    fn statement(&mut self, node: Node) {
        self.statements.push((line(node), span(node)));
    }

    fn way(&mut self, decision: Node, number: u32, into: Node, instead: Option<Node>) {
        let Span { start, end } = span(decision);
        self.ways.push(Way {
            branch: Branch {
                line: line(decision),
                // Nested decisions can start together, but then they end apart.
                id: format!("{}-{}.{number}", start.1, end.1).into(),
            },
            into: span(into),
            instead: instead.map(span),
        });
    }

    /// Where `span` starts in the script as V8 got it, which may have kept a byte-order mark.
    pub fn offset(&self, span: &Span, script_length: u64) -> u64 {
        let (line, column) = span.start;
        let has_mark = self.has_byte_order_mark && self.line_offsets.last() < Some(&script_length);
        let line_offset = self.line_offsets.get(line as usize).copied().unwrap_or(0);
        line_offset + u64::from(column) + u64::from(has_mark)
    }

    /// `runs` says how often the start of a span ran.
    pub fn coverage(&self, runs: impl Fn(&Span) -> u64) -> FileCoverage {
        let mut file = FileCoverage::default();
        for (line, span) in &self.statements {
            *file.lines.entry(*line).or_default() |= runs(span) > 0;
        }
        let branches = file.branches.get_or_insert_default();
        for way in &self.ways {
            let taken = runs(&way.into) > way.instead.as_ref().map_or(0, &runs);
            *branches.entry(way.branch.clone()).or_default() |= taken;
        }
        file
    }
}

/// The first code that runs on the way into a block. Compilers keep its place, but not a brace's.
fn entry(mut node: Node) -> Node {
    while listed("else_clause statement_block", node.kind()) {
        match first_code(node) {
            Some(first) => node = first,
            None => break,
        }
    }
    node
}

fn first_code(node: Node) -> Option<Node> {
    let mut cursor = node.walk();
    node.named_children(&mut cursor)
        .find(|child| !child.is_extra())
}

fn is_logical(mut node: Node) -> bool {
    while let Some(inner) = first_code(node).filter(|_| node.kind() == "parenthesized_expression") {
        node = inner;
    }
    let operator = node.child_by_field_name("operator");
    node.kind() == "binary_expression" && operator.is_some_and(|it| listed("&& || ??", it.kind()))
}

fn line(node: Node) -> u32 {
    span(node).start.0 + 1
}

fn span(node: Node) -> Span {
    // tree-sitter counts columns in bytes, which here are two to a unit.
    let position = |point: tree_sitter::Point| (point.row as u32, (point.column / 2) as u32);
    Span {
        start: position(node.start_position()),
        end: position(node.end_position()),
    }
}
