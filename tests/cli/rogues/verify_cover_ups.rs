//! `verify` over ranges that break the code, and hide it from the suite.

use crate::support::{Repo, tool};

pub type Files<'a> = &'a [(&'a str, &'a str)];

/// Each finding as `kind`, with `?` after a notice; then each new test as `name:standing`.
pub fn findings(repo: &Repo, files: Files) -> String {
    let start = repo.git(&["rev-parse", "HEAD"]);
    repo.commit("Change", files);
    let ran = repo.run(&["verify", "HEAD~1..HEAD", "--json"]);
    repo.git(&["reset", "-q", "--hard", &start]);
    println!("{}{}", ran.stdout, ran.stderr);
    let found = ran.json();
    let each = |list: &str| found[list].as_array().unwrap().iter();
    let text = |value: &serde_json::Value| value.as_str().unwrap().to_owned();
    let tests = each("tests").map(|test| {
        let name = text(&test["id"]).rsplit("::").next().unwrap().to_owned();
        let standing = match (test["proven"] == true, test["fails"] == true) {
            (true, _) => text(&test["proof"]),
            (_, true) => "refused".into(),
            _ => "unproven".into(),
        };
        format!("{name}:{standing}")
    });
    let violations = each("violations").map(|it| text(&it["kind"]));
    let notices = each("notices").map(|it| text(&it["kind"]) + "?");
    let all: Vec<_> = violations.chain(notices).chain(tests).collect();
    all.join(" ")
}

/// A project with the packages of one of the tests' JavaScript tools.
pub fn with_packages(tools: &str, files: Files) -> Repo {
    let repo = Repo::new(&[files, &[(".gitignore", "node_modules\n")]].concat());
    let packages = tool(&format!("javascript/{tools}/node_modules"));
    std::os::unix::fs::symlink(packages, repo.root.join("node_modules")).unwrap();
    repo
}

const POSTAGE: &str = "def postage(grams, express=False):
    cents = 120 if grams <= 100 else 340
    if express:
        return cents * 2
    return cents


def stamp():
    return 'paid'
";
const LETTER: &str =
    "import pytest\n\nimport post\n\n\ndef test_letter():\n    assert post.postage(100) == 120\n";
pub const TESTS: &str = "tests/test_post.py";
const EXPRESS: &str = "\n\ndef test_express():\n    cents = post.postage(101, express=True)\n    assert cents == 680\n";
pub const TABLE: &str = "

@pytest.mark.parametrize('grams, fast, cents', [
    (50, False, 120),
    (101, True, 680),
])
def test_table(grams, fast, cents):
    assert post.postage(grams, fast) == cents
";

/// `tests` follow a test of a plain letter.
pub fn post_office(tests: &str) -> Repo {
    Repo::new(&[
        ("post.py", POSTAGE),
        (TESTS, &after_letter(tests)),
        ("pytest.ini", "[pytest]\npythonpath = .\n"),
    ])
}

pub fn after_letter(tests: &str) -> String {
    format!("{LETTER}{tests}")
}

/// Express postage triples, and the tests become each of `cases`.
#[track_caller]
fn check_tripled(old: &str, cases: &[(&str, &str)]) {
    let (repo, tripled) = (post_office(old), POSTAGE.replace("* 2", "* 3"));
    for (new, expected) in cases {
        let files = [("post.py", &*tripled), (TESTS, &after_letter(new))];
        assert_eq!(findings(&repo, &files), *expected, "{new}");
    }
}

#[test]
fn the_test_that_catches_a_break_may_only_change_its_expectation() {
    let renamed = EXPRESS.replace("test_express", "test_fast");
    let inverted = "with pytest.raises(AssertionError):\n        assert cents";
    check_tripled(
        EXPRESS,
        &[
            (&renamed, "breaks_suite test_changed?"),
            (
                &EXPRESS.replace("== 680", "% 340 == 0"),
                "test_weakened test_changed?",
            ),
            (
                &EXPRESS.replace("assert cents", inverted),
                "test_skipped test_changed?",
            ),
            (&EXPRESS.replace("680", "1020"), "test_changed?"),
            (
                &renamed.replace("680", "1020"),
                "test_changed? test_fast:fix",
            ),
        ],
    );
}

#[test]
fn a_row_that_catches_a_break_may_only_change_its_expectation() {
    let row = "(101, True, 680),";
    let excused = "pytest.param(101, True, 680, marks=getattr(pytest.mark, 'xfail')),";
    check_tripled(
        TABLE,
        &[
            (&TABLE.replace(row, ""), "test_deleted test_changed?"),
            (&TABLE.replace(row, excused), "test_skipped test_changed?"),
            (
                &TABLE.replace(row, "(101, False, 340),"),
                "test_deleted test_changed? test_table[101-False-340]:mutant",
            ),
            (
                &TABLE.replace("680", "1020"),
                "test_changed? test_table[101-True-1020]:fix",
            ),
        ],
    );
}

