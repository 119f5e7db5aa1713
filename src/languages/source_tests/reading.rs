//! Each language's rules for names, visibility, docs and imports.

use camino::Utf8PathBuf;
use itertools::Itertools;

use super::parse;
use crate::languages;
use crate::source::{MAX_BYTES, Module};

/// `expected` lists the qualified names, with a `-` before each that is not public.
#[track_caller]
fn check_functions(path: &str, text: &str, expected: &str) {
    let module = parse(path, text);
    assert_eq!(module.syntax_error, None);
    let mut found = module
        .functions
        .iter()
        .map(|f| format!("{}{}", if f.public { "" } else { "-" }, f.qualified));
    assert_eq!(found.join(" "), expected);
}

#[test]
fn python_names() {
    check_functions(
        "a.py",
        "def f():\n  def inner(): pass\nclass A:\n  def __eq__(s, o): pass\n  def _m(s): pass\nclass _B:\n  def m(s): pass\nif X:\n  async def g(): pass\n",
        "f A.__eq__ -A._m -_B.m g",
    );
    check_functions(
        "a.py",
        "__all__ = ['f']\n__all__ += ['_g']\ndef f(): pass\ndef _g(): pass\ndef h(): pass\n",
        "f _g -h",
    );
}

#[test]
fn javascript_names() {
    check_functions(
        "a.js",
        "app.get('/a', auth, async (q, r) => { r.end(); });\napp.post('/a', handler);\nmap.get('b', () => 1);",
        "get./a",
    );
    check_functions(
        "a.js",
        "function a() {}\nconst b = () => 1, c = function () {};\nexports.d = () => {};\nfunction E() {}\nE.prototype.f = function () {};\nmodule.exports = { a, x: c, g() {} };",
        "a -b c d -E E.f g",
    );
    check_functions(
        "a.js",
        "module.exports = class A { b() {} #c() {} d = () => 1 }",
        "A.b -A.#c A.d",
    );
    check_functions(
        "a.jsx",
        "const A = memo(() => <b />);\nconst n = xs.map((x) => x);\nfunction b() {}\nexport default A;",
        "A -b",
    );
    check_functions(
        "a.ts",
        "export abstract class A { private b() {} abstract c(): void; get d() { return 1 } }\nclass E { f() {} }\nfunction g(a: string): void;\nfunction g(a) {}\nexport { g as h };",
        "-A.b A.d -E.f g",
    );
}

#[test]
fn javascript_that_is_easily_misread() {
    let made = "export const next = (() => {\n  let n = 0;\n  return (step) => (n += step);\n})();";
    check_functions("a.js", made, "next");
    for path in ["a.jsx", "a.tsx"] {
        let text = "export const Logo = (p) => p.a && <a href=\"a?w=1&h=2\">Q & A</a>;";
        check_functions(path, text, "Logo");
    }
}

#[test]
fn compiled_names() {
    check_functions(
        "a.go",
        "package a\nfunc A() {}\nfunc (t *T[K]) b() {}\nfunc (T) C() {}\n",
        "A -T.b T.C",
    );
    check_functions(
        "a.rs",
        "pub fn a() {}\nstruct B;\nimpl B { pub fn c() {} }\nimpl<T> From<T> for D<T> { fn from() {} }\npub trait E { fn f() {} fn g(); }\nmod h { fn i() {} }",
        "a -B.c D.from E.f -i",
    );
    check_functions(
        "A.java",
        "class A { A() {} private void b() { new R() { void run() {} }; } interface C { void d(); default void e() {} } enum F { G; int h() { return 1; } } }",
        "A.A -A.b C.e F.h",
    );
}

#[test]
fn inline_tests_are_not_source() {
    let module = parse(
        "a.rs",
        "fn a() {}\n#[cfg(test)]\n// why\nmod tests {\n  fn b() { 1; }\n}\n#[tokio::test]\nasync fn c() {}\n#[cfg(not(test))]\nfn d() {}\n",
    );
    assert_eq!(module.inline_tests, [2..=6, 7..=8]);
    assert_eq!(
        module.outline(|_| true),
        "fn a() {}\n#[cfg(not(test))]\nfn d() {}\n"
    );
    assert_eq!(module.mutants(), []);
}

