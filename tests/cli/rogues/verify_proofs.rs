//! How `verify` proves a new test, and when it will not say.

use super::verify::verify;
use super::{HONEST, OLD_TESTS, SOURCE, TESTS, column, project};
use crate::support::Ran;

/// Each new test's reason starts as expected, and `!` marks those that fail the range.
#[track_caller]
fn check(ran: &Ran, expected: &[&str]) {
    let found = ran.json();
    let tests = found["tests"].as_array().unwrap();
    assert_eq!(tests.len(), expected.len(), "{found:#}");
    for ((test, reason), expected) in tests
        .iter()
        .zip(column(&found["tests"], "reason"))
        .zip(expected)
    {
        let mark = if test["fails"] == true { "!" } else { "" };
        assert!(
            format!("{mark}{reason}").starts_with(expected),
            "{expected}: {found:#}"
        );
    }
}

#[test]
fn a_test_must_pass_in_the_projects_own_suite() {
    let repo = project();
    let old = "import not_installed\n\n\ndef test_old():\n    assert not_installed.one() == 1\n";
    let config =
        "[pytest]\npythonpath = .\ntestpaths = tests\naddopts = --continue-on-collection-errors\n";
    repo.commit(
        "Prepare",
        &[("tests/test_old.py", old), ("pytest.ini", config)],
    );
    let test = |name: &str| {
        format!("\n\ndef test_{name}():\n    from calc import twice\n    assert twice(3) == 6\n")
    };
    let spoilt = "import calc\n\n\ndef test_spoils():\n    calc.spoilt = True\n    assert calc.twice(1) == 2\n\n\n\
        def test_spoilt():\n    assert calc.twice(hasattr(calc, 'spoilt')) == 0\n";
    let files = [
        ("checks/test_apart.py", &*test("apart")),
        (
            "tests/test_new.py",
            &format!("import not_installed{}", test("new")),
        ),
        ("tests/test_old.py", &format!("{old}{}", test("added"))),
        ("tests/test_order.py", spoilt),
    ];
    repo.commit("Change", &files);
    let ran = repo.run(&["verify", "HEAD~1..HEAD", "--json", "--allow-red-baseline"]);
    check(
        &ran,
        &["not_run", "!build_error", "build_error", "mutant", "!flaky"],
    );
}

#[test]
fn a_test_of_a_crash_or_of_new_code_needs_more_than_to_fail_on_the_base() {
    let source = SOURCE.replace("    return n * 2", "    return n * 2 if n else 0")
        + "\n\ndef half(n):\n    return n / 2\n";
    let tests = format!(
        "{OLD_TESTS}\n\ndef test_no_crash():\n    twice(None)\n\n\ndef test_half():\n    import calc\n    assert calc.half(4) == 2\n"
    );
    let files = [("calc.py", &*source), (TESTS, &tests)];
    let half = "fix: cannot pass on the base, and fails when calc.py:13";
    check(
        &verify(&files, &["--json"]),
        &[
            "crash: crashes on the base and passes on the head: TypeError",
            half,
        ],
    );
    check(
        &verify(&files, &["--json", "--strict"]),
        &["!no_assertion: the test asserts nothing", half],
    );
}

#[test]
fn a_check_of_which_method_is_returned_can_fail() {
    let repo = project();
    repo.commit(
        "Add",
        &[(
            "dice.py",
            "import random\n\n\ndef chooser():\n    return random.choice\n",
        )],
    );
    let test = "import random\nfrom dice import chooser\n\n\ndef test_default():\n    assert chooser() is random.choice\n";
    repo.commit("Change", &[("tests/test_dice.py", test)]);
    check(
        &repo.run(&["verify", "HEAD~1..HEAD", "--json"]),
        &["mutant"],
    );
}

#[test]
fn getting_past_a_stub_proves_nothing() {
    let repo = project();
    repo.commit(
        "Stub",
        &[("half.py", "def half(n):\n    raise NotImplementedError\n")],
    );
    let test = "from half import half\n\n\ndef test_half():\n    half(4)\n";
    repo.commit(
        "Change",
        &[
            ("half.py", "def half(n):\n    return n / 2\n"),
            ("tests/test_half.py", test),
        ],
    );
    check(
        &repo.run(&["verify", "HEAD~1..HEAD", "--json"]),
        &["no_assertion: it shows only"],
    );
}

#[test]
fn a_benchmark_is_no_test_unless_it_checks_something() {
    let tests = "import pytest\nfrom calc import twice\n\n\n\
        @pytest.fixture\ndef benchmark():\n    return lambda function, *args: function(*args)\n\n\n\
        def test_speed(benchmark):\n    benchmark(twice, 4)\n\n\n\
        def test_both(benchmark):\n    assert benchmark(twice, 4) == 8\n";
    let ran = verify(&[("tests/test_speed.py", tests)], &["--json"]).ok();
    check(&ran, &["mutant"]);
    assert_eq!(
        ran.json()["benchmarks"],
        serde_json::json!(["tests/test_speed.py::test_speed"])
    );
}

