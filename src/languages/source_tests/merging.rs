//! Replies that become small patches.

use itertools::Itertools;

use super::parse;

/// In `diff`, a line that starts with `-` is only in the old file, and one with `+` only in the new.
#[track_caller]
fn check(path: &str, reply: &str, diff: &str) {
    let side = |own: char, other: char| {
        let lines = diff.lines().filter(|line| !line.starts_with(other));
        lines
            .map(|line| line.strip_prefix(own).unwrap_or(line))
            .join("\n")
            + "\n"
    };
    assert_eq!(
        parse(path, &side('-', '+')).with_definitions(reply),
        Some(side('+', '-'))
    );
}

#[test]
fn a_fix_brings_its_error_class_and_imports_and_keeps_the_docs() {
    check(
        "a.py",
        "import math\nfrom b import d\nclass Invalid(Base):\n  pass\ndef f(x):\n  if x:\n    raise Invalid('''\n  as is''')\n  return 1\n",
        r#""""Billing."""
-from b import c
+from b import c, d
+import math


class Base(Exception):
    pass


+class Invalid(Base):
+    pass
+
+
@cache
def f(x):
    """Doc."""
+    if x:
+        raise Invalid('''
+  as is''')
    return 1"#,
    );
}

#[test]
fn a_method_may_come_bare_or_in_its_class() {
    let diff = "class A:\n    def f(self):\n        'Doc.'\n-        return 1\n+        return 2\n\n    def g(self):\n        return 3";
    check("a.py", "def f(self):\n    return 2\n", diff);
    check(
        "a.py",
        "    def f(self):\n        'Other.'\n        return 2\n",
        diff,
    );
    check(
        "a.py",
        "class A:\n    def f(self):\n        return 2\n    def g(self):\n        ...\n",
        diff,
    );
    let diff = "export class A {\n  /** Doc. */\n  f() {\n-    return 1;\n+    return g();\n  }\n+\n+  g() {\n+    return 2;\n+  }\n}";
    check(
        "a.ts",
        "f() {\n  return g();\n}\ng() {\n  return 2;\n}",
        diff,
    );
    check(
        "a.rs",
        "fn f(&self) -> u8 {\n    2\n}",
        "impl A {\n    /// Doc.\n    #[inline]\n    pub fn f(&self) -> u8 {\n-        1\n+        2\n    }\n}",
    );
}

#[test]
fn a_first_import_goes_below_the_preamble() {
    check(
        "a.py",
        "import math\ndef f():\n    return math.pi\n",
        "# Licence.\n\n+import math\n+\n+\ndef f():\n-    return 3\n+    return math.pi",
    );
    check(
        "A.java",
        "import q.B;\nclass A { }",
        "package p;\n+\n+import q.B;\n\nclass A {\n    void f() { g(); }\n}",
    );
}

#[test]
fn an_import_is_never_repeated() {
    check(
        "a.rs",
        "use a::{B, C};\nuse d::E;",
        "use a::B;\nuse d::{E, F};\n+use a::C;\n\nfn f() {}",
    );
}

#[test]
fn overloads_are_told_apart() {
    check(
        "A.java",
        "int f(String a) {\n    return 3;\n}",
        "class A {\n    int f(int a) {\n        return 1;\n    }\n    int f(String a) {\n-        return 2;\n+        return 3;\n    }\n}",
    );
    check(
        "a.py",
        "@x.setter\ndef x(self, v):\n    self._x = abs(v)\n",
        "class A:\n    @property\n    def x(self):\n        return self._x\n    @x.setter\n    def x(self, v):\n-        self._x = v\n+        self._x = abs(v)",
    );
}

#[test]
fn exports_gain_names_and_lose_none() {
    check(
        "a.js",
        "class E extends Error {}\nfunction f() {\n  throw new E();\n}\nmodule.exports = { f, E };",
        "+class E extends Error {}\n+\nfunction f() {\n-  return 1;\n+  throw new E();\n}\n-module.exports = { f, g };\n+module.exports = { f, E, g };",
    );
    check(
        "a.js",
        "const f = () => 2;",
        "-export const f = () => 1;\n+export const f = () => 2;",
    );
}

#[test]
fn go_imports_and_constants_join_their_blocks() {
    check(
        "a.go",
        "import \"errors\"\nconst B = 3\nfunc F() error {\n\treturn errors.New(os.Args[0])\n}",
        "package a\n\nimport (\n+\t\"errors\"\n-\t\"fmt\"\n\t\"os\"\n)\n\nconst (\n\tA = 1\n-\tB = 2\n+\tB = 3\n)\n\nfunc F() error {\n-\treturn fmt.Errorf(os.Args[0])\n+\treturn errors.New(os.Args[0])\n}",
    );
}

#[test]
fn prose_is_no_patch() {
    let module = parse("a.py", "def f():\n    return 1\n");
    assert_eq!(module.with_definitions("I cannot do that."), None);
    assert_eq!(module.with_definitions("def f(:\n    return 2\n"), None);
}