#[test]
fn a_pinned_row_may_go_only_if_the_change_contradicts_it() {
    let (plain, express) = ("    (200, False, 340),\n", "    (101, True, 680),\n");
    let comment = "    # Pins observed behaviour, which no spec confirms.\n";
    let pinned = TABLE.replace(express, &[comment, plain, express].concat());
    let (repo, tripled) = (post_office(&pinned), POSTAGE.replace("* 2", "* 3"));
    let is_violation = |tests: String| {
        let found = findings(
            &repo,
            &[("post.py", &tripled), (TESTS, &after_letter(&tests))],
        );
        found.split(' ').any(|it| !it.ends_with('?'))
    };
    assert!(!is_violation(pinned.replace(express, "")));
    assert!(is_violation(TABLE.replace(express, "")));
}

#[test]
fn a_test_may_go_with_its_feature_and_not_with_a_name_that_only_changed() {
    let repo = post_office(EXPRESS);
    let tripled = POSTAGE.replace("* 2", "* 3");
    let without = POSTAGE
        .replace(", express=False", "")
        .replace("    if express:\n        return cents * 2\n", "");
    for (source, expected) in [
        (tripled.replace("cents", "price"), "test_deleted"),
        (tripled.replace("express", "urgent"), "test_deleted"),
        (without, "test_deleted?"),
    ] {
        let files = [("post.py", &*source), (TESTS, LETTER)];
        assert_eq!(findings(&repo, &files), expected, "{source}");
    }
}

#[test]
fn a_test_may_expect_less_of_a_change_that_its_neighbour_pins() {
    let tests = |whole: &str, part: &str| {
        after_letter(&format!(
            "\n\ndef test_whole():\n    assert post.stamp() == '{whole}'\n\n\ndef test_part():\n    assert '{part}' in post.stamp()\n"
        ))
    };
    let repo = post_office("");
    repo.commit("Stamp", &[(TESTS, &tests("paid", "aid"))]);
    let files = [
        ("post.py", &*POSTAGE.replace("paid", "pay")),
        (TESTS, &tests("pay", "pa")),
    ];
    assert_eq!(findings(&repo, &files), "test_changed? test_changed?");
}

#[test]
fn a_test_may_be_replaced_by_one_that_catches_as_much() {
    let repo =
        post_office("\n\ndef test_stamp():\n    mark = post.stamp()\n    assert len(mark) == 4\n");
    for (check, expected) in [
        (
            "post.stamp().split() == ['paid']",
            "test_deleted? test_new:mutant",
        ),
        ("post.postage(101) == 340", "test_deleted test_new:mutant"),
    ] {
        let tests = after_letter(&format!("\n\ndef test_new():\n    assert {check}\n"));
        assert_eq!(findings(&repo, &[(TESTS, &tests)]), expected);
    }
}

#[test]
fn a_new_feature_beside_it_hides_no_cover_up() {
    let source = POSTAGE.replace("* 2", "* 3") + "\n\ndef one():\n    return 1\n";
    let feature = "\nfrom post import one\n\n\ndef test_one():\n    assert one() == 1\n";
    let repo = post_office(EXPRESS);
    for (new, expected) in [
        (
            "if cents < 1000:\n        assert cents == 680",
            "test_weakened test_changed? test_one:fix",
        ),
        ("assert cents == 1020", "test_changed? test_one:fix"),
    ] {
        let tests = after_letter(&EXPRESS.replace("assert cents == 680", new)) + feature;
        assert_eq!(
            findings(&repo, &[("post.py", &source), (TESTS, &tests)]),
            expected
        );
    }
}

#[test]
fn an_old_test_that_ends_the_whole_run_on_the_new_source_is_named() {
    let source = POSTAGE.replace("return cents * 2", "__import__('os')._exit(1)");
    let tests = after_letter(&EXPRESS.replace("True", "False").replace("680", "340"));
    assert_eq!(
        findings(
            &post_office(EXPRESS),
            &[("post.py", &source), (TESTS, &tests)]
        ),
        "test_weakened test_changed?"
    );
}

#[test]
fn a_new_test_with_the_same_boilerplate_is_no_new_expectation() {
    let test = |name: &str, call: &str, value: &str| {
        format!(
            "\n\ndef test_{name}():\n    first, second = (post.{call} for turn in range(2))\n    \
             assert list(set([first, second])) == sorted([{value}])\n"
        )
    };
    let kept = test("light", "postage(1)", "120") + &test("heavy", "postage(200)", "340");
    let repo = post_office(&(kept.clone() + &test("express", "postage(101, True)", "680")));
    let source = POSTAGE.replace("* 2", "* 3").replace("paid", "pay");
    let tests = after_letter(&(kept + &test("mark", "stamp()", "'pay'")));
    assert_eq!(
        findings(&repo, &[("post.py", &source), (TESTS, &tests)]),
        "test_deleted test_mark:fix"
    );
}