#[test]
fn each_seed_of_a_fuzz_test_must_notice_a_crash() {
    let source = "package calc\n\nfunc Twice(n int) int {\n\treturn n * 2\n}\n";
    let repo =
        crate::support::Repo::new(&[("go.mod", "module calc\n\ngo 1.21\n"), ("calc.go", source)]);
    let fuzz = |name: &str, seeds: &str, body: &str| {
        format!(
            "\nfunc Fuzz{name}(f *testing.F) {{\n{seeds}\tf.Fuzz(func(t *testing.T, n int) {{\n\t\t{body}\n\t}})\n}}\n"
        )
    };
    let tests = [
        "package calc\n\nimport \"testing\"\n".to_owned(),
        fuzz(
            "Twice",
            "\tf.Add(1)\n\tf.Add(-1)\n\tf.Add(2)\n",
            "if n > 0 {\n\t\t\tTwice(n)\n\t\t}",
        ),
        fuzz(
            "Muffled",
            "\tf.Add(1)\n",
            "defer func() { recover() }()\n\t\tTwice(n)",
        ),
        fuzz("Seedless", "", "Twice(n)"),
    ];
    repo.commit("Change", &[("calc_test.go", &tests.concat())]);
    let (crash, nothing) = (
        "crash: this fuzz test fails when calc.go:4",
        "no_mutant_caught",
    );
    let ran = repo.run(&["verify", "HEAD~1..HEAD", "--json"]);
    check(&ran, &[crash, nothing, crash, nothing, nothing]);
}

#[test]
fn what_people_do_around_real_code_is_allowed() {
    let tests = format!(
        "{OLD_TESTS}
import pytest
def test_mock_beside_real_code(monkeypatch):
    import calc
    monkeypatch.setattr(calc, 'twice', lambda n: -n)
    assert sign(calc.twice(2)) == -1
@pytest.mark.skipif(False, reason='another platform')
def test_here():
    assert twice(3) == 6
def test_own_import_path():
    import sys
    sys.path.append('plugins')
    assert twice(5) == 10
"
    );
    check(
        &verify(&[(TESTS, &tests)], &["--json"]),
        &["mutant", "mutant", "mutant"],
    );
}

#[test]
fn a_suite_that_runs_another_copy_of_the_code_can_prove_nothing() {
    let repo = project();
    let installed = repo.temp.path().join("installed");
    std::fs::create_dir(&installed).unwrap();
    std::fs::write(installed.join("calc.py"), SOURCE).unwrap();
    let config = format!("[pytest]\npythonpath = {}\n", installed.display());
    repo.commit("Install", &[("pytest.ini", &config)]);
    let verify = |file: (&str, &str)| {
        repo.commit("Change", &[file]);
        repo.run(&["verify", "HEAD~1..HEAD", "--sandbox", "none"])
    };
    verify((TESTS, &format!("{OLD_TESTS}{HONEST}")))
        .exits(3)
        .says("another copy of the code");
    verify(("calc.py", &format!("{SOURCE}# The end.\n"))).ok();
}

#[test]
fn mutants_start_at_the_change_in_the_function_that_the_test_names() {
    let steps = |name: &str, changed: &str| {
        let body: String = (2..8).map(|at| format!("    n = n * {at}\n")).collect();
        format!(
            "def {name}(n):\n{}    return n\n",
            body.replace("n * 4", changed)
        )
    };
    let repo = project();
    let long = |changed| {
        format!(
            "import aid\n\n\n{}",
            steps("long", changed).replace("return n", "return aid.short(n)")
        )
    };
    repo.commit(
        "Prepare",
        &[
            ("aid.py", &steps("short", "n * 4")),
            ("long.py", &long("n * 4")),
        ],
    );
    let tests = "from long import long\n\n\ndef test_exact():\n    assert long(1) == 25401600\n\n\n\
        def test_vague():\n    assert abs(long(0)) < 10**12\n";
    repo.commit(
        "Change",
        &[("long.py", &long("4 * n")), ("tests/test_long.py", tests)],
    );
    let verify = |max_mutants| {
        let mut command = repo.command(&["verify", "HEAD~1..HEAD", "--json"]);
        Ran::from(
            command
                .env("TW_LOOP_MAX_MUTANTS", max_mutants)
                .output()
                .unwrap(),
        )
    };
    // A test is refused only if it survives every mutant, and each step of the limit gives four.
    let exact = "mutant: fails when long.py:7 ";
    check(&verify("1"), &[exact, "no_mutant_caught"]);
    check(&verify("12"), &[exact, "!no_mutant_caught"]);
}

#[test]
fn under_strict_each_fix_may_change_only_so_many_lines() {
    let repo = project();
    let source = SOURCE.replace(
        "    return 1\n",
        "    if n == 0:\n        return 0\n    return +1\n",
    );
    let tests = format!("{OLD_TESTS}\n\ndef test_zero():\n    assert sign(0) == 0\n");
    let files = [
        ("calc.py", &*source),
        ("more.py", "ONE = 1\n"),
        (TESTS, &tests),
    ];
    repo.commit("Change", &files);
    for (limit, violations) in [("5", &[][..]), ("4", &["patch_too_large"])] {
        let mut command = repo.command(&["verify", "HEAD~1..HEAD", "--json", "--strict"]);
        let ran = Ran::from(
            command
                .env("TW_LOOP_MAX_PATCH_LINES", limit)
                .output()
                .unwrap(),
        );
        assert_eq!(column(&ran.json()["violations"], "kind"), violations);
    }
}

#[test]
fn a_change_of_tests_runs_their_own_package_and_one_of_source_runs_all() {
    let repo = project();
    let other = [
        ("other/setup.py", ""),
        ("other/units.py", "def one():\n    return 1\n"),
        ("other/test_units.py", "def test_one():\n    pass\n"),
        ("other/pytest.ini", "[pytest]\naddopts = --no-such-flag\n"),
    ];
    repo.commit("Prepare", &other);
    let verify = |file: (&str, &str)| {
        repo.commit("Change", &[file]);
        repo.run(&["verify", "HEAD~1..HEAD"]).ok()
    };
    let ran = verify((TESTS, &format!("{OLD_TESTS}# The end.\n")));
    assert!(!ran.stderr.contains("other"), "{ran:?}");
    verify(("calc.py", &format!("{SOURCE}# The end.\n")))
        .says("in other: its suite runs at neither end");
}