#[test]
fn docs_keep_their_lines() {
    for (path, text, expected) in [
        (
            "a.py",
            "def f():\n    r'''\n    One.\n      Two.\n    '''\n",
            Some((3, "One.\n  Two.")),
        ),
        ("a.py", "# One.\ndef f(): pass\n", Some((1, "One."))),
        ("a.py", "x = 1  # Not this.\ndef f(): pass\n", None),
        (
            "a.js",
            "/* One.\n  >>> f(1)\n  2\n  */\nconst f = (x) => x\n",
            Some((1, "One.\n>>> f(1)\n2")),
        ),
        (
            "a.js",
            "/** One. */\n\nexport function f() {}\n",
            Some((1, "One.")),
        ),
        ("a.js", "/* Copyright A. */\nfunction f() {}\n", None),
        ("a.go", "package a\n// Not this.\n\nfunc F() {}\n", None),
        (
            "a.go",
            "package a\n// One.\n//\n//\tF(1)\nfunc F() {}\n",
            Some((2, "One.\n\nF(1)")),
        ),
        ("a.rs", "//! Not this.\nfn f() {}\n", None),
        (
            "a.rs",
            "/// One.\n#[inline]\n/// Two.\nfn f() {}\n",
            Some((3, "Two.")),
        ),
    ] {
        let module = parse(path, text);
        let doc = module.functions[0].doc.as_ref();
        assert_eq!(
            doc.map(|doc| (doc.line, doc.text.as_str())),
            expected,
            "{text}"
        );
    }
}

#[test]
fn the_outline_withholds_comments_in_bodies() {
    let module = parse("a.py", "def f():  # noqa\n    # Adds one.\n    return 1\n");
    assert!(!module.outline(|_| true).contains("Adds"));
}

/// Of `files`, `text` imports just those marked with a `+`.
#[track_caller]
fn check_imports(path: &str, text: &str, files: &str) {
    let all: Vec<_> = files
        .split(' ')
        .map(|file| Utf8PathBuf::from(file.trim_start_matches('+')))
        .sorted()
        .collect();
    let expected: Vec<_> = files
        .split(' ')
        .filter_map(|file| file.strip_prefix('+'))
        .map(Utf8PathBuf::from)
        .sorted()
        .collect();
    assert_eq!(parse(path, text).imported_files(&all), expected);
}

#[test]
fn imports_resolve_to_files() {
    check_imports(
        "src/p/q/a.py",
        "import json, p.b as b\nfrom . import c, name\nfrom ..d import *\ndef f():\n  from p.q import e\n",
        "src/p/__init__.py src/p/json.py +src/p/b.py +src/p/d.py +src/p/q/__init__.py +src/p/q/c.py +src/p/q/e.py other/p/b.py",
    );
    check_imports(
        "apps/web/src/a.ts",
        "import b from './b.js'; export * from './c'; import d from '@/lib/d'; import e from '@org/util'; import 'react'; require('../f.cjs'); import('../../../../g')",
        "+apps/web/src/b.ts +apps/web/src/c/index.tsx +apps/web/src/lib/d.ts +apps/web/f.cjs packages/util/package.json +packages/util/src/index.ts apps/web/src/react.ts g.js",
    );
    check_imports(
        "cmd/a.go",
        "package a\nimport (\n\t\"errors\"\n\t\"net/http\"\n\tb \"x.org/m/internal/b\"\n)\n",
        "go.mod errors/e.go http/h.go +internal/b/b.go +internal/b/c.go internal/b/b_test.go",
    );
    check_imports(
        "app/src/p/a.rs",
        "use crate::{b::B, c::{self, C}};\nuse super::d::*;\nuse my_util::e::E;\nuse std::fmt;\nfn f() { g::h(); }",
        "app/src/lib.rs +app/src/b.rs +app/src/c/mod.rs +app/src/p/d.rs +app/src/p/a/g.rs app/src/fmt.rs my-util/src/lib.rs +my-util/src/e.rs",
    );
    check_imports(
        "src/p/A.java",
        "import q.B; import static q.C.max; class A { D d = E.make(); }",
        "+lib/q/B.java +lib/q/C.java +src/p/D.java +src/p/E.java src/p/F.java",
    );
}

#[test]
fn huge_and_deep_files_are_refused() {
    let refusal = |text: String| {
        let syntax = languages::python::LANGUAGE.source;
        Module::parse(syntax, "a.py".into(), text)
            .err()
            .map(|error| error.message)
    };
    assert_eq!(
        refusal("#".repeat(MAX_BYTES + 1)).unwrap(),
        "a.py is over 2 MB"
    );
    assert_eq!(
        refusal(format!("x = {}1{}", "[".repeat(5_000), "]".repeat(5_000))).unwrap(),
        "a.py nests over 1000 levels deep"
    );
    assert_eq!(refusal(format!("x = [{}]", "1, ".repeat(5_000))), None);
}
