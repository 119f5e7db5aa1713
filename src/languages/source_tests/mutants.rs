//! Which mutants each language makes of a line, and which it avoids.

use super::parse;

/// The mutants of the line that holds `marker`.
#[track_caller]
fn check(path: &str, text: &str, marker: &str, expected: &[&str]) {
    let mutants = parse(path, text).mutants();
    let found = mutants
        .iter()
        .filter(|mutant| mutant.before.contains(marker));
    assert_eq!(
        found
            .map(|mutant| mutant.after.as_str())
            .collect::<Vec<_>>(),
        expected
    );
}

#[test]
fn python() {
    let line = |line: &str, expected| {
        check(
            "a.py",
            &format!("def f(a, b=None):\n    {line}\n"),
            "",
            expected,
        )
    };
    line(
        "return a / 0x0F",
        &[
            "return a / 2 / 0x0F",
            "return a / 0x10",
            "return <another value>",
        ],
    );
    line("return b or []", &["return <another value>"]);
    line(
        "return a['key'] + ''",
        &["return a['key'] + 'X'", "return <another value>"],
    );
    line("return None", &[]);
    line("raise E(f'{a + 1}')", &["pass", "return"]);
    line("logger.info('%d', 1)", &[]);
    line("a.append(b)", &["pass"]);
    line("a = g()", &["pass"]);
    line("b = g()", &["b = <another value>"]);
    line(
        "g(x for x in a if x)",
        &["g(x for x in a if not x)", "pass"],
    );
    line("yield from a", &["yield from <another value>"]);
}

#[test]
fn a_result_of_several_lines_is_shown_by_its_first() {
    let text = "fn f(a: &str) -> usize {\n    a.trim()\n        .len()\n}\n";
    check("a.rs", text, "a.trim() …", &["<another value>"]);
}

#[test]
fn a_statement_of_several_lines_keeps_them() {
    let module = parse("a.py", "def f(a):\n    g(\n        1,\n    )\n    h()\n");
    let mutants = module.mutants();
    assert_eq!(
        (
            mutants[1].line,
            mutants[1].statement_line,
            &*mutants[1].after
        ),
        (3, 2, "2,")
    );
    assert_eq!(
        module.mutated(&mutants[0]),
        "def f(a):\n    pass\n\n\n    h()\n"
    );
}

#[test]
fn javascript() {
    let line = |line: &str, expected| {
        check(
            "a.ts",
            &format!("function f(a, n: number) {{\n{line}\n}}"),
            "",
            expected,
        )
    };
    line("return a + b;", &["return <another value>;"]);
    line(
        "return a + n;",
        &["return a - n;", "return <another value>;"],
    );
    line("g(a || b, a as 'x');", &["{}"]);
    line("console.warn('a');", &[]);
}

#[test]
fn typescript_mutants_skip_type_checks_and_keep_lines() {
    let module = parse(
        "a.ts",
        "import a from 'a'\nexport function f(x?: string) {\n  if (x) g(x);\n}\n",
    );
    assert_eq!(
        module.mutated(&module.mutants()[0]),
        "// @ts-nocheck\nimport a from 'a'; export function f(x?: string) {\n  if (!x) g(x);\n}\n"
    );
}

#[test]
fn go() {
    let text = "package a\nfunc f(a, b string, n int) (string, error) {\n\tc := a + b\n\tif n != k && n != m {\n\t\treturn c, err\n\t}\n\tpanic(c)\n}\n";
    check("a.go", text, "c :=", &[]);
    check(
        "a.go",
        text,
        "if n",
        &[
            "if n == k && n != m {",
            "if n != k && n == m {",
            "if !(n != k && n != m) {",
        ],
    );
    check(
        "a.go",
        text,
        "return",
        &[
            "return c + \"X\", err",
            "return c, func(error) error { return nil }(err)",
        ],
    );
    check("a.go", text, "panic", &[]);
}

#[test]
fn rust() {
    let text = "fn f(a: u8) -> Option<bool> {\n let b;\n b = a as u32 <= k;\n if let Some(1) = g() {\n return None;\n }\n h(b)\n}\n";
    check("a.rs", text, "as u32", &["b = a as u32 > k;"]);
    check("a.rs", text, "if let", &[]);
    check("a.rs", text, "None", &["if false { return None; }"]);
    check(
        "a.rs",
        text,
        "h(b)",
        &["{ let v: Option<bool> = h(b); v.map(|v| !v) }"],
    );
}

#[test]
fn java() {
    let text = "class A { String f(String a, Object o) {\n String b;\n b = a + a;\n if (o instanceof P p) {\n return p.s;\n }\n throw new E();\n} }";
    check("A.java", text, "b =", &["b = <another value>;"]);
    check("A.java", text, "instanceof", &[]);
    check("A.java", text, "throw", &[]);
}
