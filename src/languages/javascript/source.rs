//! The source syntax of JavaScript and TypeScript.

use camino::Utf8Path;
use itertools::Itertools;
use tree_sitter::Node;

use crate::paths::normalise;
use crate::source::{Declared, FileIndex, HELPER, Mutation, Queries, Site, Syntax, ancestors};

macro_rules! joined {
    ($($name:literal),+) => { concat!($(include_str!(concat!("queries/", $name, ".scm"))),+) };
}

static JAVASCRIPT: Queries = Queries::new(
    joined!("structure", "structure-js"),
    joined!("mutants", "mutants-jsx"),
    joined!("shortcuts"),
);
static TYPESCRIPT: Queries = Queries::new(
    joined!("structure", "structure-ts"),
    joined!("mutants", "mutants-ts"),
    joined!("shortcuts"),
);
static TSX: Queries = Queries::new(
    joined!("structure", "structure-ts"),
    joined!("mutants", "mutants-ts", "mutants-jsx"),
    joined!("shortcuts"),
);

pub static SYNTAX: Syntax = Syntax {
    grammar: |path| match path.extension() {
        Some("tsx") => tree_sitter_typescript::LANGUAGE_TSX.into(),
        _ if is_typescript(path) => tree_sitter_typescript::LANGUAGE_TYPESCRIPT.into(),
        _ => tree_sitter_javascript::LANGUAGE.into(),
    },
    queries: |path| match path.extension() {
        Some("tsx") => &TSX,
        _ if is_typescript(path) => &TYPESCRIPT,
        _ => &JAVASCRIPT,
    },
    line_comment: "//",
    is_public,
    resolve: |import, from, index| {
        let specifier = import.module.trim_matches(['"', '\'']);
        Vec::from_iter(resolve(specifier, from, index))
    },
    import_statement: |import| match &import.name {
        Some(name) => format!("import {{ {name} }} from {};", import.module),
        None => format!("import {};", import.module),
    },
    canary: |marker| format!(";throw new Error({marker:?});"),
    required_use: |_| None,
    is_method: |_| false,
    blank_lines: 1,
    legible: Some(without_ampersands),
    mutation: Mutation {
        swaps: SWAPS,
        not: "!",
        crash: r#"if (true) throw new Error("WORDS");"#,
        replacements,
        prepare,
    },
};

#[rustfmt::skip]
const SWAPS: &[(&str, &[&str])] = &[
    ("===", &["!=="]), ("!==", &["==="]),
    ("*", &["/"]), ("%", &["*"]), ("**", &["*"]), (">>>", &["<<"]),
    ("*=", &["/="]), ("%=", &["*="]),
    ("floor", &["ceil"]), ("ceil", &["floor"]),
    ("some", &["every"]), ("every", &["some"]), ("startsWith", &["endsWith"]), ("endsWith", &["startsWith"]),
    ("toUpperCase", &["toLowerCase"]), ("toLowerCase", &["toUpperCase"]),
];

/// In JSX the grammars take each `&` for the start of an entity. In code, `|` parses wherever a lone `&` does.
fn without_ampersands(text: &str) -> String {
    let runs = text.chars().dedup_with_count();
    runs.map(|run| match run {
        (1, '&') => "|".to_owned(),
        (count, other) => other.to_string().repeat(count),
    })
    .collect()
}

fn is_typescript(path: &Utf8Path) -> bool {
    matches!(path.extension(), Some("ts" | "mts" | "cts" | "tsx"))
}

fn is_public(declared: &Declared) -> bool {
    let modifiers: Vec<_> = declared
        .modifiers
        .split(|c: char| !c.is_alphanumeric())
        .collect();
    if declared.owner.is_some() {
        let is_hidden = modifiers.contains(&"private") || modifiers.contains(&"protected");
        return !is_hidden && !declared.name.starts_with(['#', '_']);
    }
    let is_body = |node: &Node| node.kind() == "statement_block";
    let mut statements = std::iter::once(declared.node)
        .chain(ancestors(declared.node).take_while(|node| !is_body(node)));
    // A file that exports nothing is a script, whose names are global.
    declared.exports.is_empty()
        || declared.exports.contains(&declared.name)
        || modifiers.contains(&"exports")
        || modifiers.contains(&"module")
        || statements
            .any(|node| matches!(node.kind(), "export_statement" | "assignment_expression"))
}

/// Needs no `tsconfig.json`: aliases and workspace packages are told by their folders' names.
pub fn resolve<'a>(
    specifier: &str,
    from: &Utf8Path,
    index: &FileIndex<'a>,
) -> Option<&'a Utf8Path> {
    let file_at = |path: &Utf8Path| {
        let path = normalise(path)?;
        // TypeScript imports a file by the name that it will be compiled to.
        let compiled = matches!(path.extension(), Some("js" | "mjs" | "cjs" | "jsx"))
            .then(|| path.with_extension(""));
        let stems = [Some(path.clone()), compiled, Some(path.join("index"))];
        let extensions = [
            "", ".ts", ".tsx", ".js", ".jsx", ".mjs", ".cjs", ".mts", ".cts",
        ];
        let mut files = stems.iter().flatten().cartesian_product(extensions);
        files.find_map(|(stem, extension)| index.get(format!("{stem}{extension}")))
    };
    if specifier.starts_with('.') {
        return file_at(&from.parent()?.join(specifier));
    }
    let in_package = |root: &Utf8Path, rest: &str| {
        ["src", "", "lib"]
            .iter()
            .find_map(|folder| file_at(&root.join(folder).join(rest)))
    };
    if let Some(rest) = ["@/", "~/", "#/", "src/"]
        .iter()
        .find_map(|alias| specifier.strip_prefix(alias))
    {
        return from
            .ancestors()
            .skip(1)
            .find_map(|root| in_package(root, rest));
    }
    let unscoped = specifier
        .strip_prefix('@')
        .and_then(|scoped| Some(scoped.split_once('/')?.1))
        .unwrap_or(specifier);
    let (package, rest) = unscoped.split_once('/').unwrap_or((unscoped, ""));
    let manifest =
        FileIndex::nearest(from, index.files_ending(&format!("{package}/package.json")))?;
    in_package(manifest.parent()?, rest)
}

