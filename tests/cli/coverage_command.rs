//! `--coverage-command`: projects that are measured by the user's own command.

use serde_json::{Value, json};

use crate::reports::lines;
use crate::support::{Model, Ran, Repo, fenced};

const PYTHON: [(&str, &str); 3] = [
    (
        "calc.py",
        "def sign(n):\n    if n < 0:\n        return -1\n    return 1\n",
    ),
    (
        "tests/test_calc.py",
        "from calc import sign\n\n\ndef test_one():\n    assert sign(1) == 1\n",
    ),
    ("pytest.ini", "[pytest]\npythonpath = .\n"),
];

const SHELL: [(&str, &str); 2] = [
    ("lib/greet.sh", "greet() {\n  echo hi\n  echo bye\n}\n"),
    (
        "measure.sh",
        "mkdir -p out\nprintf 'SF:lib/greet.sh\\nDA:2,1\\nDA:3,0\\nend_of_record\\n' >\"out/$1\"\n",
    ),
];

fn measure(repo: &Repo, command: &str, more: &[&str]) -> Ran {
    repo.run(&[&["coverage", "--json", "--coverage-command", command], more].concat())
}

fn outcomes(session: &Value) -> Vec<&str> {
    let iterations = session["iterations"].as_array().unwrap().iter();
    iterations
        .map(|it| it["outcome"].as_str().unwrap())
        .collect()
}

#[test]
fn a_detected_runner_lends_what_a_whole_session_needs() {
    let broken = ("tests/slow/test_db.py", "import no_such_driver\n");
    let repo = Repo::new(&[&PYTHON[..], &[broken]].concat());
    let tests = "from calc import sign\n\n\ndef test_two():\n    assert sign(2) > -9\n\n\ndef test_negative():\n    assert sign(-3) == -1\n";
    let model = Model::new(move |_| fenced(tests));
    let command = "coverage run --branch -m pytest --ignore tests/slow && coverage xml";
    let session = repo.session(&model.args(&["--coverage-command", command]));
    assert_eq!(
        session["coverage"]["before"],
        json!({"lines": [3, 4], "branches": [1, 2]})
    );
    assert_eq!(
        session["coverage"]["after"],
        json!({"lines": [4, 4], "branches": [2, 2]}),
        "{session:#}"
    );
    assert!(
        repo.on_branch(&session, "tests/test_calc.py")
            .contains("def test_negative")
    );
    assert_eq!(repo.git(&["status", "--porcelain"]), "");
}

#[test]
fn an_old_report_is_refused_and_the_missing_flag_named() {
    let old = r#"<coverage><packages><class filename="calc.py"><lines><line number="1" hits="1"/></lines></class></packages></coverage>"#;
    let repo = Repo::new(&[&PYTHON[..], &[("coverage.xml", old)]].concat());
    for more in [&[][..], &["--coverage-report", "coverage.xml"]] {
        measure(&repo, "pytest", more)
            .exits(3)
            .says("coverage.xml is stale")
            .says("--cov-report=xml");
    }
}

#[test]
fn a_report_is_found_by_a_usual_name_or_by_the_setting() {
    let repo = Repo::new(&SHELL);
    assert_eq!(
        lines(&measure(&repo, "sh measure.sh lcov.info", &[]).ok().json()),
        "lib/greet.sh 1/2"
    );
    measure(&repo, "sh measure.sh odd", &[])
        .exits(3)
        .says("--coverage-report");
    measure(
        &repo,
        "sh measure.sh odd",
        &["--coverage-report", "out/odd"],
    )
    .ok();
    measure(
        &repo,
        "sh measure.sh lcov.info",
        &["--coverage-report", "odd"],
    )
    .exits(3)
    .says("out/lcov.info");
    measure(&repo, "echo no compiler >&2; exit 1", &[])
        .exits(3)
        .says("no compiler");
}

#[test]
fn files_with_no_grammar_are_ranked_and_get_no_tests() {
    let repo = Repo::new(&SHELL);
    let flags = ["--coverage-command", "sh measure.sh lcov.info"];
    let ranking = repo
        .run(&[&["rank", "--json"][..], &flags].concat())
        .ok()
        .json();
    assert_eq!(ranking["targets"][0]["path"], "lib/greet.sh");
    repo.run(&Model::by_task(&[]).args(&flags))
        .exits(3)
        .says("no grammar");
}

/// JavaScript under a runner that tw-loop does not know. The commands use node:test to play it.
fn unknown_runner(reporter: &str, more_settings: &str) -> Repo {
    let command = format!(
        "node --test --experimental-test-coverage --test-reporter=lcov --test-reporter-destination=lcov.info \
         --test-reporter={reporter} --test-reporter-destination=stdout"
    );
    Repo::new(&[
        ("package.json", r#"{"scripts": {"test": "uvu"}}"#),
        (
            "tw-loop.yaml",
            &format!("coverage_command: {command}\n{more_settings}"),
        ),
        (
            "lib/calc.js",
            "exports.sign = function (n) {\n  if (n < 0) {\n    return -1;\n  }\n  return 1;\n};\n",
        ),
        ("test/calc.test.js", &test_file("is one", "sign(1), 1")),
    ])
}

fn test_file(name: &str, arguments: &str) -> String {
    format!(
        "const {{ test }} = require('node:test');\nconst assert = require('node:assert');\n\
         const {{ sign }} = require('../lib/calc');\n\ntest('{name}', () => {{\n  assert.equal({arguments});\n}});\n"
    )
}

#[test]
fn tap_or_junit_results_are_enough_for_a_proof() {
    let one_file = "test_command: node --test --test-reporter=tap {file}\ntest_results: '-'\n";
    for repo in [unknown_runner("tap", one_file), unknown_runner("junit", "")] {
        let model = Model::new(|_| fenced(&test_file("isn’t $(positive)", "sign(-3), -1")));
        let session = repo.session(&model.args(&["--max-iterations", "1"]));
        assert_eq!(outcomes(&session), ["kept"], "{session:#}");
        assert_eq!(session["iterations"][0]["proof"], "mutant");
    }
}

#[test]
fn an_exit_code_alone_proves_nothing() {
    let session = unknown_runner("dot", "").session(&Model::by_task(&[]).args(&[]));
    assert_eq!(session["branch"], Value::Null);
    let reason = session["deferred"][0]["reason"].as_str().unwrap();
    assert!(reason.contains("test_results"), "{reason}");
}
