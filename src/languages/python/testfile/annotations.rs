//! Gives the functions of a new test the type annotations that the project's tests have.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;
use tree_sitter::{Node, Parser, Tree};

use crate::pattern::pattern;
use crate::testfile::{Import, TestFile};

/// A function's parameters that need no other test to show their types.
const KNOWN: &str = "\
import pytest
from pathlib import Path
from typing import Any
def known(tmp_path: Path, monkeypatch: pytest.MonkeyPatch, capsys: pytest.CaptureFixture[str],
          caplog: pytest.LogCaptureFixture, request: pytest.FixtureRequest, ANY: Any): ...
";
const UNKNOWN: &str = "ANY";
const BUILT_IN: &str = "None bool bytes dict float int list object set str tuple type";

/// An annotation, and the imports that it needs.
type Type = (String, Vec<Import>);

/// Whether most of these files' tests say what they return. `None` if there are no tests.
pub fn are_annotated<'a>(files: impl IntoIterator<Item = &'a TestFile>) -> Option<bool> {
    let annotated = pattern(r"\)\s*->\s*None\s*:");
    let tests = files.into_iter().flat_map(|file| &file.tests);
    let votes = tests.counts_by(|test| annotated.is_match(&test.text));
    (!votes.is_empty()).then(|| votes.get(&true) > votes.get(&false))
}

/// The text of `file`, with annotations on each function that `old` lacks. A parameter gets the
/// type of its namesakes in `models`, or of its cases. Where neither shows one it gets `Any`.
pub fn annotate(file: &TestFile, old: &str, models: &[TestFile]) -> Option<String> {
    let known = file.reparse(KNOWN);
    let mut types = BTreeMap::new();
    for model in [file].into_iter().chain(models).chain([&known]) {
        for (name, found) in parameter_types(model, file) {
            types.entry(name).or_insert(found);
        }
    }
    let any = types.get(UNKNOWN)?;
    let (tree, text) = (parse(&file.text)?, &file.text);
    let (mut splices, mut imports) = (Vec::new(), Vec::new());
    let mut add = |at: usize, mark: &str, (annotation, needs): &Type| {
        splices.push((at..at, format!("{mark}{annotation}")));
        imports.extend(needs.iter().cloned());
    };
    for function in below(tree.root_node(), "function_definition") {
        let parameters = function.child_by_field_name("parameters")?;
        if old.contains(&text[function.byte_range()]) {
            continue;
        }
        let cases = case_types(function, text);
        for parameter in children(parameters) {
            let name = &text[parameter.byte_range()];
            let is_bare =
                parameter.kind() == "identifier" || parameter.kind().ends_with("splat_pattern");
            if !is_bare || ["self", "cls"].contains(&name) {
                continue;
            }
            let found = match cases.get(name) {
                Some(scalars) => scalars.as_ref(),
                None => types.get(name),
            };
            add(parameter.end_byte(), ": ", found.unwrap_or(any));
        }
        if function.child_by_field_name("return_type").is_none() {
            let nothing = ("None".to_owned(), Vec::new());
            let result = if gives_a_value(function) {
                any
            } else {
                &nothing
            };
            add(parameters.end_byte(), " -> ", result);
        }
    }
    let annotated = file.reparse(&file.spliced(splices));
    Some(annotated.with_imports(&imports).text)
}

fn parse(text: &str) -> Option<Tree> {
    let mut parser = Parser::new();
    parser
        .set_language(&tree_sitter_python::LANGUAGE.into())
        .ok()?;
    parser.parse(text, None)
}

fn children(node: Node) -> Vec<Node> {
    let mut cursor = node.walk();
    let named = node.named_children(&mut cursor);
    named.filter(|it| it.kind() != "comment").collect()
}

fn below<'t>(node: Node<'t>, kind: &str) -> Vec<Node<'t>> {
    let (mut pending, mut found) = (children(node), Vec::new());
    while let Some(node) = pending.pop() {
        found.extend((node.kind() == kind).then_some(node));
        pending.extend(children(node));
    }
    found
}

fn gives_a_value(function: Node) -> bool {
    let returns = below(function, "return_statement").into_iter();
    let mut exits =
        (returns.filter(|it| it.named_child_count() > 0)).chain(below(function, "yield"));
    exits.any(|exit| {
        let mut above = std::iter::successors(exit.parent(), Node::parent);
        above.find(|it| it.kind() == "function_definition") == Some(function)
    })
}

