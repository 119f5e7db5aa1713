//! Reads from a module's syntax which names each part of it imports, uses and changes.

use std::sync::LazyLock;

use itertools::Itertools;
use regex::Regex;
use tree_sitter::Node;

use crate::pattern::pattern;
use crate::source::{ancestors, children};

pub struct Outline<'a> {
    pub text: &'a str,
}

pub struct Import<'a> {
    /// What it is bound to, such as `limit`, or `exports.limit` where it is only passed on.
    pub name: String,
    pub specifier: &'a str,
    /// `None` for the whole module.
    pub member: Option<String>,
}

pub fn is_function(node: &Node) -> bool {
    let has = |field| node.child_by_field_name(field).is_some();
    has("body") && (has("parameters") || node.kind() == "arrow_function")
}

/// A node and all in it that `enters` lets in, less types, which decide no result.
fn within<'t>(node: Node<'t>, enters: impl Fn(&Node) -> bool) -> Vec<Node<'t>> {
    let (mut found, mut pending) = (vec![], vec![node]);
    while let Some(node) = pending.pop() {
        found.push(node);
        if enters(&node) {
            pending.extend(
                children(node)
                    .into_iter()
                    .filter(|it| !it.kind().starts_with("type_")),
            );
        }
    }
    found
}

fn field<'t>(node: Node<'t>, name: &str) -> Option<Node<'t>> {
    node.child_by_field_name(name)
}

