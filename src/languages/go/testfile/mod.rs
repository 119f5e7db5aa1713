//! The test syntax of Go.

use camino::Utf8Path;
use itertools::Itertools;
use tree_sitter::Node;

use crate::testfile::{Import, ImportSyntax, Join, Role, TestFile, TestSyntax};

pub static SYNTAX: TestSyntax = TestSyntax {
    is_test_path: |path| {
        path.as_str().ends_with("_test.go") || path.iter().any(|it| it == "testdata")
    },
    configuration: &["go.mod", "go.work"],
    hooks: |_| Some(r"func TestMain\(|//go:build"),
    grammar: |_| tree_sitter_go::LANGUAGE.into(),
    outline: include_str!("outline.scm"),
    checks: include_str!("checks.scm"),
    tables: None,
    role,
    imports: ImportSyntax {
        read,
        write,
        // An unused import does not compile, and a variable may be named like a package.
        is_used: |import, usage| {
            import
                .binds
                .as_ref()
                .is_none_or(|it| usage.qualifiers.contains(it.as_str()))
        },
        group: |import| {
            u8::from(
                Utf8Path::new(&import.module)
                    .iter()
                    .next()
                    .is_some_and(|it| it.contains('.')),
            )
        },
        parts_groups: true,
        statement_key: |import| import.module.clone(),
        name_key: str::to_owned,
        width: usize::MAX,
        aliases: true,
        wildcard_covers: false,
        block: Some("import"),
    },
    adapt: &[unqualified],
    join: |_| Join::Never,
    inline_tests: false,
    later_names_shadow: false,
    line_comment: "//",
    indent: "\t",
    blank_lines: 1,
    word_separator: "",
    test_opening: r"^func Test.*\{$",
    test_closing: "}",
};

fn role(_head: &str, name: &str) -> Role {
    match name.strip_prefix("Test").or(name.strip_prefix("Fuzz")) {
        _ if matches!(name, "TestMain" | "init") => Role::SetUp,
        Some(rest) if !rest.starts_with(char::is_lowercase) => Role::Test,
        _ => Role::Definition,
    }
}

fn read(node: Node, text: &str) -> Vec<Import> {
    let spec = node
        .named_child(0)
        .filter(|it| it.kind() == "import_spec")
        .unwrap_or(node);
    let field = |name| text.get(spec.child_by_field_name(name)?.byte_range());
    let module = field("path").unwrap_or_default().trim_matches(['"', '`']);
    let alias = field("name");
    let binds = match alias {
        Some("_" | ".") => None,
        Some(alias) => Some(alias),
        None => package_name(module, text),
    };
    vec![Import {
        module: module.to_owned(),
        alias: alias.map(String::from),
        binds: binds.map(String::from),
        ..Import::default()
    }]
}

/// A path such as `go-yaml.v3` or `chi/v5` only hints at the package's name; the code shows it.
fn package_name<'a>(module: &'a str, text: &str) -> Option<&'a str> {
    let is_version = |word: &&str| {
        word.strip_prefix('v')
            .is_some_and(|it| it.parse::<u32>().is_ok())
    };
    let last = module.rsplit('/').find(|it| !is_version(it))?;
    let words = last
        .split(['-', '.'])
        .filter(|it| !is_version(it))
        .collect_vec();
    let code = text.replace(module, "");
    let used = words
        .iter()
        .rfind(|word| code.contains(&format!("{word}.")));
    used.or(words.last()).copied()
}

fn write(imports: &[Import], _: &TestFile) -> String {
    let line = |import: &Import| {
        import
            .alias
            .iter()
            .cloned()
            .chain([format!("\"{}\"", import.module)])
            .join(" ")
    };
    imports.iter().map(line).join("\n")
}

fn package(file: &TestFile) -> Option<&str> {
    let clause = file.items().iter().find(|item| item.role == Role::Header)?;
    file.names(&clause.span).next()
}

/// A test written from outside the package loses its qualifiers on joining a file inside it.
fn unqualified(file: &TestFile, new: &TestFile) -> Option<String> {
    let own = package(file)?;
    let is_own =
        |import: &Import| import.binds.as_deref() == Some(own) && import.module.contains('/');
    if package(new)?.strip_suffix("_test") != Some(own)
        || !new.items().iter().flat_map(|it| &it.imports).any(is_own)
    {
        return None;
    }
    Some(
        new.spliced(
            new.qualifiers(own)
                .into_iter()
                .map(|span| (span, String::new()))
                .collect(),
        ),
    )
}
