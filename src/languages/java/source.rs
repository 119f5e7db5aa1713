//! The source syntax of Java.

use camino::Utf8Path;
use tree_sitter::Node;

use crate::source::{FileIndex, HELPER, Import, Mutation, Queries, Site, Syntax, ancestors};

static QUERIES: Queries = Queries::new(
    include_str!("queries/structure.scm"),
    include_str!("queries/mutants.scm"),
    include_str!("queries/shortcuts.scm"),
);

pub static SYNTAX: Syntax = Syntax {
    grammar: |_| tree_sitter_java::LANGUAGE.into(),
    queries: |_| &QUERIES,
    line_comment: "//",
    // Tests share the package, so they reach everything else.
    is_public: |declared| {
        !declared
            .modifiers
            .split_whitespace()
            .any(|word| word == "private")
    },
    resolve: |import, from, index| resolve(import, from, index).into_iter().collect(),
    import_statement: |import| format!("import {};", import.module),
    // No statement runs on loading every class, but the compiler quotes the line that it refuses.
    canary: |marker| format!("class TwLoopCanary {{ int canary = {marker:?}; }}"),
    required_use: |_| None,
    is_method: |_| true,
    blank_lines: 1,
    legible: None,
    mutation: Mutation {
        swaps: SWAPS,
        not: "!",
        crash: r#"if (true) throw new IllegalStateException("WORDS");"#,
        replacements,
        prepare: define_helper,
    },
};

#[rustfmt::skip]
const SWAPS: &[(&str, &[&str])] = &[
    (">>>", &["<<"]),
    ("floor", &["ceil"]), ("ceil", &["floor"]),
];

fn resolve<'a>(import: &Import, from: &Utf8Path, index: &FileIndex<'a>) -> Option<&'a Utf8Path> {
    if !import.module.contains('.') {
        return index.get(from.with_file_name(format!("{}.java", import.module)));
    }
    // The last parts may name a nested class or a static member.
    let path = import.module.replace('.', "/");
    let mut classes = Utf8Path::new(&path).ancestors().take(3);
    classes.find_map(|class| FileIndex::nearest(from, index.files_ending(&format!("{class}.java"))))
}

fn replacements(site: &Site) -> Vec<String> {
    // The compiler holds `if (false)` reachable, so what follows it and what it throws still check.
    let omitted = || vec![format!("{{ if (false) {} }}", site.text())];
    match site.capture {
        "condition" if binds_a_name(site, site.node) => vec![],
        "operator.logical"
            if site
                .node
                .parent()
                .is_some_and(|whole| binds_a_name(site, whole)) =>
        {
            vec![]
        }
        "operator.sum" if !adds_numbers(site) => vec![],
        "result" if can_alter(site) => site.altered(),
        "statement" if can_omit(site) => omitted(),
        "statement.exit"
            if site.is_guarded()
                || (site.function.returns.as_deref() == Some("void") && !is_in_rule(site)) =>
        {
            omitted()
        }
        _ => site.usual(),
    }
}

/// `x instanceof Point p` declares `p` only where it holds.
fn binds_a_name(site: &Site, condition: Node) -> bool {
    let mut tests = site.text_of(condition).split("instanceof ").skip(1);
    tests.any(|rest| {
        rest.split(['&', '|', ')', '?'])
            .next()
            .is_some_and(|pattern| pattern.trim().contains([' ', '(']))
    })
}

fn adds_numbers(site: &Site) -> bool {
    let is_numeric = |kind: &str| {
        [
            "int", "long", "double", "float", "short", "Integer", "Long", "Double",
        ]
        .iter()
        .any(|name| kind.trim_end_matches("[]").ends_with(name))
    };
    let is_number = |term: &Node| {
        let text = site.text_of(*term);
        let name = text.split('[').next().unwrap_or(text);
        term.kind() == "binary_expression"
            || text.starts_with(|c: char| c.is_ascii_digit())
            || [".length", ".length()", ".size()"]
                .iter()
                .any(|size| text.ends_with(size))
            || site
                .earlier_uses(name)
                .iter()
                .any(|(before, _)| is_numeric(before))
    };
    let terms = site.terms();
    let is_text = |term: &Node| {
        term.kind() == "string_literal"
            || site
                .earlier_uses(site.text_of(*term))
                .iter()
                .any(|(before, _)| before.ends_with("String"))
    };
    terms.iter().all(is_number)
        || (!terms.iter().any(is_text)
            && (site.function.returns.as_deref().is_some_and(is_numeric)
                || terms.iter().all(|term| {
                    is_number(term) || matches!(term.kind(), "identifier" | "field_access")
                }) && terms
                    .iter()
                    .any(|term| term.kind().ends_with("integer_literal"))))
}

/// The helper joins the file's last class, and takes only what has a type of its own.
fn can_alter(site: &Site) -> bool {
    let kind = site.node.kind();
    let in_last_class = site
        .module
        .definitions
        .last()
        .is_some_and(|class| class.bytes.contains(&site.node.start_byte()));
    let is_constant = site
        .text()
        .trim_start_matches('-')
        .starts_with(|c: char| c.is_ascii_digit())
        && kind != "binary_expression";
    in_last_class
        && !is_constant
        && !kind.ends_with("_literal")
        && !matches!(
            kind,
            "true"
                | "false"
                | "this"
                | "lambda_expression"
                | "method_reference"
                | "switch_expression"
        )
}

/// The value of `case A -> …` cannot be left out.
fn is_in_rule(site: &Site) -> bool {
    ancestors(site.node)
        .take(2)
        .any(|node| node.kind() == "switch_rule")
}

/// A variable must be assigned before it is read, and a final field in its constructor.
fn can_omit(site: &Site) -> bool {
    let assignment = site.node.named_child(0).filter(|node| {
        node.child_by_field_name("operator")
            .is_some_and(|sign| sign.kind() == "=")
    });
    let Some(target) = assignment.and_then(|node| node.child_by_field_name("left")) else {
        return !is_in_rule(site);
    };
    let uses = site.earlier_uses(site.text_of(target));
    let is_declared_bare = uses
        .first()
        .is_some_and(|(_, after)| after.starts_with([';', ',']));
    !is_in_rule(site)
        && (target.kind() == "array_access"
            || (site.function.returns.is_some() && !is_declared_bare))
}

/// Methods leave no stray class file behind, as a class of their own would.
fn define_helper(_: &Utf8Path, mut text: String) -> String {
    let class = include_str!("queries/Altered.java").trim_end();
    let methods = class
        .split_once("class Altered {")
        .and_then(|(_, body)| body.strip_suffix('}'));
    if text.contains(HELPER)
        && let Some((end, methods)) = text.rfind('}').zip(methods)
    {
        text.insert_str(end, methods);
    }
    text
}
