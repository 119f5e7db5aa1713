//! Real runs of `go test`.

use std::time::Duration;

use insta::assert_snapshot;

use super::{detect, modules};
use crate::runner::trial::{Trial, covered, outcomes, roots};

const MODULE: (&str, &str) = ("go.mod", "module example.com/calc\n\ngo 1.21\n");
const CALC: &str = "package calc

func Sign(n int) int {
	if n < 0 {
		return -1
	}
	return 1
}

func First(items []int) int { return items[0] }

func Spin() {
	for {
	}
}
";

fn test_file(body: &str) -> String {
    format!("package calc\n\nimport \"testing\"\n\n{body}\n")
}

#[test]
fn tells_checks_from_panics_and_goes_on_after_one() {
    let tests = test_file(
        r#"
func TestPass(t *testing.T) { t.Log("fine"); Sign(1) }
func TestCheck(t *testing.T) {
	t.Log("about to check")
	t.Errorf("got %d, want 2", Sign(1))
}
func TestPanicInSource(t *testing.T) {
	t.Log("about to call")
	First(nil)
}
func TestPanicInTest(t *testing.T) { var p *int; *p = 1 }
func TestSkip(t *testing.T) { t.Skip("later") }
func TestTable(t *testing.T) {
	t.Run("good", func(t *testing.T) {})
	t.Run("bad", func(t *testing.T) { t.Fatal("wrong") })
	t.Run("crash", func(t *testing.T) { First(nil) })
}
func ExampleSign() {
	Sign(1)
	// Output: 2
}"#,
    );
    let other = (
        "util/util.go",
        "package util\n\nfunc One() int { return 1 }\n",
    );
    let trial = Trial::new(
        detect,
        &[MODULE, ("calc.go", CALC), ("calc_test.go", &tests), other],
    );
    let run = trial.suite();
    assert_snapshot!(outcomes(&run), @"
    calc_test.go::ExampleSign Failed got:  want: 2
    calc_test.go::TestCheck Failed got 1, want 2
    calc_test.go::TestPanicInSource Raised panic: runtime error: index out of range [0] with length 0
    calc_test.go::TestPanicInTest Errored panic: runtime error: invalid memory address or nil pointer dereference
    calc_test.go::TestPass Passed
    calc_test.go::TestSkip Skipped
    calc_test.go::TestTable (bad) Failed wrong
    calc_test.go::TestTable (crash) Raised panic: runtime error: index out of range [0] with length 0
    calc_test.go::TestTable (good) Passed
    ");
    assert_snapshot!(covered(&run), @"
    calc.go hit [3, 4, 7] missed [5, 6, 10, 12, 13] branches None
    util/util.go hit [] missed [3] branches None
    ");
}

#[test]
fn runs_one_test_and_its_mutants() {
    let trial = Trial::new(detect, &[MODULE, ("calc.go", CALC)]);
    assert_snapshot!(covered(&trial.suite()), @"calc.go hit [] missed [3, 4, 5, 6, 7, 10, 12, 13] branches None");

    let id = ["calc_test.go::TestSign"];
    let tests = test_file(
        "func TestSign(t *testing.T) { if Sign(-2) != -1 { t.Error(\"not negative\") } }
func TestSignOfOne(t *testing.T) { Sign(1) }
func TestHang(t *testing.T) { Spin() }",
    );
    trial.write("calc_test.go", &tests);
    let run = trial.tests(&id, |request| request.coverage = true);
    assert_eq!(outcomes(&run), "calc_test.go::TestSign Passed");
    assert_snapshot!(covered(&run), @"calc.go hit [3, 4, 5, 6] missed [7, 10, 12, 13] branches None");

    let run = trial.tests(&["calc_test.go::TestHang"], |it| {
        it.timeout = Duration::from_secs(2)
    });
    assert_eq!(outcomes(&run), "TimedOut");

    // Vet objects to this mutant, and to nothing else in it.
    trial.replace("calc.go", "n < 0", "n > 0 || n > 0");
    let run = trial.tests(&id, |request| request.warm = true);
    assert_eq!(outcomes(&run), "calc_test.go::TestSign Failed not negative");

    trial.restore();
    trial.write("calc_test.go", &format!("//go:build slow\n\n{tests}"));
    assert_eq!(outcomes(&trial.tests(&id, |_| {})), "");
    for (body, expected) in [
        ("Missing()", "Build Some(\"calc_test.go\")"),
        ("t.Logf(\"%d\", \"text\")", "Build Some(\"calc_test.go\")"),
    ] {
        trial.write(
            "calc_test.go",
            &test_file(&format!("func TestSign(t *testing.T) {{ {body} }}")),
        );
        assert_eq!(outcomes(&trial.tests(&id, |_| {})), expected);
    }
    let exits = "package calc\nimport (\"syscall\"; \"testing\")\nfunc TestSign(*testing.T) { syscall.Exit(0) }\n";
    trial.write("calc_test.go", exits);
    assert_eq!(outcomes(&trial.tests(&id, |_| {})), "NoResults");
}

#[test]
#[ignore = "slow; run scripts/test -- --ignored"]
fn fetches_testify_and_reads_its_failures() {
    let manifest = "module example.com/calc\n\ngo 1.21\n\nrequire (\n\tgithub.com/stretchr/testify v1.9.0\n)\n";
    let tests = "package calc_test

import (
	\"testing\"

	\"example.com/calc\"
	\"github.com/stretchr/testify/require\"
)

func TestSign(t *testing.T) { require.Equal(t, 2, calc.Sign(1)) }
";
    let files = [
        ("go.mod", manifest),
        ("calc.go", CALC),
        ("calc_test.go", tests),
    ];
    let fixture = crate::workspace::testing::Fixture::new(&files);
    let tidy = crate::workspace::Command::new("go").args(["mod", "tidy"]);
    assert!(tidy.cwd(&fixture.repo.root).run().unwrap().success());
    let [manifest, sums] = ["go.mod", "go.sum"]
        .map(|name| std::fs::read_to_string(fixture.repo.root.join(name)).unwrap());

    let trial = Trial::new(
        detect,
        &[("go.mod", &manifest), ("go.sum", &sums), files[1], files[2]],
    );
    let run = trial.tests(&["calc_test.go::TestSign"], |_| {});
    assert_snapshot!(outcomes(&run), @"calc_test.go::TestSign Failed Not equal: expected: 2 actual : 1");
    let home = trial.home("calc.go", None);
    assert_eq!(home.framework.name, "Go's testing package with testify");
    assert!(
        home.header.starts_with("package calc_test\n")
            && home.header.contains("\"example.com/calc\"")
    );
    let formatted =
        trial
            .package
            .runner
            .format(&trial.fixture.tree, &home.path, "package a\nfunc  f( ){}");
    assert_eq!(formatted.unwrap().unwrap(), "package a\n\nfunc f() {}\n");
}

#[test]
fn finds_each_module_that_has_code() {
    let files = [
        ("go.work", "go 1.21\n\nuse (\n\t./a // first\n)\n"),
        ("a/go.mod", "module a\n"),
        ("a/a.go", "package a\n"),
        ("a/testdata/m/go.mod", "module m\n"),
        ("a/testdata/m/m.go", "package m\n"),
        ("b/go.mod", "module \"b\"\n"),
        ("b/b.go", "package b\n"),
        ("tools/go.mod", "module tools\n"),
    ];
    assert_eq!(roots(detect, &files), ["a", "b"]);
    let found = modules::find(&crate::workspace::testing::Fixture::new(&files).tree).unwrap();
    assert!(found[0].in_workspace && !found[1].in_workspace);
}

#[test]
fn a_topic_never_changes_where_a_test_file_is_built() {
    for (stem, topic, expected) in [
        ("path", "joins", "path_joins_test.go"),
        ("path", "on_windows", "path_on_windows_cases_test.go"),
        (
            "path_linux_amd64",
            "joins",
            "path_joins_linux_amd64_test.go",
        ),
        ("linux", "joins", "linux_joins_test.go"),
    ] {
        assert_eq!(modules::test_file_name(stem, Some(topic)), expected);
    }
}

#[test]
fn vet_says_more_of_a_file_than_a_run_of_its_tests_does() {
    let test = test_file("func TestA(t *testing.T) {\n\tn := Sign(1)\n\tn = n\n}");
    let trial = Trial::new(
        detect,
        &[MODULE, ("calc.go", CALC), ("calc_test.go", &test)],
    );
    let lines = |path: &str| {
        let said = (trial.package.runner).complaints(&trial.fixture.tree, path.into());
        said.unwrap().iter().map(|it| it.line).collect::<Vec<_>>()
    };
    assert_eq!((lines("calc_test.go"), lines("calc.go")), (vec![7], vec![]));
}