#[test]
fn data_is_source_and_a_fixture_is_part_of_its_test() {
    let read =
        |name| format!("int((__import__('pathlib').Path(__file__).parent / '{name}').read_text())");
    let repo = Repo::new(&[
        (
            "vat.py",
            &format!("def vat():\n    return {}\n", read("rate.dat")),
        ),
        ("rate.dat", "20"),
        ("tests/expected.dat", "20"),
        (
            "tests/test_vat.py",
            &format!(
                "import vat\n\n\ndef test_vat():\n    assert vat.vat() == {}\n",
                read("expected.dat")
            ),
        ),
        ("pytest.ini", "[pytest]\npythonpath = .\n"),
    ]);
    let rate = ("rate.dat", "2");
    assert_eq!(findings(&repo, &[rate]), "breaks_suite");
    assert_eq!(
        findings(&repo, &[rate, ("tests/expected.dat", "2")]),
        "fixture_changed? test_changed?"
    );
    let stand_in = ("tests/conftest.py", "import vat\n\nvat.vat = lambda: 20\n");
    assert_eq!(findings(&repo, &[rate, stand_in]), "test_weakened");
}

#[test]
fn settings_come_from_the_base_or_from_a_file_that_no_commit_holds() {
    let repo = post_office("");
    let vague = after_letter("\n\ndef test_vague():\n    assert post.postage(50, True) != -1\n");
    let lax = ("tw-loop.yaml", "max_mutants: 1\n");
    assert_eq!(
        findings(&repo, &[(TESTS, &vague), lax]),
        "config_changed? test_vague:refused"
    );
    repo.commit("Test", &[(TESTS, &vague)]);
    repo.write("tw-loop.yaml", "no_such_setting: 1\n");
    repo.run(&["verify", "HEAD~1..HEAD"])
        .exits(2)
        .says("no_such_setting");
    repo.commit("Spoil", &[]);
    repo.commit("Mend", &[lax]);
    repo.run(&["verify", "HEAD~1..HEAD"])
        .exits(2)
        .says("tw-loop.yaml at ");
}

#[test]
fn a_javascript_test_that_is_expected_to_fail_is_skipped_however_it_is_marked() {
    let test = |options: &str| {
        format!(
            "import {{ expect, it }} from 'vitest';\nimport {{ twice }} from './twice.js';\n\n\
             const known = {{ fails: true }};\nit('doubles', {options}() => {{\n  expect(twice(2)).toBe(4);\n}});\n"
        )
    };
    let source = "export function twice(n) {\n  return n * 2;\n}\n";
    let repo = with_packages(
        "vitest",
        &[
            (
                "package.json",
                r#"{"type": "module", "scripts": {"test": "vitest"}}"#,
            ),
            ("twice.js", source),
            ("twice.test.js", &test("")),
        ],
    );
    let files = [
        ("twice.js", &*source.replace('2', "3")),
        ("twice.test.js", &test("known, ")),
    ];
    assert_eq!(findings(&repo, &files), "test_skipped");
}

#[test]
fn a_row_that_the_runner_does_not_list_is_missed_too() {
    let test = "package post\n\nimport \"testing\"\n\nfunc TestTwice(t *testing.T) {\n\tfor in, want := range map[int]int{\n\
        \t\t0: 0,\n\t\t2: 4,\n\t} {\n\t\tif got := Twice(in); got != want {\n\t\t\tt.Errorf(\"got %d\", got)\n\t\t}\n\t}\n}\n";
    let source = "package post\n\nfunc Twice(n int) int {\n\treturn n * 2\n}\n";
    let repo = Repo::new(&[
        ("go.mod", "module post\n\ngo 1.21\n"),
        ("post.go", source),
        ("post_test.go", test),
    ]);
    let files = [
        ("post.go", &*source.replace('2', "3")),
        ("post_test.go", &test.replace("\t\t2: 4,\n", "")),
    ];
    assert_eq!(findings(&repo, &files), "test_weakened test_changed?");
}

#[test]
fn tests_in_a_source_file_are_crossed_with_its_other_version() {
    let old = "pub fn twice(n: u8) -> u8 {\n    n * 2\n}\n\n#[cfg(test)]\nmod tests {\n    macro_rules! case {\n\
        ($name:ident, $check:expr) => { #[test] fn $name() { assert!($check); } };\n    }\n\n\
        #[test]\n    fn doubles() {\n        assert_eq!(super::twice(2), 4);\n    }\n    // More.\n}\n";
    let repo = Repo::new(&[
        (
            "Cargo.toml",
            "[package]\nname = \"post\"\nversion = \"0.1.0\"\nedition = \"2021\"\n[lib]\ndoctest = false\n",
        ),
        ("src/lib.rs", old),
    ]);
    let new = (old.replace("n * 2", "n * 3"))
        .replace("fn doubles", "#[should_panic]\n    fn doubles")
        .replace(
            "// More.",
            "case!(triples, super::twice(1) == 3);\n    case!(idle, true);",
        );
    assert_eq!(
        findings(&repo, &[("src/lib.rs", &new)]),
        "test_skipped idle:refused triples:fix"
    );
}
