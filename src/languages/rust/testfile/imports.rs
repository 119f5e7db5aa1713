//! Rust's `use` declarations.

use itertools::Itertools;
use tree_sitter::Node;

use crate::testfile::{Import, ImportSyntax, TestFile, Usage};

const WIDTH: usize = 100;

/// Traits that code uses without naming them, each with the words that show it.
const TRAITS: &[(&str, &[&str])] = &[
    ("BufRead", &["lines", "read_line", "read_until", "fill_buf"]),
    ("Error", &["source"]),
    ("FromStr", &["from_str"]),
    ("Hash", &["hash"]),
    ("Hasher", &["finish"]),
    (
        "Read",
        &[
            "read",
            "read_exact",
            "read_to_end",
            "read_to_string",
            "take",
            "bytes",
        ],
    ),
    ("Seek", &["seek", "rewind"]),
    (
        "Write",
        &[
            "write",
            "writeln",
            "write_all",
            "write_str",
            "write_fmt",
            "flush",
        ],
    ),
];

pub const SYNTAX: ImportSyntax = ImportSyntax {
    read,
    write,
    is_used,
    group: |import| match import.module.split("::").next() {
        Some("self" | "super" | "crate") => 0,
        _ => 1,
    },
    parts_groups: false,
    statement_key: |import| {
        let path = format!(
            "{}::{}",
            import.module,
            name_key(import.name.as_deref().unwrap_or_default())
        );
        format!("{}{path}", u8::from(!path.starts_with("super")))
    },
    name_key,
    width: WIDTH,
    aliases: true,
    wildcard_covers: true,
    block: None,
};

fn name_key(name: &str) -> String {
    if name == "self" {
        String::new()
    } else {
        name.to_owned()
    }
}

fn is_used(import: &Import, usage: &Usage) -> bool {
    let name = import.binds.as_deref().unwrap_or_default();
    let shows = |word: &&str| usage.members.contains(word) || usage.names.contains(word);
    usage.names_it(import)
        || match TRAITS.iter().find(|(known, _)| *known == name) {
            Some((_, words)) => words.iter().any(shows),
            // A type that nothing names was imported as a trait.
            None => {
                name.starts_with(char::is_uppercase)
                    && !import.module.starts_with("std")
                    && !usage.file_names_it(import)
                    && !usage.members.is_empty()
            }
        }
}

fn read(statement: Node, text: &str) -> Vec<Import> {
    let text_of = |node: Node| text.get(node.byte_range()).unwrap_or_default();
    let joined = |prefix: &str, node: Option<Node>| {
        [prefix, node.map_or("", text_of)]
            .iter()
            .filter(|it| !it.is_empty())
            .join("::")
    };
    let mut imports = Vec::new();
    let mut pending = Vec::from_iter(
        statement
            .child_by_field_name("argument")
            .map(|it| (String::new(), it, false)),
    );
    while let Some((prefix, node, listed)) = pending.pop() {
        match node.kind() {
            "line_comment" | "block_comment" => {}
            "scoped_use_list" => {
                let prefix = joined(&prefix, node.child_by_field_name("path"));
                pending.extend(
                    node.child_by_field_name("list")
                        .map(|list| (prefix, list, false)),
                );
            }
            "use_list" => {
                let entries = node.named_children(&mut node.walk()).collect_vec();
                pending.extend(
                    entries
                        .into_iter()
                        .rev()
                        .map(|it| (prefix.clone(), it, true)),
                );
            }
            kind => {
                let named = if kind == "use_as_clause" {
                    node.child_by_field_name("path")
                } else {
                    Some(node)
                };
                let path = joined(&prefix, named);
                let (module, name) = path.rsplit_once("::").unwrap_or(("", &path));
                let alias = node.child_by_field_name("alias").map(text_of);
                let own = if name == "self" {
                    module.rsplit("::").next()
                } else {
                    Some(name)
                };
                // A lone name can grow into a list; one at the end of a path inside a list cannot.
                let entry = (name != "*" && !module.is_empty() && (!listed || module == prefix))
                    .then(|| {
                        let tail = name.len() + alias.map_or(0, |it| " as ".len() + it.len());
                        node.end_byte().saturating_sub(tail)..node.end_byte()
                    });
                imports.push(Import {
                    module: module.to_owned(),
                    name: Some(name.to_owned()),
                    alias: alias.map(String::from),
                    binds: alias
                        .or(own)
                        .filter(|it| !matches!(*it, "*" | "_"))
                        .map(String::from),
                    form: "",
                    entry,
                });
            }
        }
    }
    imports
}

fn write(imports: &[Import], file: &TestFile) -> String {
    let names = imports
        .iter()
        .map(|import| import.spelled(" as "))
        .collect_vec();
    let module = imports.first().map_or("", |import| &import.module);
    match &names[..] {
        [name] if module.is_empty() => format!("use {name};"),
        [name] if name == "self" => format!("use {module};"),
        [name] if !name.starts_with("self ") => format!("use {module}::{name};"),
        _ if module.len() + names.join(", ").len() + "    use ::{};".len() <= WIDTH => {
            format!("use {module}::{{{}}};", names.join(", "))
        }
        _ => {
            let indent = file.indent();
            let options = textwrap::Options::new(WIDTH - 4)
                .initial_indent(indent)
                .subsequent_indent(indent);
            format!(
                "use {module}::{{\n{}\n}};",
                textwrap::fill(&(names.join(", ") + ","), options.break_words(false))
            )
        }
    }
}