/// The types of `model`'s parameters that can be named in `file` too. Cases of tables aside.
fn parameter_types(model: &TestFile, file: &TestFile) -> Vec<(String, Type)> {
    let Some(tree) = parse(&model.text) else {
        return Vec::new();
    };
    let import_of = |file: &TestFile, name: &str| {
        let mut all = file.items().iter().flat_map(|item| &item.imports);
        all.find(|it| it.binds.as_deref() == Some(name)).cloned()
    };
    let names = pattern(r"(?:^|[^.\w])([A-Za-z_]\w*)");
    let typed = |parameter: Node| {
        let name = &model.text[parameter.named_child(0)?.byte_range()];
        let annotation = &model.text[parameter.child_by_field_name("type")?.byte_range()];
        let function = parameter.parent()?.parent()?;
        let is_helper = !model.text[function.child_by_field_name("name")?.byte_range()]
            .starts_with(if model.text == KNOWN { "known" } else { "test" });
        if is_helper || case_types(function, &model.text).contains_key(name) {
            return None;
        }
        let names = names
            .captures_iter(annotation)
            .map(|it| it.extract::<1>().1[0]);
        let needs = names
            .filter(|it| !BUILT_IN.split(' ').contains(it))
            .map(|name| {
                let import = import_of(model, name)?;
                match import_of(file, name) {
                    Some(own) => (own.module == import.module).then_some(own),
                    None => (!import.module.starts_with('.')).then_some(import),
                }
            });
        let needs = needs.collect::<Option<_>>()?;
        Some((name.to_owned(), (annotation.to_owned(), needs)))
    };
    let parameters = below(tree.root_node(), "typed_parameter");
    parameters.into_iter().filter_map(typed).collect()
}

/// The columns of the function's tables, each with its type if it holds plain literals of one.
fn case_types<'a>(function: Node, text: &'a str) -> BTreeMap<&'a str, Option<Type>> {
    let decorated = function
        .parent()
        .filter(|it| it.kind() == "decorated_definition");
    let decorators = decorated.into_iter().flat_map(children);
    let calls = decorators.filter_map(|it| it.named_child(0)?.child_by_field_name("arguments"));
    let mut columns = BTreeMap::new();
    for arguments in calls.filter(|it| text[..it.start_byte()].ends_with("parametrize")) {
        let [names, rows, ..] = children(arguments)[..] else {
            continue;
        };
        let names = crate::source::words(&text[names.byte_range()]).collect_vec();
        for (index, name) in names.iter().enumerate() {
            let cells = children(rows).into_iter().map(|row| match row.kind() {
                _ if names.len() == 1 => scalar(row, text),
                "tuple" | "list" => scalar(*children(row).get(index)?, text),
                _ => None,
            });
            let scalars = cells.collect::<Option<BTreeSet<_>>>();
            let scalars = scalars.filter(|_| rows.kind() == "list");
            let only = scalars.and_then(|it| it.into_iter().exactly_one().ok());
            columns.insert(*name, only.map(|it| (it.to_owned(), Vec::new())));
        }
    }
    columns
}

fn scalar(literal: Node, text: &str) -> Option<&'static str> {
    Some(match literal.kind() {
        "string" if text[literal.byte_range()].starts_with('b') => "bytes",
        "string" => "str",
        "integer" => "int",
        "float" => "float",
        "true" | "false" => "bool",
        "unary_operator" => return scalar(literal.child_by_field_name("argument")?, text),
        _ => return None,
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::languages::python::testfile::SYNTAX;

    fn file(text: &str) -> TestFile {
        TestFile::parse(&SYNTAX, "test_a.py".into(), text)
    }

    #[test]
    fn new_functions_get_the_types_that_other_tests_and_their_cases_show() {
        let model = file(
            "from web import Client\nfrom .own import Db\n\n\
             def test_m(client: Client, db: Db, headers: dict[str, str]) -> None: ...\n",
        );
        let old = "import pytest\n\n\ndef test_old(client):\n    assert client\n";
        let new = "\n\ndef make(*parts):\n    def inner():\n        pass\n    return inner\n\n\n\
            @pytest.mark.parametrize('n, to', [(1, 'a'), (-2, None)])\n\
            def test_new(client, db, headers, tmp_path, n, to):\n    assert make()\n";
        let expected = "from pathlib import Path\nfrom typing import Any\n\nimport pytest\n\n\
            from web import Client\n\n\ndef test_old(client):\n    assert client\n\n\n\
            def make(*parts: Any) -> Any:\n    def inner() -> None:\n        pass\n    return inner\n\n\n\
            @pytest.mark.parametrize('n, to', [(1, 'a'), (-2, None)])\n\
            def test_new(client: Client, db: Any, headers: dict[str, str], tmp_path: Path, n: int, to: Any) \
            -> None:\n    assert make()\n";
        assert_eq!(are_annotated([&model]), Some(true));
        assert_eq!(are_annotated([&model, &file(old)]), Some(false));
        assert_eq!(are_annotated([&file("")]), None);
        let annotated = annotate(&file(&format!("{old}{new}")), old, &[model]);
        assert_eq!(annotated.unwrap(), expected);
    }
}
