//! The source syntax of Rust.

use camino::{Utf8Path, Utf8PathBuf};
use itertools::Itertools;
use tree_sitter::Node;

use super::alteration::alteration;
use crate::source::{
    Declared, FileIndex, Import, Mutation, Queries, Site, Syntax, ancestors, children,
};

static QUERIES: Queries = Queries::new(
    include_str!("queries/structure.scm"),
    include_str!("queries/mutants.scm"),
    include_str!("queries/shortcuts.scm"),
);

pub static SYNTAX: Syntax = Syntax {
    grammar: |_| tree_sitter_rust::LANGUAGE.into(),
    queries: |_| &QUERIES,
    line_comment: "//",
    is_public,
    resolve: |import, from, index| resolve(import, from, index).into_iter().collect(),
    import_statement: |import| match &import.name {
        Some(name) => format!("use {}::{name};", import.module),
        None => format!("use {};", import.module),
    },
    canary: |marker| format!("compile_error!({marker:?});"),
    required_use: |_| None,
    is_method: |function| {
        function
            .parameters
            .first()
            .is_some_and(|first| first.name.ends_with("self"))
    },
    blank_lines: 1,
    legible: None,
    mutation: Mutation {
        swaps: SWAPS,
        not: "!",
        crash: r#"if true { panic!("WORDS"); }"#,
        replacements,
        prepare: |_, text| text,
    },
};

#[rustfmt::skip]
const SWAPS: &[(&str, &[&str])] = &[
    ("..", &["..="]), ("..=", &[".."]),
    ("any", &["all"]), ("all", &["any"]),
    ("is_some", &["is_none"]), ("is_none", &["is_some"]), ("is_ok", &["is_err"]), ("is_err", &["is_ok"]),
    ("floor", &["ceil"]), ("ceil", &["floor"]), ("starts_with", &["ends_with"]), ("ends_with", &["starts_with"]),
];

/// A trait's methods are as visible as the trait, and carry no `pub`.
fn is_public(declared: &Declared) -> bool {
    let holder = ancestors(declared.node).nth(1);
    declared
        .node
        .child(0)
        .is_some_and(|first| first.kind() == "visibility_modifier")
        || holder.is_some_and(|node| {
            node.kind() == "trait_item" || node.child_by_field_name("trait").is_some()
        })
}

/// The file of the longest part of a path that names a module.
fn resolve<'a>(import: &Import, from: &Utf8Path, index: &FileIndex<'a>) -> Option<&'a Utf8Path> {
    let path = format!(
        "{}::{}",
        import.module,
        import.name.as_deref().unwrap_or_default()
    );
    let path = path.split([' ', '{', '<', '*']).next()?;
    let mut parts = path.split("::").filter(|part| !part.is_empty()).peekable();
    let file_of = |module: &Utf8Path| {
        let inside = ["mod.rs", "lib.rs", "main.rs"].map(|name| module.join(name));
        std::iter::once(module.with_extension("rs"))
            .chain(inside)
            .find_map(|file| index.get(file))
    };
    let own = match from.file_stem()? {
        "mod" | "lib" | "main" => from.parent()?.to_owned(),
        _ => from.with_extension(""),
    };
    let is_root = |folder: &&Utf8Path| {
        ["lib.rs", "main.rs"]
            .iter()
            .any(|name| index.get(folder.join(name)).is_some())
    };
    let mut module: Utf8PathBuf = match parts.next()? {
        "crate" => from.ancestors().skip(1).find(is_root)?.to_owned(),
        "self" => own,
        "super" => own.parent()?.to_owned(),
        child if file_of(&own.join(child)).is_some() => own.join(child),
        package => {
            let folders = [package.to_owned(), package.replace('_', "-")];
            let roots = folders
                .iter()
                .flat_map(|folder| index.files_ending(&format!("{folder}/src/lib.rs")));
            FileIndex::nearest(from, roots)?.parent()?.to_owned()
        }
    };
    while parts.next_if_eq(&"super").is_some() {
        module.pop();
    }
    module.extend(parts.take_while(|part| part.starts_with(char::is_lowercase) && *part != "self"));
    module.ancestors().find_map(file_of)
}

