//! The test syntax of Java: JUnit 4 and 5.

use camino::Utf8Path;
use itertools::Itertools;
use tree_sitter::Node;

use crate::testfile::{Import, ImportSyntax, Join, Joining, Role, TestFile, TestSyntax};

pub static SYNTAX: TestSyntax = TestSyntax {
    is_test_path,
    configuration: &[
        "pom.xml",
        "*.gradle{,.kts}",
        "gradle.properties",
        "junit-platform.properties",
        ".mvn/*",
        "lombok.config",
    ],
    hooks: |_| None,
    grammar: |_| tree_sitter_java::LANGUAGE.into(),
    outline: include_str!("outline.scm"),
    checks: include_str!("checks.scm"),
    tables: None,
    role,
    imports: ImportSyntax {
        read,
        write,
        is_used: |import, usage| usage.names_it(import),
        group: |import| match import.form {
            "static" => 0,
            _ if import.module.starts_with("java") => 1,
            _ => 2,
        },
        parts_groups: true,
        statement_key: path,
        name_key: str::to_owned,
        width: usize::MAX,
        aliases: false,
        wildcard_covers: true,
        block: None,
    },
    adapt: &[in_the_files_class],
    join,
    inline_tests: false,
    later_names_shadow: false,
    line_comment: "//",
    indent: "    ",
    blank_lines: 1,
    word_separator: "",
    test_opening: r"^(public )?void \w+\(.*\{$",
    test_closing: "}",
};

fn is_test_path(path: &Utf8Path) -> bool {
    let mut pairs = path.iter().tuple_windows();
    let source_set = pairs
        .find(|(folder, _)| *folder == "src")
        .map(|(_, set)| set);
    match source_set {
        Some("main") => false,
        Some(set) if set == "it" || set.to_lowercase().contains("test") => true,
        _ => {
            path.iter().any(|it| matches!(it, "test" | "tests"))
                || path.as_str().ends_with("Test.java")
        }
    }
}

fn role(head: &str, name: &str) -> Role {
    let words = head
        .split('@')
        .skip(1)
        .filter_map(|it| it.split(|c: char| c == '(' || c.is_whitespace()).next());
    let annotations = words.filter_map(|it| it.rsplit('.').next()).collect_vec();
    let is_junit_3 = head.trim() == "public void";
    if annotations
        .iter()
        .any(|it| it.starts_with("Before") || it.starts_with("After") || *it == "Parameters")
    {
        Role::SetUp
    } else if annotations
        .iter()
        .any(|it| it.ends_with("Test") || matches!(*it, "TestFactory" | "Theory"))
    {
        Role::Test
    } else if matches!(name, "setUp" | "tearDown") {
        Role::SetUp
    } else if is_junit_3 && name.starts_with("test") {
        Role::Test
    } else {
        Role::Definition
    }
}

fn read(statement: Node, text: &str) -> Vec<Import> {
    let statement = text.get(statement.byte_range()).unwrap_or_default();
    let words = statement
        .trim_end_matches(';')
        .split_whitespace()
        .skip(1)
        .collect_vec();
    let (form, path) = match &words[..] {
        ["static", path @ ..] => ("static", path.concat()),
        path => ("", path.concat()),
    };
    let (module, name) = path.rsplit_once('.').unwrap_or(("", &path));
    let binds = (name != "*").then(|| name.to_owned());
    vec![Import {
        module: module.to_owned(),
        name: Some(name.to_owned()),
        binds,
        form,
        ..Import::default()
    }]
}

fn path(import: &Import) -> String {
    format!(
        "{}.{}",
        import.module,
        import.name.as_deref().unwrap_or_default()
    )
}

fn write(imports: &[Import], _: &TestFile) -> String {
    let keyword = |import: &Import| {
        if import.form.is_empty() {
            "import"
        } else {
            "import static"
        }
    };
    imports
        .iter()
        .map(|import| format!("{} {};", keyword(import), path(import)))
        .join("\n")
}

fn join(it: &Joining) -> Join {
    match it.old_head.contains("@Disabled") {
        _ if it.outermost => Join::Always,
        true => Join::Never,
        false => Join::IfSetUpAgrees,
    }
}

/// The test's class takes the name of the file, and loose methods get such a class.
fn in_the_files_class(file: &TestFile, new: &TestFile) -> Option<String> {
    let name = file.path.file_stem()?;
    let holder = new.items().iter().find(|item| item.has_tests())?;
    if holder.role == Role::Suite {
        return Some(
            new.spliced(
                new.uses_of(&holder.name)
                    .into_iter()
                    .map(|it| (it, name.to_owned()))
                    .collect(),
            ),
        );
    }
    let members = new
        .items()
        .iter()
        .filter(|it| !matches!(it.role, Role::Header | Role::Import))
        .collect_vec();
    let span = members.first()?.lead..members.last()?.span.end;
    Some(new.spliced(vec![(
        span,
        new.wrapped(&members, &format!("public class {name} {{"), "}"),
    )]))
}
