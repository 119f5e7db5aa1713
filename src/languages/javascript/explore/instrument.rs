//! Adds calls of the worker's monitor to a module's source. Every line keeps its number.

use camino::Utf8Path;
use tree_sitter::Node;

use crate::source::Syntax;

const COMPARISONS: &[&str] = &["==", "===", "!=", "!==", "<", "<=", ">", ">="];
/// Methods that compare their object with their first argument, and how.
#[rustfmt::skip]
const METHODS: &[(&str, &str)] = &[
    ("startsWith", "starts"), ("endsWith", "ends"), ("test", "accepts"), ("exec", "accepts"),
    ("includes", "holds"), ("indexOf", "holds"), ("has", "holds"), ("get", "holds"),
    ("hasOwnProperty", "holds"), ("split", "holds"), ("match", "holds"), ("matchAll", "holds"),
    ("replace", "holds"), ("replaceAll", "holds"),
];

/// Without `operands`, only lines are reported, which is enough to count steps.
pub fn instrumented(syntax: &Syntax, path: &Utf8Path, text: &str, operands: bool) -> String {
    let Ok(tree) = syntax.tree(path, text) else {
        return text.to_owned();
    };
    let mut probes = Probes {
        text,
        wraps: Vec::new(),
    };
    let mut pending = vec![tree.root_node()];
    while let Some(node) = pending.pop() {
        probes.lines(node);
        if operands {
            probes.branches(node);
            probes.operands(node);
        }
        let is_type = |it: &Node| {
            it.kind().contains("type_")
                || ["ambient_declaration", "enum_declaration"].contains(&it.kind())
        };
        pending.extend(
            node.named_children(&mut node.walk())
                .filter(|it| !is_type(it)),
        );
    }
    probes.finish()
}

struct Probes<'a> {
    text: &'a str,
    /// What goes before and after each range. Of two around the same range, the earlier is outside.
    wraps: Vec<(std::ops::Range<usize>, String, &'static str)>,
}

fn line(node: Node) -> usize {
    node.start_position().row + 1
}

fn runs(node: &Node) -> bool {
    node.kind().ends_with("_statement")
        || ["lexical_declaration", "variable_declaration"].contains(&node.kind())
}

/// The line that is reported before a part of a function runs; `None` outside any function.
pub fn reported_line(part: Node) -> Option<usize> {
    let around = || crate::source::ancestors(part);
    let function = around().find(super::outline::is_function)?;
    let body = function.child_by_field_name("body")?;
    let statement = around().take_while(|it| *it != function).find(runs);
    // A parameter's default has no line of its own.
    let first = || crate::source::children(body).into_iter().find(runs);
    Some(line(statement.or_else(first).unwrap_or(body)))
}

