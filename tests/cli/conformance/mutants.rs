//! `mutants` under each runner, which must name the same misses and the same weak test.
//!
//! Two tests check the same of `sign`, so one never catches a mutant first. `smoke` checks nothing.

use serde_json::Value;

use super::{lend, project, with_django};
use crate::support::Repo;

const PYTHON: &str = "def sign(n):\n    if n < 0:\n        return -1\n    return 1\n";
const UNITTEST: &str = "from unittest import TestCase

from shop.calc import sign


class SignTest(TestCase):
    def test_first(self):
        self.assertEqual([sign(-5), sign(5)], [-1, 1])

    def test_second(self):
        self.assertEqual([sign(-5), sign(5)], [-1, 1])

    def test_smoke(self):
        sign(5)
";
const JAVASCRIPT: &str =
    "function sign(n) {\n  if (n < 0) {\n    return -1;\n  }\n  return 1;\n}\n";
const JAVASCRIPT_TESTS: &str = "
it('first', () => { assert.deepEqual([sign(-5), sign(5)], [-1, 1]); });
it('second', () => { assert.deepEqual([sign(-5), sign(5)], [-1, 1]); });
it('smoke', () => { sign(5); });
";

fn with(layers: &[&str], files: &[(&str, &str)]) -> Repo {
    let repo = project(&Vec::from_iter(layers.iter().map(|layer| (*layer, ""))));
    repo.commit("Test one function", files);
    repo
}

/// Returns its log.
#[track_caller]
fn check(repo: &Repo) -> String {
    let ran = repo.run(&["mutants", "--json", "-vv"]).ok();
    let found = ran.json();
    let all = |list: &str, field: &str| -> Vec<String> {
        let text = |it: &Value| it[field].as_str().unwrap().to_lowercase();
        found[list].as_array().unwrap().iter().map(text).collect()
    };
    let (missed, weak) = (all("missed", "to"), all("weak_tests", "id"));
    assert!(
        matches!(&missed[..], [a, b] if a.contains("n <= 0") && b.contains("n < 1")),
        "{found:#}"
    );
    assert!(
        matches!(&weak[..], [it] if it.ends_with("smoke")),
        "{found:#}"
    );
    assert!(found["caught"].as_u64() >= Some(4), "{found:#}");
    assert_eq!(
        repo.git(&["status", "--porcelain", "--untracked-files"]),
        ""
    );
    ran.stderr
}

#[track_caller]
fn check_that_it_stays_loaded(repo: &Repo) {
    let log = check(repo);
    let is_start = |line: &&str| line.contains("starting") && !line.contains("\"git\"");
    let (starts, runs) = (
        log.lines().filter(is_start).count(),
        log.matches("a run ended").count(),
    );
    assert!(
        starts < runs && !log.contains("cannot stay loaded"),
        "{log}"
    );
}

fn commonjs(runner: &str, header: &str) -> Repo {
    let source = format!("{JAVASCRIPT}module.exports = {{ sign }};\n");
    let tests = format!(
        "{header}const assert = require('node:assert');\nconst {{ sign }} = require('../src/calc');\n{JAVASCRIPT_TESTS}"
    );
    with(
        &["javascript", runner],
        &[("src/calc.js", &source), ("test/calc.test.js", &tests)],
    )
}

fn as_modules(framework: &str, source: &str) -> [String; 2] {
    let imports = format!(
        "import assert from 'node:assert';\nimport {{ it }} from '{framework}';\nimport {{ sign }} from '{source}';\n"
    );
    [format!("export {JAVASCRIPT}"), imports + JAVASCRIPT_TESTS]
}

#[test]
fn unittest() {
    let files = [("shop/calc.py", PYTHON), ("tests/test_calc.py", UNITTEST)];
    check_that_it_stays_loaded(&with(&["python", "unittest"], &files));
}

#[test]
fn django() {
    let files = [("shop/calc.py", PYTHON), ("shop/tests.py", UNITTEST)];
    let repo = with(&["python", "django"], &files);
    with_django(&repo);
    check(&repo);
}

