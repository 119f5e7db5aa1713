//! JavaScript's imports, as ES modules and by `require`.

use itertools::Itertools;
use tree_sitter::Node;

use crate::testfile::{Import, ImportSyntax, Role, TestFile};

const WIDTH: usize = 80;

pub const SYNTAX: ImportSyntax = ImportSyntax {
    read,
    write,
    // JSX compiles to calls of React.
    is_used: |import, usage| {
        usage.names_it(import)
            || (import.binds.as_deref() == Some("React") && !usage.file_names_it(import))
    },
    group: |import| match import.module.as_str() {
        module
            if module.starts_with("node:")
                || matches!(module, "assert" | "fs" | "os" | "path" | "util") =>
        {
            0
        }
        module if module.starts_with(['.', '~', '#']) || module.starts_with("@/") => 2,
        _ => 1,
    },
    parts_groups: false,
    statement_key: |import| import.module.to_lowercase(),
    name_key: str::to_lowercase,
    width: WIDTH,
    aliases: true,
    wildcard_covers: false,
    block: None,
};

fn children(node: Node) -> Vec<Node> {
    let mut cursor = node.walk();
    node.named_children(&mut cursor)
        .filter(|it| it.kind() != "comment")
        .collect()
}

/// A default import, a namespace and a whole `require` all stand for the module itself.
fn read(statement: Node, text: &str) -> Vec<Import> {
    let text_of = |node: Node| text.get(node.byte_range()).unwrap_or_default();
    let whole = text_of(statement);
    let source = statement
        .child_by_field_name("source")
        .map_or(whole, text_of);
    let module = source
        .split(['\'', '"'])
        .nth(1)
        .unwrap_or_default()
        .to_owned();
    let itself = |form, local: Node| {
        let binds = Some(text_of(local).to_owned());
        Import {
            module: module.clone(),
            binds,
            form,
            ..Import::default()
        }
    };
    let listed = |form, entry: Node, fields: [&str; 2]| {
        let [name, alias] = fields.map(|field| {
            entry
                .child_by_field_name(field)
                .map(|it| text_of(it).to_owned())
        });
        let name = name.unwrap_or_else(|| text_of(entry).to_owned());
        let form = if text_of(entry).starts_with("type ") {
            "type"
        } else {
            form
        };
        let binds = alias.clone().or(Some(name.clone()));
        Import {
            module: module.clone(),
            name: Some(name),
            alias,
            binds,
            form,
            entry: Some(entry.byte_range()),
        }
    };
    let mut imports = Vec::new();
    for part in children(statement).into_iter().flat_map(children) {
        match part.kind() {
            "identifier" if statement.kind() != "import_statement" => {
                let member = whole
                    .trim_end_matches(';')
                    .rsplit_once(").")
                    .map(|(_, name)| name.to_owned());
                imports.push(Import {
                    name: member,
                    ..itself("require", part)
                });
            }
            "identifier" if whole.contains("require(") => imports.push(itself("equals", part)),
            "identifier" => imports.push(itself("default", part)),
            "namespace_import" => {
                imports.extend(children(part).first().map(|&it| itself("namespace", it)))
            }
            "named_imports" => {
                let form = if whole.starts_with("import type") {
                    "type"
                } else {
                    "import"
                };
                imports.extend(
                    children(part)
                        .into_iter()
                        .map(|it| listed(form, it, ["name", "alias"])),
                );
            }
            "object_pattern" => {
                imports.extend(
                    children(part)
                        .into_iter()
                        .map(|it| listed("require", it, ["key", "value"])),
                );
            }
            _ => {}
        }
    }
    if imports.is_empty() {
        imports.push(Import {
            module,
            form: "import",
            ..Import::default()
        });
    }
    imports
}

fn write(imports: &[Import], file: &TestFile) -> String {
    let Some(first) = imports.first() else {
        return String::new();
    };
    let old = file.items().iter().filter(|item| item.role == Role::Import);
    let old = old.map(|item| file.slice(&item.span)).collect_vec();
    let sample = old.first().copied().unwrap_or(&file.text);
    let quote = sample
        .chars()
        .find(|it| matches!(it, '"' | '\''))
        .unwrap_or('\'');
    let end = if sample.contains(';') || sample.is_empty() {
        ";"
    } else {
        ""
    };
    let has_lists = old.iter().any(|it| it.contains('{'));
    let pad = if has_lists && !old.iter().any(|it| it.contains("{ ") || it.contains("{\n")) {
        ""
    } else {
        " "
    };
    let is_common = old.iter().all(|it| !it.starts_with("import"));
    let required = if old.is_empty() || first.form == "type" {
        first.form == "require"
    } else {
        is_common
    };
    let module = format!("{quote}{}{quote}", first.module);
    let statement = |bound: &str| match (required, first.form) {
        (true, _) => format!("const {bound} = require({module}){end}"),
        (_, "type") => format!("import type {bound} from {module}{end}"),
        (_, "namespace") => format!("import * as {bound} from {module}{end}"),
        (_, "equals") => format!("import {bound} = require({module}){end}"),
        _ => format!("import {bound} from {module}{end}"),
    };
    let Some(local) = first.alias.as_ref().or(first.binds.as_ref()) else {
        return format!("import {module}{end}");
    };
    if first.name.is_none() {
        return statement(local);
    }
    let spelled = |import: &Import| {
        let local = import.alias.clone().or(import.binds.clone());
        let alias = local.filter(|it| Some(it) != import.name.as_ref());
        Import {
            alias,
            ..import.clone()
        }
        .spelled(if required { ": " } else { " as " })
    };
    let names = imports.iter().map(spelled).collect_vec();
    let line = statement(&format!("{{{pad}{}{pad}}}", names.join(", ")));
    if line.len() <= WIDTH || names.len() == 1 {
        return line;
    }
    statement(&format!(
        "{{\n{}}}",
        names
            .iter()
            .map(|name| format!("{}{name},\n", file.indent()))
            .join("")
    ))
}
