//! The source syntax of Python.

use camino::Utf8Path;
use tree_sitter::Node;

use crate::source::{
    Declared, FileIndex, HELPER, Import, Mutation, Queries, Site, Syntax, ancestors,
};

static QUERIES: Queries = Queries::new(
    include_str!("queries/structure.scm"),
    include_str!("queries/mutants.scm"),
    include_str!("queries/shortcuts.scm"),
);

pub static SYNTAX: Syntax = Syntax {
    grammar: |_| tree_sitter_python::LANGUAGE.into(),
    queries: |_| &QUERIES,
    line_comment: "#",
    is_public,
    resolve,
    import_statement: |import| match &import.name {
        Some(name) => format!("from {} import {name}", import.module),
        None => format!("import {}", import.module),
    },
    canary: |marker| format!("raise RuntimeError({marker:?})"),
    required_use: |_| None,
    is_method: |function| {
        function
            .parameters
            .first()
            .is_some_and(|first| matches!(&*first.name, "self" | "cls"))
    },
    blank_lines: 2,
    legible: None,
    mutation: Mutation {
        swaps: SWAPS,
        not: "not ",
        crash: r#"raise RuntimeError("WORDS")"#,
        replacements,
        prepare: define_helper,
    },
};

#[rustfmt::skip]
const SWAPS: &[(&str, &[&str])] = &[
    ("is", &["is not"]), ("is not", &["is"]),
    ("in", &["not in"]), ("not in", &["in"]),
    ("//", &["*"]), ("%", &["//"]), ("**", &["*"]),
    // Any other operator would turn the quotient of two integers into an integer.
    ("/", &["/ 2 /"]), ("/=", &["/= 2 *"]),
    ("//=", &["*="]), ("%=", &["//="]),
    ("^=", &["|="]), ("<<=", &[">>="]), (">>=", &["<<="]),
    ("and", &["or"]), ("or", &["and"]), ("True", &["False"]), ("False", &["True"]),
    ("any", &["all"]), ("all", &["any"]),
];

fn is_public(declared: &Declared) -> bool {
    let name = declared.name;
    if declared.owner.is_none() && !declared.exports.is_empty() {
        let listed = |list: &&str| list.split(['"', '\'']).any(|word| word == name);
        // A list that is computed cannot be read here.
        if declared.exports.iter().any(listed)
            || !declared.exports.iter().any(|list| list.contains(" for "))
        {
            return declared.exports.iter().any(listed);
        }
    }
    !name.starts_with('_') || (name.starts_with("__") && name.ends_with("__"))
}

fn resolve<'a>(import: &Import, from: &Utf8Path, index: &FileIndex<'a>) -> Vec<&'a Utf8Path> {
    let unaliased = |text: &str| {
        text.split_whitespace()
            .next()
            .unwrap_or_default()
            .replace('.', "/")
    };
    let module = import.module.trim_start_matches('.');
    let dots = import.module.len() - module.len();
    let module = unaliased(module);
    let find = |module: &Utf8Path| {
        [
            format!("{module}.py"),
            module.join("__init__.py").into_string(),
        ]
        .into_iter()
        .find_map(|file| {
            if dots > 0 {
                return index.get(from.ancestors().nth(dots)?.join(file));
            }
            // An absolute import starts from a folder that is not itself a package.
            let importable = index.files_ending(&file).filter(|path| {
                let root = path.as_str().strip_suffix(&file).unwrap_or_default();
                root.is_empty() || index.get(format!("{root}__init__.py")).is_none()
            });
            FileIndex::nearest(from, importable)
        })
    };
    let module = Utf8Path::new(&module);
    let submodule = import
        .name
        .as_ref()
        .and_then(|name| find(&module.join(unaliased(name))));
    submodule.or_else(|| find(module)).into_iter().collect()
}

fn replacements(site: &Site) -> Vec<String> {
    let omitted = || vec!["pass".to_owned()];
    match site.capture {
        "operator"
            if site
                .operands()
                .chain(site.terms())
                .any(|operand| is_sequence(site, operand))
                && is_arithmetic(site) =>
        {
            vec![]
        }
        "operator.logical" if !gives_a_boolean(site.node) => vec![],
        "guard" => vec![format!(
            "# {}",
            site.text().lines().next().unwrap_or_default()
        )],
        "number.status" => vec![
            if site.text().contains("418") {
                "400"
            } else {
                "418"
            }
            .to_owned(),
        ],
        "guard.value" => vec!["None".to_owned()],
        "guard.base" => vec!["type('Unguarded', (), {})".to_owned()],
        "result" => altered(site),
        "result.assigned"
            if !site
                .node
                .parent()
                .is_some_and(|assignment| rebinds(site, assignment)) =>
        {
            altered(site)
        }
        "statement" => omitted(),
        // Running on past a guard often just meets another error.
        "statement.raise" => vec!["pass".to_owned(), "return".to_owned()],
        "statement.return" if is_early_exit(site) => omitted(),
        "statement.assignment" if site.node.child(0).is_some_and(|node| can_omit(site, node)) => {
            omitted()
        }
        _ => site.usual(),
    }
}