#[test]
fn jest() {
    let repo = commonjs("jest", "");
    lend(&repo, "jest");
    check_that_it_stays_loaded(&repo);
}

#[test]
fn mocha() {
    let repo = commonjs("mocha", "");
    lend(&repo, "mocha");
    check_that_it_stays_loaded(&repo);
}

#[test]
fn node_test_with_es_modules() {
    let [source, tests] = as_modules("node:test", "../src/calc.js");
    let manifest = r#"{"type": "module", "scripts": {"test": "node --test"}}"#;
    check_that_it_stays_loaded(&Repo::new(&[
        ("package.json", manifest),
        ("src/calc.js", &source),
        ("test/calc.test.js", &tests),
    ]));
}

#[test]
fn vitest() {
    let [source, tests] = as_modules("vitest", "../src/calc");
    let files = [("src/calc.ts", &*source), ("test/calc.test.ts", &tests)];
    let repo = with(&["typescript", "vitest"], &files);
    lend(&repo, "vitest");
    check_that_it_stays_loaded(&repo);
}

#[test]
fn what_a_mutant_leaves_in_a_node_process_catches_no_other() {
    let source = "const os = require('node:os');
function borrow() {
  os.borrowed += 1;
  return 1;
}
function giveBack() {
  os.borrowed -= 1;
}
function unchecked() {
  return 1;
}
module.exports = { borrow, giveBack, unchecked };
";
    let tests = "const assert = require('node:assert');
const os = require('node:os');
const { it } = require('node:test');
const { borrow, giveBack, unchecked } = require('../src/lend');
os.borrowed ??= 0;
it('balances', () => { borrow(); giveBack(); unchecked(); assert.equal(os.borrowed, 0); });
";
    let repo = Repo::new(&[
        ("package.json", r#"{"scripts": {"test": "node --test"}}"#),
        ("src/lend.js", source),
        ("test/lend.test.js", tests),
    ]);
    let found = repo.run(&["mutants", "--json"]).ok().json();
    let lines = found["missed"].as_array().unwrap().iter();
    assert_eq!(Vec::from_iter(lines.map(|it| &it["line"])), [4, 10]);
}

#[test]
fn a_second_run_under_node_takes_only_the_files_that_run_the_change() {
    let source = "exports.drain = function (items) {\n  while (items.length) {\n    items.pop();\n  }\n};\n\nexports.one = function () {\n  return 1;\n};\n";
    let header = "const assert = require('node:assert');\nconst { it } = require('node:test');\nconst calc = require('../calc');\n";
    let drain = "it('drains', () => { const items = [1]; calc.drain(items); assert.deepEqual(items, []); });\n";
    // Each run of this file is known by its two results.
    let one = "it('a', () => assert.equal(calc.one(), 1));\nit('b', () => assert.equal(calc.one(), 1));\n";
    let repo = Repo::new(&[
        ("package.json", r#"{"scripts": {"test": "node --test"}}"#),
        ("calc.js", source),
        ("test/drain.test.js", &format!("{header}{drain}")),
        ("test/one.test.js", &format!("{header}{one}")),
    ]);
    let run = || {
        let ran = repo.run(&["mutants", "--json", "-vv"]).ok();
        let runs = console::strip_ansi_codes(&ran.stderr)
            .matches("results=2")
            .count();
        (ran.json(), runs)
    };
    let (first, runs) = run();
    assert!(first["hung"].as_u64() >= Some(1) && runs > 0, "{first:#}");

    repo.write(
        "calc.js",
        source.replace("  while", "  // In place.\n  while"),
    );
    let (second, runs) = run();
    assert_eq!((runs, &second["caught"]), (0, &first["caught"]));
    assert_eq!(second["hung"], first["hung"]);

    repo.write("calc.js", source.replace("return 1", "return 2"));
    repo.run(&["mutants"]).exits(3).says("one.test.js");
}

#[test]
fn under_node_a_miss_meets_each_file_and_those_that_reach_it_plainly() {
    let source = "exports.code = function () {\n  return 0;\n};\n\nexports.unseen = function () {\n  return 'u';\n};\n\nexports.idle = function () {\n  return 3;\n};\n";
    let header = "const assert = require('node:assert');\nconst { it } = require('node:test');\nconst calc = require('../calc');\n";
    let at_exit = "it('ends well', () => { const code = calc.code(); process.on('exit', () => { process.exitCode = code; }); });\n";
    let in_child = "it('prints', () => {\n  const script = 'delete process.env.NODE_V8_COVERAGE; require(\"v8\").stopCoverage(); require(\"./calc\").unseen()';\n  assert.equal(require('node:child_process').execFileSync(process.execPath, ['-p', script]), 'u\\n');\n});\n";
    let repo = Repo::new(&[
        ("package.json", r#"{"scripts": {"test": "node --test"}}"#),
        ("calc.js", source),
        ("test/exit.test.js", &format!("{header}{at_exit}")),
        ("test/child.test.js", &format!("{header}{in_child}")),
    ]);
    let found = repo.run(&["mutants", "--json"]).ok().json();
    let missed = found["missed"].as_array().unwrap();
    assert!(
        !missed.is_empty()
            && missed
                .iter()
                .all(|it| it["function"].as_str().unwrap().ends_with("idle")),
        "{found:#}"
    );
}

#[test]
fn go_test() {
    let source =
        "package calc\n\nfunc Sign(n int) int {\n\tif n < 0 {\n\t\treturn -1\n\t}\n\treturn 1\n}\n";
    let test = |name| {
        format!(
            "\nfunc Test{name}(t *testing.T) {{\n\tif Sign(-5) != -1 || Sign(5) != 1 {{\n\t\tt.Error(\"wrong\")\n\t}}\n}}\n"
        )
    };
    let header = "package calc\n\nimport \"testing\"\n";
    let tests = [header, &test("First"), &test("Second")].concat();
    let smoke = format!("{header}\nfunc TestSmoke(t *testing.T) {{\n\tSign(5)\n}}\n");
    let files = [
        ("calc.go", source),
        ("calc_test.go", &tests),
        ("smoke_test.go", &smoke),
    ];
    check(&with(&["go"], &files));
}

#[test]
fn cargo_test() {
    let source = "pub fn sign(n: i32) -> i32 {
    if n < 0 {
        return -1;
    }
    1
}

#[cfg(test)]
mod tests {
    use super::sign;

    #[test]
    fn first() {
        assert_eq!([sign(-5), sign(5)], [-1, 1]);
    }

    #[test]
    fn second() {
        assert_eq!([sign(-5), sign(5)], [-1, 1]);
    }

    #[test]
    fn smoke() {
        sign(5);
    }
}
";
    check(&with(&["cargo"], &[("src/lib.rs", source)]));
}

#[test]
#[ignore = "slow; run scripts/test -- --ignored"]
fn maven() {
    let source = "package shop;

public class Calc {
    public static int sign(int n) {
        if (n < 0) {
            return -1;
        }
        return 1;
    }
}
";
    let test = |name| {
        format!(
            "    @Test\n    void {name}() {{\n        assertEquals(-1, Calc.sign(-5));\n        assertEquals(1, Calc.sign(5));\n    }}\n\n"
        )
    };
    let tests = format!(
        "package shop;

import static org.junit.jupiter.api.Assertions.assertEquals;

import org.junit.jupiter.api.Test;

class CalcTest {{
{}{}    @Test
    void smoke() {{
        Calc.sign(5);
    }}
}}
",
        test("first"),
        test("second")
    );
    let files = [
        ("src/main/java/shop/Calc.java", source),
        ("src/test/java/shop/CalcTest.java", &tests),
    ];
    check(&with(&["java", "junit5", "maven-junit5"], &files));
}
