//! Python's imports, grouped and ordered as isort and ruff do by default.

use itertools::Itertools;
use tree_sitter::Node;

use crate::testfile::{Import, ImportSyntax, TestFile};

const WIDTH: usize = 88;
const STANDARD_LIBRARY: &str = include_str!("standard-library.txt");
/// A file does not say whose a package is. Tests import these, or else mostly the project itself.
const THIRD_PARTY: &str = "_pytest aiohttp anyio attr attrs boto3 click django factory faker fastapi \
    flask freezegun httpx hypothesis jinja2 mock model_bakery numpy pandas parameterized pydantic \
    pytest pytest_asyncio pytest_django pytest_mock pytz requests responses rest_framework scipy six \
    sqlalchemy starlette time_machine torch trio typing_extensions werkzeug yaml";

pub const SYNTAX: ImportSyntax = ImportSyntax {
    read,
    write,
    is_used: |import, usage| import.module == "__future__" || usage.names_it(import),
    group,
    parts_groups: true,
    statement_key: |import| {
        format!(
            "{}{}",
            u8::from(import.name.is_some()),
            import.module.to_lowercase()
        )
    },
    name_key,
    width: WIDTH,
    aliases: true,
    // `__all__` may leave names out.
    wildcard_covers: false,
    block: None,
};

fn read(statement: Node, text: &str) -> Vec<Import> {
    let text_of = |node: Node| text.get(node.byte_range()).unwrap_or_default().to_owned();
    let from = match statement.kind() {
        "future_import_statement" => Some("__future__".to_owned()),
        _ => statement.child_by_field_name("module_name").map(text_of),
    };
    let entries = statement
        .children_by_field_name("name", &mut statement.walk())
        .collect_vec();
    if let (Some(module), true) = (&from, entries.is_empty()) {
        return vec![Import {
            module: module.clone(),
            name: Some("*".into()),
            ..Import::default()
        }];
    }
    let imports = entries.into_iter().map(|entry| {
        let name = text_of(entry.child_by_field_name("name").unwrap_or(entry));
        let alias = entry.child_by_field_name("alias").map(text_of);
        let binds = alias
            .clone()
            .or_else(|| name.split('.').next().map(String::from));
        match from.clone() {
            Some(module) => Import {
                module,
                name: Some(name),
                alias,
                binds,
                form: "",
                entry: Some(entry.byte_range()),
            },
            None => Import {
                module: name,
                alias,
                binds,
                ..Import::default()
            },
        }
    });
    imports.collect()
}

fn write(imports: &[Import], file: &TestFile) -> String {
    let names = imports
        .iter()
        .map(|import| import.spelled(" as "))
        .collect_vec();
    let Some(Import {
        module,
        name: Some(_),
        ..
    }) = imports.first()
    else {
        return format!("import {}", names.join(", "));
    };
    let line = format!("from {module} import {}", names.join(", "));
    if line.len() <= WIDTH || names == ["*"] {
        return line;
    }
    let lines = names
        .iter()
        .map(|name| format!("{}{name},\n", file.indent()))
        .join("");
    format!("from {module} import (\n{lines})")
}

fn group(import: &Import) -> u8 {
    let package = import.module.split('.').next().unwrap_or_default();
    let among = |list: &str| list.split_whitespace().contains(&package);
    match package {
        "__future__" => 0,
        _ if among(STANDARD_LIBRARY) => 1,
        _ if among(THIRD_PARTY) => 2,
        "" => 4,
        _ => 3,
    }
}

/// Constants, then classes, then the rest.
fn name_key(name: &str) -> String {
    let is_constant = name.len() > 1 && !name.contains(char::is_lowercase);
    let rank = if is_constant {
        0
    } else {
        2 - u8::from(name.starts_with(char::is_uppercase))
    };
    format!("{rank}{}", name.to_lowercase())
}
