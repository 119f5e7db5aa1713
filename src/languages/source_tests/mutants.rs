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
    line(
        "raise E(status_code=GONE, detail=a + 1)",
        &["raise E(status_code=418, detail=a + 1)", "pass", "return"],
    );
    line(
        "raise HTTPException(404, 'No')",
        &["raise HTTPException(418, 'No')", "pass", "return"],
    );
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

#[test]
fn what_a_method_hands_to_its_collaborator_is_altered() {
    let text = "class A {\n  async f(user) {\n    await this.users.save(user);\n    await other.save(user);\n  }\n}\n";
    let altered = "await this.users.save(<another value>);";
    check("a.js", text, "this.users", &[altered, "{}"]);
    check("a.js", text, "other", &["{}"]);
}

#[test]
fn guards_of_each_framework_are_taken_away() {
    for (path, text, expected) in [
        (
            "a.py",
            "@app.get('/a', dependencies=[Depends(admin)])\n@login_required\ndef f(user=Depends(me)):\n    pass\n\n\n\
             class V(LoginRequiredMixin, View):\n    permission_classes = [IsAdmin]\n\n    @property\n    def g(self):\n        pass\n",
            &[
                "@app.get('/a', dependencies=[])",
                "# @login_required",
                "def f(user=None):",
                "class V(type('Unguarded', (), {}), View):",
                "permission_classes = []",
            ][..],
        ),
        (
            "a.js",
            "app.use(cors());\napp.get('/a', admin, show);\ncache.get('a', b, c);\n",
            &[
                "app.use(((...passed) => passed.at(-1)()));",
                "app.get('/a', ((...passed) => passed.at(-1)()), show);",
            ],
        ),
        (
            "a.ts",
            "class A {\n  @Get()\n  @UseGuards(Admin)\n  f() {}\n}\n",
            &["/* @UseGuards(Admin) */"],
        ),
        (
            "A.java",
            "class A {\n  @Override\n  @Secured(\"ADMIN\")\n  void f() {}\n}\n",
            &["/* @Secured(\"ADMIN\") */"],
        ),
    ] {
        let module = parse(path, text);
        let is_guard = |it: &crate::source::Mutant| it.kind == crate::source::MutantKind::Guard;
        let guards: Vec<_> = module
            .outer_mutants()
            .into_iter()
            .filter(is_guard)
            .collect();
        assert_eq!(
            guards.iter().map(|it| &it.after).collect::<Vec<_>>(),
            expected
        );
        assert!(!module.mutants().iter().any(is_guard));
        for guard in &guards {
            assert_eq!(parse(path, &module.mutated(guard)).syntax_error, None);
        }
    }
}