impl<'a> Probes<'a> {
    fn of(&self, node: Node) -> &'a str {
        &self.text[node.byte_range()]
    }

    /// Passes a value through a method of the monitor, after `arguments`. Returns its number.
    fn through(
        &mut self,
        node: Node,
        method: &str,
        arguments: impl FnOnce(usize) -> String,
    ) -> usize {
        let site = self.wraps.len();
        self.wraps.push((
            node.byte_range(),
            format!(" __tw.{method}({}, (", arguments(site)),
            "))",
        ));
        site
    }

    fn lines(&mut self, node: Node) {
        let kind = node.kind();
        let children = || node.named_children(&mut node.walk()).collect::<Vec<_>>();
        if ["statement_block", "switch_case", "switch_default"].contains(&kind) {
            let recovers = node.parent().is_some_and(|it| it.kind() == "catch_clause");
            for statement in children().into_iter().filter(runs) {
                let note = if recovers { "__tw.recovers();" } else { "" };
                self.wraps.push((
                    statement.byte_range(),
                    format!("{note}__tw.line({});", line(statement)),
                    "",
                ));
            }
        } else if [
            "if_statement",
            "else_clause",
            "for_statement",
            "for_in_statement",
            "while_statement",
            "do_statement",
        ]
        .contains(&kind)
        {
            let body = node
                .child_by_field_name("body")
                .or(node.child_by_field_name("consequence"))
                .or(children().pop());
            if let Some(body) = body.filter(runs) {
                self.wraps.push((
                    body.byte_range(),
                    format!("{{__tw.line({});", line(body)),
                    "}",
                ));
            }
        } else if let Some(body) = node
            .child_by_field_name("body")
            .filter(|it| kind == "arrow_function" && it.kind() != "statement_block")
        {
            self.wraps.push((
                body.byte_range(),
                format!("(__tw.line({}), ", line(body)),
                ")",
            ));
        } else if let Some(error) = node.named_child(0).filter(|_| kind == "throw_statement") {
            let rethrown = error.kind() == "identifier"
                && crate::source::ancestors(node).any(|it| it.kind() == "catch_clause");
            if !rethrown {
                self.through(error, "throws", |_| line(node).to_string());
            }
        }
    }

    fn branches(&mut self, node: Node) {
        let field = |name| node.child_by_field_name(name);
        let condition = match node.kind() {
            "if_statement" | "while_statement" => {
                field("condition").and_then(|it| it.named_child(0))
            }
            "ternary_expression" => field("condition"),
            "binary_expression"
                if field("operator").is_some_and(|it| ["&&", "||", "??"].contains(&it.kind())) =>
            {
                field("left")
            }
            _ => None,
        };
        if let Some(condition) = condition.filter(|it| !it.is_extra()) {
            self.through(condition, "branch", |site| {
                format!("{}, {site}", line(node))
            });
        }
    }

    fn pair(&mut self, first: Node, relation: &str, second: Node) {
        // A call would cut an optional chain short.
        let unwrappable = |it: Node| {
            [
                "super",
                "import",
                "spread_element",
                "private_property_identifier",
            ]
            .contains(&it.kind())
                || it.is_extra()
        };
        if !unwrappable(first)
            && !unwrappable(second)
            && (relation == "compare" || !self.of(first).contains("?."))
        {
            let first = self.through(first, "first", |site| site.to_string());
            self.through(second, "second", |site| {
                format!("{site}, {first}, {relation:?}")
            });
        }
    }

    fn against(&mut self, node: Node, relation: &str, known: &str) {
        self.through(node, "against", |site| {
            format!("{site}, {relation:?}, {known:?}")
        });
    }

    fn operands(&mut self, node: Node) -> Option<()> {
        let field = |name| node.child_by_field_name(name);
        match node.kind() {
            "binary_expression" => {
                let (left, operator, right) =
                    (field("left")?, field("operator")?.kind(), field("right")?);
                if self.of(left).starts_with("typeof ") && right.kind() == "string" {
                    // `typeof` also takes a name that is not declared, where a call would fail.
                    let subject = left.child_by_field_name("argument")?;
                    let name = self.of(subject);
                    let is_parameter = |it: Node| {
                        it.child_by_field_name("parameters").is_some_and(|list| {
                            crate::explore::read::names(self.of(list)).contains(&name)
                        })
                    };
                    if subject.kind() != "identifier"
                        || crate::source::ancestors(node).any(is_parameter)
                    {
                        self.against(subject, "is", self.of(right).trim_matches(['"', '\'']));
                    }
                } else if operator == "instanceof" {
                    self.against(left, "is", self.of(right));
                } else if operator == "in" || COMPARISONS.contains(&operator) {
                    self.pair(left, if operator == "in" { "in" } else { "compare" }, right);
                }
            }
            "switch_statement" => {
                let first = self.through(field("value")?.named_child(0)?, "first", |site| {
                    site.to_string()
                });
                let body = field("body")?;
                for value in body
                    .named_children(&mut body.walk())
                    .filter_map(|case| case.child_by_field_name("value"))
                {
                    self.through(value, "second", |site| {
                        format!("{site}, {first}, \"compare\"")
                    });
                }
            }
            "subscript_expression" => self.pair(field("object")?, "holds", field("index")?),
            "call_expression" => {
                let (callee, argument) = (
                    field("function")?,
                    field("arguments")
                        .filter(|it| it.kind() == "arguments")?
                        .named_child(0)?,
                );
                if self.of(callee) == "Array.isArray" && argument.kind() == "identifier" {
                    self.against(argument, "is", "Array");
                }
                let method = self.of(callee.child_by_field_name("property")?);
                let (_, relation) = METHODS.iter().find(|(name, _)| *name == method)?;
                self.pair(callee.child_by_field_name("object")?, relation, argument);
            }
            "member_expression" => {
                let is_read = node.parent().is_some_and(|it| {
                    !["call_expression", "new_expression", "decorator"].contains(&it.kind())
                        && !it.kind().starts_with("jsx")
                });
                let object = field("object").filter(|it| {
                    is_read
                        && it.kind() == "identifier"
                        && self.of(*it).starts_with(char::is_lowercase)
                })?;
                let in_function = crate::source::ancestors(node)
                    .any(|it| it.child_by_field_name("parameters").is_some());
                let constructed = crate::source::ancestors(node)
                    .take(4)
                    .any(|it| it.kind() == "new_expression");
                if in_function && !constructed {
                    self.against(object, "holds", self.of(field("property")?));
                }
            }
            _ => {}
        }
        Some(())
    }

    fn finish(self) -> String {
        // At one place, inner ranges close before outer ones, and then outer ones open first.
        let mut insertions = Vec::new();
        for (order, (range, before, after)) in self
            .wraps
            .iter()
            .enumerate()
            .filter(|(_, (range, ..))| !range.is_empty())
        {
            let (size, order) = (range.len() as i64, order as i64);
            insertions.push((range.start, 1, -size, order, before.as_str()));
            insertions.push((range.end, 0, size, -order, after));
        }
        insertions.sort_unstable();
        let mut out = String::new();
        let mut copied = 0;
        for (at, .., insertion) in insertions {
            out.extend([&self.text[copied..at], insertion]);
            copied = at;
        }
        out + &self.text[copied..]
    }
}