impl<'a> Outline<'a> {
    fn of(&self, node: Node) -> &'a str {
        &self.text[node.byte_range()]
    }

    fn unquoted(&self, node: Node) -> &'a str {
        self.of(node).trim_matches(['"', '\'', '`'])
    }

    /// A name with the members after it. What is required in place is named as its package.
    pub fn dotted(&self, node: Node) -> Option<String> {
        let name = match node.kind() {
            "identifier" | "shorthand_property_identifier" | "meta_property" => {
                self.of(node).into()
            }
            "this" => {
                let class = ancestors(node).find(|it| it.kind() == "class_declaration")?;
                self.of(field(class, "name")?).into()
            }
            "member_expression" => {
                let object = self.dotted(field(node, "object")?)?;
                format!("{object}.{}", self.of(field(node, "property")?))
            }
            _ => self.required(node)?.to_owned(),
        };
        Some(match name.as_str() {
            "module.exports" => "exports".into(),
            "globalThis.process" => "process".into(),
            _ => name,
        })
    }

    /// The specifier in `require("…")` or `await import("…")`.
    fn required(&self, node: Node) -> Option<&'a str> {
        if node.kind() == "await_expression" {
            return self.required(node.named_child(0)?);
        }
        let argument = field(node, "arguments")?.named_child(0)?;
        let loads =
            ["require", "require.resolve", "import"].contains(&self.of(field(node, "function")?));
        loads.then(|| self.unquoted(argument))
    }

    fn bound_by(&self, pattern: Node) -> Vec<String> {
        let is_default = |it: &Node| {
            let above = it.parent().filter(|above| above.kind() != "pair_pattern");
            let default = above.and_then(|above| field(above, "right").or(field(above, "value")));
            *it != pattern && default == Some(*it)
        };
        let parts = within(pattern, |it| !is_default(it)).into_iter();
        parts
            .filter(|it| {
                ["identifier", "shorthand_property_identifier_pattern"].contains(&it.kind())
            })
            .filter(|it| !is_default(it))
            .map(|it| self.of(it).to_owned())
            .collect()
    }

    pub fn imports(&self, root: Node) -> Vec<Import<'a>> {
        let nodes = within(root, |_| true).into_iter();
        nodes.filter_map(|it| self.imports_of(it)).concat()
    }

    fn imports_of(&self, node: Node) -> Option<Vec<Import<'a>>> {
        let (specifier, bound) = match node.kind() {
            "import_statement" | "export_statement" => {
                (self.unquoted(field(node, "source")?), self.specified(node))
            }
            "variable_declarator" => {
                let (name, value) = (field(node, "name")?, field(node, "value")?);
                let taken = field(value, "property").map(|it| self.of(it).to_owned());
                let from = field(value, "object").unwrap_or(value);
                let is_process = self.of(from) == "process";
                let specifier = self.required(from).or(is_process.then_some("process"))?;
                let members = children(name).into_iter().flat_map(|it| {
                    let key = field(it, "key").or(field(it, "left")).unwrap_or(it);
                    let member = taken
                        .iter()
                        .map(String::as_str)
                        .chain([self.of(key)])
                        .join(".");
                    let names = self.bound_by(it).into_iter();
                    names.map(move |name| (name, Some(member.clone())))
                });
                let bound = match name.kind() {
                    "identifier" => vec![(self.of(name).to_owned(), taken.clone())],
                    _ => members.collect(),
                };
                (specifier, bound)
            }
            _ => return None,
        };
        let import = |(name, member)| Import {
            name,
            specifier,
            member,
        };
        Some(bound.into_iter().map(import).collect())
    }

    /// The names that an `import` or `export … from` binds, and the member that each stands for.
    fn specified(&self, statement: Node) -> Vec<(String, Option<String>)> {
        let prefix = if statement.kind() == "export_statement" {
            "exports."
        } else {
            ""
        };
        let named = |node: Node| {
            let (name, member) = match (node.kind(), node.parent()?.kind()) {
                ("import_specifier" | "export_specifier", _) => {
                    let member = field(node, "name")?;
                    (
                        field(node, "alias").unwrap_or(member),
                        Some(self.of(member)),
                    )
                }
                ("identifier", "import_clause") => (node, Some("default")),
                ("identifier", "namespace_import" | "namespace_export") => (node, None),
                _ => return None,
            };
            Some((
                format!("{prefix}{}", self.of(name)),
                member.map(str::to_owned),
            ))
        };
        let mut names = within(statement, |_| true)
            .into_iter()
            .filter_map(named)
            .collect_vec();
        if names.is_empty() && !prefix.is_empty() {
            names.push(("exports".into(), None));
        }
        names
    }

    /// The imports whose failure a `try` gets over.
    pub fn optional_imports<'t>(&self, node: Node<'t>) -> Vec<(&'a str, Node<'t>)> {
        let is_caught = |import: &Node| {
            ancestors(*import)
                .take_while(|it| !is_function(it))
                .any(|block| {
                    let handler = block
                        .next_named_sibling()
                        .filter(|it| it.kind() == "catch_clause");
                    let last = handler.and_then(|it| Some(children(field(it, "body")?).pop()));
                    last.is_some_and(|last| last.is_none_or(|it| it.kind() != "throw_statement"))
                })
        };
        let imports =
            (within(node, |_| true).into_iter()).filter_map(|it| Some((self.required(it)?, it)));
        imports
            .filter(|(specifier, at)| !specifier.starts_with("node:") && is_caught(at))
            .collect()
    }

    /// Each name of the module's own scope that `node` uses, with the members after it.
    pub fn reads<'t>(&self, node: Node<'t>) -> Vec<(String, Node<'t>)> {
        let (mut found, mut pending) = (vec![], vec![(node, std::rc::Rc::new(vec![]))]);
        while let Some((node, mut locals)) = pending.pop() {
            if self.only_logs(node) {
                continue;
            }
            if let Some(name) = self.dotted(node) {
                let first = name.split('.').next().unwrap_or_default();
                let is_local = locals.iter().any(|local| local == first);
                found.extend((!is_local).then_some((name, node)));
                continue;
            }
            if is_function(&node) {
                locals = [locals.to_vec(), self.locals_of(node)].concat().into();
            }
            let is_label =
                |it: &Node| field(node, "name") == Some(*it) && node.kind() != "export_specifier";
            let parts = children(node)
                .into_iter()
                .filter(|it| !it.kind().starts_with("type_") && !is_label(it));
            pending.extend(parts.map(|it| (it, locals.clone())));
        }
        found
    }

    /// Such a statement decides no result, whatever turns it on.
    fn only_logs(&self, node: Node) -> bool {
        static LOGS: LazyLock<Regex> = LazyLock::new(|| {
            pattern(
                r"(?i)(^|[._])(debug(log)?|log|trace|(console|log|logger)\.(debug|info|warn|error))$",
            )
        });
        let all = |parts: &[Node]| !parts.is_empty() && parts.iter().all(|it| self.only_logs(*it));
        match node.kind() {
            "expression_statement" => (node.named_child(0))
                .and_then(|call| field(call, "function"))
                .is_some_and(|callee| LOGS.is_match(self.of(callee))),
            "if_statement" => all(&children(node).split_off(1)),
            "statement_block" | "else_clause" => all(&children(node)),
            _ => false,
        }
    }

    fn locals_of(&self, function: Node) -> Vec<String> {
        let inside = within(function, |it| *it == function || !is_function(it)).into_iter();
        let variables = inside
            .filter(|it| it.kind() == "variable_declarator" && self.imports_of(*it).is_none());
        let parameters = field(function, "parameters").or(field(function, "parameter"));
        (variables
            .filter_map(|it| field(it, "name"))
            .chain(parameters))
        .flat_map(|pattern| self.bound_by(pattern))
        .collect()
    }

    /// The parts of a statement, each with the names that it gives a value to or changes.
    pub fn assignments<'t>(&self, node: Node<'t>) -> Vec<(Vec<String>, Node<'t>)> {
        let exported = |(names, value): (Vec<String>, Node<'t>)| {
            let outside = names.iter().map(|name| format!("exports.{name}")).collect();
            ([names, outside].concat(), value)
        };
        match (node.kind(), field(node, "name")) {
            ("import_statement", _) => vec![],
            ("export_statement", _) if field(node, "source").is_some() => vec![],
            ("export_statement", _) => {
                let is_default = self.of(node).starts_with("export default");
                let mut parts = children(node)
                    .into_iter()
                    .flat_map(|it| self.assignments(it))
                    .map(exported)
                    .collect_vec();
                let default = is_default.then(|| "exports.default".to_owned());
                parts
                    .iter_mut()
                    .for_each(|(names, _)| names.extend(default.clone()));
                parts
            }
            (
                "export_clause"
                | "lexical_declaration"
                | "variable_declaration"
                | "expression_statement",
                _,
            ) => children(node)
                .into_iter()
                .flat_map(|it| self.assignments(it))
                .collect(),
            ("export_specifier", Some(name)) => {
                vec![(
                    vec![self.of(field(node, "alias").unwrap_or(name)).into()],
                    name,
                )]
            }
            ("variable_declarator", _)
                if self.imports_of(node).is_some() && self.optional_imports(node).is_empty() =>
            {
                vec![]
            }
            ("variable_declarator", Some(name)) if name.kind() != "identifier" => {
                vec![(self.bound_by(name), node)]
            }
            ("variable_declarator", Some(name)) => {
                self.by_member(self.bound_by(name), field(node, "value").unwrap_or(node))
            }
            ("assignment_expression", _) => {
                let names = field(node, "left").and_then(|it| self.changed(it));
                let value = field(node, "right").unwrap_or(node);
                let inner = (value.kind() == node.kind()).then(|| self.assignments(value));
                [
                    self.by_member(names.into_iter().collect(), value),
                    inner.unwrap_or_default(),
                ]
                .concat()
            }
            ("class_declaration", Some(name)) => self.by_static_field(self.of(name), node),
            (_, Some(name)) => vec![(vec![self.of(name).into()], node)],
            _ => vec![(self.changes(node), node)],
        }
    }

    /// An object's members one by one, so that one of them does not stand for all.
    fn by_member<'t>(&self, names: Vec<String>, value: Node<'t>) -> Vec<(Vec<String>, Node<'t>)> {
        if value.kind() != "object" {
            return vec![(names, value)];
        }
        let member = |it: Node<'t>| {
            let shorthand = (it.kind() == "shorthand_property_identifier").then_some(it);
            let key = field(it, "key").or(field(it, "name")).or(shorthand);
            let key = key.filter(|key| key.kind() != "computed_property_name");
            let full = |name: &String| {
                key.map_or(name.clone(), |key| format!("{name}.{}", self.unquoted(key)))
            };
            (names.iter().map(full).collect(), it)
        };
        children(value).into_iter().map(member).collect()
    }

    /// A static field stands for itself alone; any other is part of each instance.
    fn by_static_field<'t>(&self, name: &str, class: Node<'t>) -> Vec<(Vec<String>, Node<'t>)> {
        let member = |it: Node<'t>| {
            let is_static =
                !is_function(&it) && it.children(&mut it.walk()).any(|it| it.kind() == "static");
            let key = field(it, "name").or(field(it, "property"));
            let key = key.filter(|_| is_static).map(|key| self.of(key));
            (vec![[name].into_iter().chain(key).join(".")], it)
        };
        let members = field(class, "body").into_iter().flat_map(children);
        members.map(member).collect()
    }

    fn changed(&self, target: Node) -> Option<String> {
        self.dotted(target)
            .or_else(|| self.changed(field(target, "object")?))
    }

    /// What a statement assigns to, or calls a method of for the effect.
    fn changes(&self, node: Node) -> Vec<String> {
        let changed = |it: Node| match it.kind() {
            "assignment_expression" | "augmented_assignment_expression" => {
                self.changed(field(it, "left")?)
            }
            "call_expression" if it.parent()?.kind() == "expression_statement" => {
                let callee = field(it, "function")?;
                self.changed(match self.of(callee).starts_with("Object.") {
                    true => field(it, "arguments")?.named_child(0)?,
                    false => field(callee, "object")?,
                })
            }
            _ => None,
        };
        let is_scope = |it: &Node| is_function(it) && *it != node;
        let names = within(node, |it| !is_scope(it))
            .into_iter()
            .filter_map(changed);
        names.filter(|name| name != "console").collect()
    }

    /// What the module's own functions that `node` calls change, as `init()` would.
    pub fn changed_by_calls(&self, node: Node) -> Vec<String> {
        let calls = within(node, |it| !is_function(it)).into_iter();
        let called = calls
            .filter_map(|it| Some(self.of(field(it, "function")?)))
            .collect_vec();
        let statements = ancestors(node).last().into_iter().flat_map(children);
        let declared = statements.flat_map(|it| self.assignments(it));
        let functions = declared.filter(|(names, value)| {
            is_function(value) && names.iter().any(|it| called.contains(&it.as_str()))
        });
        let changes = |(_, function)| {
            let locals = self.locals_of(function);
            let changes = self.changes(function).into_iter();
            changes.filter(move |name| !locals.iter().any(|it| name.split('.').next() == Some(it)))
        };
        functions.flat_map(changes).collect()
    }

    /// Whether anything runs in it, as it must for a touch on its line to be its own.
    pub fn has_call(&self, node: Node) -> bool {
        let mut parts = within(node, |it| !is_function(it)).into_iter();
        parts.any(|it| ["call_expression", "new_expression"].contains(&it.kind()))
    }
}