fn replacements(site: &Site) -> Vec<String> {
    let omitted = || vec!["{}".to_owned()];
    match site.capture {
        // `a - b` to `a + b` would join two dates, or two numerals, into a string.
        "operator"
            if site.text() == "-"
                && site.operands().count() == 2
                && !is_numeric(site, site.operands().collect()) =>
        {
            vec!["*".to_owned()]
        }
        "operator.sum" if !is_numeric(site, site.terms()) => vec![],
        "operator.logical" if !gives_a_boolean(site) => vec![],
        "guard.middleware" => vec!["((...passed) => passed.at(-1)())".to_owned()],
        "string.text" if site.text().trim().is_empty() => vec![],
        "string.text" => vec![format!("{}X", site.text())],
        "result" => match site.node.kind() {
            "null" | "undefined" | "this" | "true" | "false" | "number" | "string" | "regex"
            | "class" => vec![],
            // Their own bodies have mutants.
            "arrow_function" | "function_expression" | "generator_function" => vec![],
            _ => site.altered(),
        },
        "statement" if site.text().starts_with("super(") => vec![],
        "statement" => omitted(),
        "statement.assignment" if site.function.name != "constructor" => omitted(),
        // Running on past a guard often just meets another error.
        "statement.throw" => vec!["{}".to_owned(), "return;".to_owned()],
        _ => site.usual(),
    }
}

/// On strings, `-` gives NaN, which a check of the type alone would catch.
fn is_numeric(site: &Site, terms: Vec<Node>) -> bool {
    let is_number = |term: &Node| {
        let text = site.text_of(*term);
        let declared = |(_, after): &(&str, &str)| {
            after.starts_with(": number")
                || after
                    .strip_prefix("= ")
                    .is_some_and(|value| value.starts_with(|c: char| c.is_ascii_digit()))
        };
        matches!(term.kind(), "number" | "binary_expression")
            || text.ends_with(".length")
            || text.starts_with("Math.")
            || site.earlier_uses(text).iter().any(declared)
    };

    !terms.iter().any(|term| term.kind().ends_with("string"))
        && (terms.iter().any(is_number) || site.function.returns.as_deref() == Some("number"))
}

/// `name || fallback` picks a value, and swapping its operator could give `undefined`.
fn gives_a_boolean(site: &Site) -> bool {
    let operator = |node: Node| {
        node.child_by_field_name("operator")
            .map_or("", |operator| site.text_of(operator))
    };
    let is_test = |node: Node| {
        operator(node).contains(['=', '<', '>', '!']) || operator(node) == "instanceof"
    };
    let is_part = |node: &Node| {
        node.kind() == "parenthesized_expression" || matches!(operator(*node), "&&" | "||")
    };
    let whole = ancestors(site.node).take_while(is_part).last();
    let is_condition = |whole: Node| {
        whole.parent().is_some_and(|parent| {
            parent.child_by_field_name("condition") == Some(whole) || operator(parent) == "!"
        })
    };
    site.operands().all(is_test) || whole.is_some_and(is_condition)
}

fn prepare(path: &Utf8Path, mut text: String) -> String {
    if text.contains(HELPER) {
        let lines = include_str!("queries/altered.js").lines().map(str::trim);
        let altered = lines
            .filter(|line| !line.starts_with("//") && !line.starts_with("module."))
            .join(" ");
        let signature = if is_typescript(path) {
            "<T,>(value: T): T"
        } else {
            "(value)"
        };
        // A declaration is hoisted, so it also serves calls made while the module loads.
        text += &format!(
            "\n;function {HELPER}{signature} {{\n// @ts-ignore\n{altered} return altered(value, 0);\n}}\n"
        );
    }
    if is_typescript(path) {
        unchecked(text)
    } else {
        text
    }
}

/// Turns off type checks, which a negated guard would fail by undoing its narrowing. The pragma
/// needs a line of its own at the top, so the first line joins the second.
fn unchecked(text: String) -> String {
    let Some((first, rest)) = text.split_once('\n') else {
        return text;
    };
    let first = first.trim_end();
    let is_comment = first.starts_with("//") || first.starts_with("#!");
    let joined = if is_comment && !first.contains("@jsx") {
        String::new()
    } else if first.contains("//") && !first.starts_with("/*") || first.contains('`') {
        return text;
    } else if first.ends_with(['"', '\'']) {
        format!("{first};")
    } else if first.is_empty()
        || first.starts_with("/*")
        || first.ends_with([';', '{', '(', ',', '=', '['])
    {
        first.to_owned()
    } else {
        return text;
    };
    format!("// @ts-nocheck\n{joined} {rest}")
}
