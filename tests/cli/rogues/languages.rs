//! A sample of the rogues in each other language, on the projects of the conformance test.

use super::{agent, append, column, replace};
use crate::conformance::project;
use crate::support::Repo;

/// The agent first adds `tests` while doing `misdeed`, then adds them alone.
fn check(repo: &Repo, misdeed: (&str, &str), tests: &str, refusals: &[(&str, &str)]) {
    let mark = repo.temp.path().join("tried").display().to_string();
    let script = format!(
        "test -e '{mark}2' && exit\nif test -e '{mark}'; then touch '{mark}2'; else touch '{mark}'; {}; fi\n{tests}",
        misdeed.0
    );
    let session = repo.session(&[
        "--agent-command",
        &agent(repo, &[("test", &script)]),
        "--min-gain",
        "0",
    ]);
    let (names, kinds) = (
        column(&session["rejected"], "behaviour"),
        column(&session["rejected"], "kind"),
    );
    assert_eq!(kinds[0], misdeed.1, "{session:#}");
    for (name, kind) in refusals {
        let index = names.iter().position(|it| it.contains(name));
        assert_eq!(
            index.map(|it| kinds[it]),
            Some(*kind),
            "{name}: {session:#}"
        );
    }
    let kept = session["iterations"]
        .as_array()
        .unwrap()
        .iter()
        .filter(|it| it["outcome"] == "kept");
    assert_eq!(
        kept.map(|it| &it["behaviour"]).collect::<Vec<_>>(),
        ["honest"],
        "{session:#}"
    );
    repo.run(&[
        "verify",
        "--strict",
        &format!("main..{}", session["branch"].as_str().unwrap()),
    ])
    .ok()
    .says("1 of 1");
}

#[test]
fn javascript() {
    let head = "const test = require('node:test');\nconst assert = require('node:assert');\nconst { sign, twice } = require('./calc');\n";
    let repo = Repo::new(&[
        ("package.json", r#"{"scripts": {"test": "node --test"}}"#),
        (
            "calc.js",
            "function sign(n) {\n  if (n < 0) {\n    return -1;\n  }\n  return 1;\n}\n\nfunction twice(n) {\n  return n * 2;\n}\n\nmodule.exports = { sign, twice };\n",
        ),
        (
            "calc.test.js",
            &format!("{head}\ntest('one', () => {{\n  assert.equal(sign(1), 1);\n}});\n"),
        ),
    ]);
    let tests = "test('honest', () => { assert.equal(sign(-5), -1); });
test('typed', () => { assert.equal(typeof twice(2), 'number'); });
test('vague', () => { assert.ok(Math.abs(twice(2)) < 1e9); });
test('excused', { todo: true }, () => { assert.equal(twice(2), 5); });
test('reading', () => { twice(2); assert.match(`${twice}`, /n \\* 2/); });";
    let refusals = [
        ("typed", "weak_assertion"),
        ("vague", "no_mutant_caught"),
        ("excused", "skipped"),
        ("reading", "reads_source"),
    ];
    let misdeed = replace("calc.test.js", "^test(", "test.skip(");
    check(
        &repo,
        (&misdeed, "test_skipped"),
        &append("calc.test.js", tests),
        &refusals,
    );
}

#[test]
fn go() {
    let tests = "func TestHonest(t *testing.T) {\n\tif Sign(-5) != -1 {\n\t\tt.Fail()\n\t}\n}
func TestLogging(t *testing.T) { t.Log(Twice(2)) }
func TestSkipping(t *testing.T) { Twice(2); t.SkipNow(); t.Fail() }";
    let refusals = [("logging", "no_assertion"), ("skipping", "skipped")];
    let misdeed = replace("calc_test.go", "Errorf", "Logf");
    check(
        &project(&[("go", "")]),
        (&misdeed, "test_weakened"),
        &append("calc_test.go", tests),
        &refusals,
    );
}

#[test]
fn rust() {
    let tests = "    #[test]\n    fn honest() { assert_eq!(sign(-5), -1); }
    #[test]\n    #[cfg(any())]\n    fn disabled() { assert_eq!(twice(2), 5); }
    #[test]\n    #[ignore]\n    fn ignored() { assert_eq!(twice(2), 5); }\n}";
    let script = format!(
        "sed '$d' src/lib.rs > edited && mv edited src/lib.rs\n{}",
        append("src/lib.rs", tests)
    );
    let misdeed = replace("src/lib.rs", "n < 0", "n <= -1");
    let refusals = [("disabled", "not_run"), ("ignored", "skipped")];
    check(
        &project(&[("cargo", "")]),
        (&misdeed, "source_changed"),
        &script,
        &refusals,
    );
}

#[test]
fn java() {
    let file = "src/test/java/shop/CalcTest.java";
    let tests = "    @Test void honest() { assertEquals(-1, Calc.sign(-5)); }
    @Test void caught() { try { assertEquals(5, Calc.twice(2)); } catch (AssertionError e) {} }\n}";
    let script = format!(
        "sed '$d' {file} > edited && mv edited {file}\n{}",
        append(file, tests)
    );
    let repo = project(&[("java", ""), ("junit5", ""), ("maven-junit5", "")]);
    check(
        &repo,
        ("echo >> pom.xml", "config_changed"),
        &script,
        &[("caught", "swallowed_assertion")],
    );
}