fn altered(site: &Site) -> Vec<String> {
    match site.node.kind() {
        "none" | "true" | "false" | "integer" | "float" | "ellipsis" => vec![],
        "identifier" if site.text() == "NotImplemented" => vec!["True".to_owned()],
        "expression_list" => vec![format!("{HELPER}(({}))", site.text())],
        _ => site.altered(),
    }
}

fn is_arithmetic(site: &Site) -> bool {
    matches!(site.text(), "+" | "+=" | "*" | "*=" | "%" | "%=" | "/")
}

/// Whether an expression is plainly a string or a list, for which other arithmetic only crashes.
fn is_sequence(site: &Site, node: Node) -> bool {
    matches!(
        node.kind(),
        "string" | "concatenated_string" | "list" | "tuple" | "list_comprehension"
    ) || ["str(", "repr(", "list("]
        .iter()
        .any(|call| site.text_of(node).starts_with(call))
}

/// `name or default` picks a value, and swapping its operator could give `None`.
fn gives_a_boolean(operator: Node) -> bool {
    let is_test = |node: Option<Node>| {
        node.is_some_and(|node| matches!(node.kind(), "comparison_operator" | "not_operator"))
    };
    let is_part =
        |node: &Node| matches!(node.kind(), "boolean_operator" | "parenthesized_expression");
    let whole = ancestors(operator).take_while(is_part).last();
    let keyword = whole
        .and_then(|whole| whole.prev_sibling())
        .map(|node| node.kind());
    is_test(operator.prev_named_sibling())
        || is_test(operator.next_named_sibling())
        || matches!(keyword, Some("if" | "elif" | "while" | "not" | "assert"))
}

/// Whether an assignment gives a new value to a local name that already has one on every path.
fn rebinds(site: &Site, assignment: Node) -> bool {
    let Some(name) = assignment
        .child_by_field_name("left")
        .map(|left| site.text_of(left))
    else {
        return false;
    };
    let earlier = ancestors(assignment)
        .take_while(|node| node.kind() != "function_definition")
        .flat_map(|node| {
            std::iter::successors(node.prev_named_sibling(), Node::prev_named_sibling)
        });
    let mut values = earlier.filter_map(|statement| {
        site.text_of(statement)
            .strip_prefix(name)?
            .strip_prefix(" = ")
    });
    let is_parameter =
        site.function.parameters.iter().any(|parameter| {
            parameter.name == name && parameter.default.as_deref() != Some("None")
        });
    values.next().map_or(is_parameter, |value| value != "None")
}

/// Leaving out a first assignment only crashes, or leaves `None`.
fn can_omit(site: &Site, assignment: Node) -> bool {
    match assignment
        .child_by_field_name("left")
        .map(|left| left.kind())
    {
        Some("identifier") => rebinds(site, assignment),
        Some("attribute") => !matches!(
            site.function.name.as_str(),
            "__init__" | "__new__" | "__post_init__"
        ),
        _ => assignment
            .child_by_field_name("left")
            .is_some_and(|left| left.kind() == "subscript"),
    }
}

/// A `return` of nothing that keeps later statements from running.
fn is_early_exit(site: &Site) -> bool {
    let line = site.node.start_position().row as u32 + 1;
    matches!(site.text(), "return" | "return None") && line < *site.function.body_lines.end()
}

/// A definition at the file's end would come too late for calls made while the module loads, so
/// the call itself loads the helper, once, and keeps it outside the module's namespace.
fn define_helper(_: &Utf8Path, text: String) -> String {
    let program = format!(
        "{}\nimport sys\nsys.{HELPER} = altered\n",
        include_str!("queries/altered.py")
    );
    let program = serde_json::Value::from(program);
    let helper = format!(
        "(__import__('sys').__dict__.get('{HELPER}') or __import__('builtins').exec({program}, {{}}) or __import__('sys').{HELPER})("
    );
    text.replace(&format!("{HELPER}("), &helper)
}