fn replacements(site: &Site) -> Vec<String> {
    let text = site.text();
    // Code that never runs still uses its variables, so it passes `deny(warnings)`.
    let omitted = || vec![format!("if false {{ {text} }}")];
    let diverges = [
        "panic!",
        "unreachable!",
        "todo!",
        "unimplemented!",
        "bail!",
        "anyhow::bail!",
    ]
    .iter()
    .any(|name| text.starts_with(name));
    match site.capture {
        "operator"
            if text.starts_with('+')
                && site
                    .operands()
                    .any(|operand| is_text(site.text_of(operand))) =>
        {
            vec![]
        }
        // After a cast, `<` would open the type's arguments.
        "operator" if follows_a_cast(site.node) => site
            .usual()
            .into_iter()
            .filter(|swap| !matches!(&**swap, "<" | "<<"))
            .collect(),
        "operator.sign" => vec![String::new()],
        "result" => altered(site).into_iter().collect(),
        "result.tail"
            if site.function.returns.is_none()
                && site.node.kind() == "call_expression"
                && is_tail(site.node) =>
        {
            vec![format!("if false {{ {text} }}")]
        }
        "result.tail" if is_tail(site.node) => altered(site).into_iter().collect(),
        "statement" if diverges && !site.is_guarded() => vec![],
        "statement" if diverges || (text.ends_with(';') && !initializes(site)) => omitted(),
        "statement.exit" if site.is_guarded() => omitted(),
        _ => site.usual(),
    }
}

fn is_text(operand: &str) -> bool {
    operand.starts_with(['&', '"']) || operand.ends_with(".as_str()")
}

fn follows_a_cast(operator: Node) -> bool {
    let mut ends = std::iter::successors(operator.prev_sibling(), |node| {
        node.child_by_field_name("right")
    });
    ends.any(|node| node.kind() == "type_cast_expression")
}

/// Whether a statement gives its first value to a variable declared without one.
fn initializes(site: &Site) -> bool {
    let target = site
        .node
        .named_child(0)
        .and_then(|node| node.child_by_field_name("left"));
    target.is_some_and(|name| {
        site.earlier_uses(site.text_of(name))
            .iter()
            .any(|(before, after)| {
                (before.ends_with("let") || before.ends_with("let mut"))
                    && !after.split(';').next().unwrap_or_default().contains('=')
            })
    })
}

/// Whether an expression's value is its function's.
fn is_tail(node: Node) -> bool {
    let mut inner = node;
    for outer in ancestors(node) {
        let passes_on = match outer.kind() {
            "function_item" => return true,
            "block" => children(outer).into_iter().rfind(|child| !child.is_extra()) == Some(inner),
            "expression_statement" => outer.child_count() == 1,
            "if_expression" => outer.child_by_field_name("condition") != Some(inner),
            "match_expression" => inner.kind() == "match_block",
            kind => matches!(
                kind,
                "else_clause" | "match_arm" | "match_block" | "unsafe_block"
            ),
        };
        if !passes_on {
            return false;
        }
        inner = outer;
    }
    false
}

/// A returned value, altered as the function's declared type allows.
fn altered(site: &Site) -> Option<String> {
    let (kind, text) = (site.node.kind(), site.text());
    let has_own_mutants = kind.ends_with("_literal") && kind != "char_literal"
        || matches!(
            kind,
            "block" | "if_expression" | "match_expression" | "unsafe_block" | "loop_expression"
        );
    let is_no_value = matches!(
        kind,
        "return_expression" | "break_expression" | "continue_expression"
    ) || [
        "None",
        "Err(",
        "panic!",
        "unreachable!",
        "todo!",
        "unimplemented!",
        "bail!",
    ]
    .iter()
    .any(|start| text.starts_with(start));
    let function = ancestors(site.node).find(|node| {
        matches!(
            node.kind(),
            "function_item" | "closure_expression" | "async_block"
        )
    })?;
    let declared = function
        .child_by_field_name("return_type")
        .filter(|_| !has_own_mutants && !is_no_value)?;
    if site.text_of(declared).starts_with("impl Iterator<") {
        // Every way out must give the same concrete type, so this must be the only one.
        let is_only = site.node.parent()?.parent() == Some(function)
            && !site.text_of(function).contains("return");
        return is_only.then(|| format!("Iterator::skip({text}, 1)"));
    }
    let change = alteration(site, declared, 0)?;
    let declared = site.text_of(declared).split_whitespace().join(" ");
    let is_constant = site.function.signature.contains("const fn")
        && (change.contains('|') || change.contains('"'));
    (!is_constant && !declared.contains("impl "))
        .then(|| format!("{{ let v: {declared} = {text}; {change} }}"))
}
