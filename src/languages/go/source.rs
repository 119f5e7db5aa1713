//! The source syntax of Go.

use std::sync::LazyLock;

use camino::Utf8Path;
use itertools::Itertools;
use regex::Regex;
use tree_sitter::Node;

use crate::pattern::pattern;
use crate::source::{
    FileIndex, HELPER, Import, Mutation, Queries, Site, Syntax, ancestors, children,
};

static QUERIES: Queries = Queries::new(
    include_str!("queries/structure.scm"),
    include_str!("queries/mutants.scm"),
    include_str!("queries/shortcuts.scm"),
);

pub static SYNTAX: Syntax = Syntax {
    grammar: |_| tree_sitter_go::LANGUAGE.into(),
    queries: |_| &QUERIES,
    line_comment: "//",
    is_public: |declared| declared.name.starts_with(char::is_uppercase),
    resolve,
    import_statement: |import| format!("import {}", import.module),
    canary: |marker| format!("func init() {{ panic({marker:?}) }}"),
    required_use: |import| {
        let name = import
            .module
            .split_whitespace()
            .next()?
            .trim_matches('"')
            .rsplit('/')
            .next()?;
        (name != "_" && name != ".").then(|| format!("{name}."))
    },
    is_method: |_| false,
    blank_lines: 1,
    legible: None,
    mutation: Mutation {
        swaps: &[],
        not: "!",
        crash: r#"if true { panic("WORDS") }"#,
        replacements,
        prepare: define_helper,
    },
};

/// The folders of the standard library that hold further packages.
#[rustfmt::skip]
const STANDARD_FOLDERS: [&str; 25] = [
    "archive", "compress", "container", "crypto", "database", "debug", "encoding", "go", "hash",
    "html", "image", "io", "log", "math", "mime", "net", "os", "path", "regexp", "runtime", "sync",
    "testing", "text", "time", "unicode",
];

/// The files of the package whose folder ends the import path.
fn resolve<'a>(import: &Import, from: &Utf8Path, index: &FileIndex<'a>) -> Vec<&'a Utf8Path> {
    let path = import.module.split('"').nth(1).unwrap_or_default();
    let root = from
        .ancestors()
        .skip(1)
        .find(|folder| index.get(folder.join("go.mod")).is_some());
    if path
        .split('/')
        .next()
        .is_some_and(|first| STANDARD_FOLDERS.contains(&first))
    {
        return Vec::new();
    }
    // What precedes the folder is the module's name.
    let endings = || path.match_indices('/').map(|(at, _)| &path[at + 1..]);
    let has_files = |folder: &&Utf8Path| index.files_in(folder).next().is_some();
    let own = endings()
        .map(|ending| root.unwrap_or(Utf8Path::new("")).join(ending))
        .find(|folder| has_files(&folder.as_path()));
    let is_hosted = path
        .split('/')
        .next()
        .is_some_and(|host| host.contains('.'));
    let other = || {
        let folder = endings().filter(|_| is_hosted).find_map(|ending| {
            let in_module = |folder: &&Utf8Path| {
                ending.contains('/') || index.get(folder.join("go.mod")).is_some()
            };
            FileIndex::nearest(from, index.folders_ending(ending).filter(in_module))
        });
        folder.map(Utf8Path::to_owned)
    };
    let is_source =
        |file: &&Utf8Path| file.extension() == Some("go") && !file.as_str().ends_with("_test.go");
    own.or_else(other).map_or_else(Vec::new, |folder| {
        index.files_in(&folder).filter(is_source).collect()
    })
}

fn replacements(site: &Site) -> Vec<String> {
    // Code that never runs still uses its variables and imports.
    let omitted = || vec![format!("if false {{ {} }}", site.text())];
    match site.capture {
        "operator.sum" if site.terms().iter().any(|term| is_string(site, *term)) => vec![],
        "operator.logical" if compares_one_value_twice(site) => vec![],
        "result" => altered(site).into_iter().collect(),
        "statement"
            if site.text().starts_with("panic(")
                && !site.is_guarded()
                && site.function.returns.is_some() =>
        {
            vec![]
        }
        "statement" => omitted(),
        "statement.return" if site.is_guarded() => omitted(),
        _ => site.usual(),
    }
}

fn is_string(site: &Site, term: Node) -> bool {
    static MAKES_STRING: LazyLock<Regex> = LazyLock::new(|| {
        let source = r#"^(:?= )?(["`]|string\(|fmt\.Sprint|strconv\.(Itoa|Format|Quote)|strings\.(Join|Repeat|Replace|To|Trim)|[\w.]+\.(String|Error)\(\))|^(, \w+)* ?(\[\])?string\b"#;
        pattern(source)
    });
    let text = site.text_of(term);
    let name = text.split('[').next().unwrap_or(text);
    let is_returned = ancestors(term)
        .nth(2)
        .is_some_and(|node| node.kind() == "return_statement");
    let field = term
        .child_by_field_name("field")
        .map(|field| format!("\t{} ", site.text_of(field)));
    MAKES_STRING.is_match(text)
        || site
            .earlier_uses(name)
            .iter()
            .any(|(_, after)| MAKES_STRING.is_match(after))
        || (is_returned && site.function.returns.as_deref() == Some("string"))
        || field.is_some_and(|field| {
            site.module
                .text
                .split(&field)
                .skip(1)
                .any(|after| after.trim_start().starts_with("string"))
        })
}

/// `go test` runs vet, which refuses `x != 1 || x != 2`.
fn compares_one_value_twice(site: &Site) -> bool {
    let compared = |mut node: Node| {
        while node.child_by_field_name("operator")?.kind() == site.text() {
            node = node.child_by_field_name("right")?;
        }
        let is_equality = matches!(node.child_by_field_name("operator")?.kind(), "==" | "!=");
        node.child_by_field_name("left")
            .filter(|_| is_equality)
            .map(|left| site.text_of(left))
    };
    matches!(site.operands().map(compared).collect_vec()[..], [Some(left), Some(right)] if left == right)
}

/// A returned value, altered as its declared type allows.
fn altered(site: &Site) -> Option<String> {
    let function = ancestors(site.node).find(|node| {
        matches!(
            node.kind(),
            "func_literal" | "function_declaration" | "method_declaration"
        )
    })?;
    let types = result_types(site, function.child_by_field_name("result")?);
    let values = children(site.node.parent()?)
        .into_iter()
        .filter(|node| node.kind() != "comment")
        .collect_vec();
    let value = site.text();
    if values.len() != types.len() {
        // One call gives all the results.
        let parameters = types
            .iter()
            .enumerate()
            .map(|(n, kind)| format!("v{n} {kind}"))
            .join(", ");
        let names = (0..types.len()).map(|n| format!("v{n}")).join(", ");
        return Some(format!(
            "func({parameters}) ({}) {{ {HELPER}(&v0); return {names} }}({value})",
            types.join(", ")
        ));
    }
    let operand = if site.node.kind() == "binary_expression" {
        format!("({value})")
    } else {
        value.to_owned()
    };
    Some(
        match types[values.iter().position(|node| *node == site.node)?] {
            _ if matches!(value, "nil" | "true" | "false")
                || site.node.kind().ends_with("t_literal") =>
            {
                return None;
            }
            "error" => format!("func(error) error {{ return nil }}({value})"),
            "bool" => format!("!{operand}"),
            "string" if site.node.kind().ends_with("string_literal") => return None,
            "string" => format!("{operand} + \"X\""),
            "int" | "int64" | "float64" | "float32" | "time.Duration" => format!("{operand} + 1"),
            kind => format!("func(v {kind}) {kind} {{ {HELPER}(&v); return v }}({value})"),
        },
    )
}

fn result_types<'a>(site: &Site<'a>, result: Node) -> Vec<&'a str> {
    if result.kind() != "parameter_list" {
        return vec![site.text_of(result)];
    }
    let declared = children(result).into_iter().filter_map(|node| {
        let names = node
            .children_by_field_name("name", &mut node.walk())
            .count();
        Some(std::iter::repeat_n(
            site.text_of(node.child_by_field_name("type")?),
            names.max(1),
        ))
    });
    declared.flatten().collect()
}

/// The helper's imports join the package clause's line, and its functions go at the end.
fn define_helper(_: &Utf8Path, text: String) -> String {
    static PACKAGE: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?m)^package \w+\s*(;|//.*)?$"));
    let functions = include_str!("queries/altered.go")
        .split_once("\n)\n")
        .map_or("", |(_, rest)| rest);
    let Some(clause) = PACKAGE.find(&text).filter(|_| text.contains(HELPER)) else {
        return text;
    };
    let name_end = clause.start()
        + clause
            .as_str()
            .split([';', '/'])
            .next()
            .unwrap_or_default()
            .trim_end()
            .len();
    let (head, rest) = text.split_at(name_end);
    format!("{head}; import (tw_reflect \"reflect\"; tw_unsafe \"unsafe\"){rest}\n{functions}")
}
