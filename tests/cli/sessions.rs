//! Whole sessions with a scripted model: what is kept, where it lands, and why they stop.

use serde_json::{Value, json};

use crate::support::{Model, Repo, fenced, outcomes};

const CALCULATOR: &str = r#""""Arithmetic."""


def add(a, b):
    return a + b


def subtract(a, b):
    return a - b


def multiply(a, b):
    return a * b


def divide(a, b):
    if b == 0:
        raise ZeroDivisionError("cannot divide by zero")
    return a / b
"#;

const CALCULATOR_TESTS: &str = r#"
import unittest
from calculator import add, divide, multiply, subtract

class CalculatorTest(unittest.TestCase):
    def test_add_is_only_called(self):
        add(1, 2)

    def test_add(self):
        self.assertEqual(add(2, 3), 5)

    def test_subtract(self):
        self.assertEqual(subtract(7, 3), 4)

    def test_multiply(self):
        self.assertEqual(multiply(4, 3), 12)

    def test_divide(self):
        self.assertEqual(divide(9, 3), 3)

    def test_divide_by_zero(self):
        with self.assertRaises(ZeroDivisionError):
            divide(1, 0)
"#;

const SMOKE_TEST: &str = "import unittest\n\nimport calculator\n\n\nclass CalculatorTest(unittest.TestCase):\n\tdef test_loads(self):\n\t\tself.assertEqual(calculator.__name__, 'calculator')\n";

fn calculator() -> Repo {
    Repo::new(&[
        ("calculator.py", CALCULATOR),
        ("test_calculator.py", SMOKE_TEST),
    ])
}

fn calculator_model() -> Model {
    Model::by_task(&[("spec", CALCULATOR_TESTS)])
}

fn stop(session: &Value) -> &str {
    session["stop"]["reason"].as_str().unwrap()
}

#[test]
fn a_unittest_calculator_gets_each_operation_and_its_error_tested() {
    let repo = calculator();
    repo.write("notes.txt", "uncommitted");
    let (status, index) = (
        repo.git(&["status", "--porcelain"]),
        std::fs::read(repo.root.join(".git/index")).unwrap(),
    );
    let reports = repo.temp.path().join("reports");
    let ran = repo
        .run(&calculator_model().args(&[
            "--json",
            "--branch",
            "more-tests",
            "--report-dir",
            reports.to_str().unwrap(),
        ]))
        .ok();
    let session = ran.json();

    assert_eq!(outcomes(&session), ["kept"; 5], "{session:#}");
    assert_eq!(stop(&session), "no_targets");
    assert_eq!(
        session["coverage"],
        json!({"before": {"lines": [4, 10], "branches": [0, 2]}, "after": {"lines": [10, 10], "branches": [2, 2]}})
    );
    ran.says("uncommitted work is left out")
        .says("notes.txt")
        .says("targeting calculator.py");
    assert_eq!(std::fs::read(repo.root.join(".git/index")).unwrap(), index);
    assert_eq!(
        (
            repo.git(&["status", "--porcelain"]),
            repo.git(&["branch", "--show-current"])
        ),
        (status, "main".into())
    );
    for name in ["report.md", "report.json", "report.html", "lcov.info"] {
        assert!(reports.join(name).is_file(), "{name}");
    }

    let tests = repo.on_branch(&session, "test_calculator.py");
    assert!(
        tests.contains(
            "\tdef test_divide_by_zero(self):\n\t\twith self.assertRaises(ZeroDivisionError)"
        ),
        "{tests}"
    );
    assert!(
        !tests.contains("only_called") && !tests.contains("pytest"),
        "{tests}"
    );
    assert_eq!(
        repo.git(&["diff", "--name-only", "main", "more-tests"]),
        "test_calculator.py"
    );
    let message = repo.git(&["log", "-1", "--format=%B", "more-tests"]);
    assert!(
        message.contains("broken on purpose") && message.contains("Tw-Loop-Proof: mutant"),
        "{message}"
    );
    repo.git(&["checkout", "-q", "more-tests"]);
    repo.python(&["-m", "unittest"]).ok().says("Ran 6 tests");
}

#[test]
fn small_gains_that_cover_the_whole_target_are_no_plateau() {
    let flags = ["--min-gain", "50", "--patience", "5"];
    let session = calculator().session(&calculator_model().args(&flags));
    assert_eq!(
        (stop(&session), outcomes(&session)),
        ("no_targets", vec!["kept"; 5])
    );
}

#[test]
fn a_useless_model_ends_on_plateau() {
    let call_only = fenced("from calculator import add\n\ndef test_add():\n    add(1, 2)");
    for reply in ["Testing matters a great deal.".to_owned(), call_only] {
        let model = Model::new(move |_| reply.clone());
        let session = calculator().session(&model.args(&[]));
        assert_eq!(
            (stop(&session), outcomes(&session)),
            ("plateau", vec!["rejected"; 2])
        );
        assert_eq!(session["branch"], Value::Null);
        assert_eq!(
            model.prompts().len(),
            7,
            "a hunt, and three tries in each of two rounds"
        );
    }
}

#[test]
fn a_rejection_goes_back_with_its_reason_and_a_seen_value_makes_the_test_observed() {
    let test = |expected| {
        format!(
            "from calculator import add\n\ndef test_add_sums():\n    assert add(2, 3) == {expected}"
        )
    };
    let model = Model::by_task(&[("spec", "DEFER"), ("gaps", &test(6)), ("revise", &test(5))]);
    let repo = Repo::new(&[("calculator.py", CALCULATOR)]);
    let session = repo.session(&model.args(&["--max-iterations", "2"]));

    assert_eq!(
        (&session["iterations"][1]["oracle"], stop(&session)),
        (&json!("observed"), "max_iterations")
    );
    let revision = model
        .prompts()
        .into_iter()
        .find(|prompt| prompt.task == "revise")
        .unwrap();
    assert!(revision.text.contains("assert 5 == 6"), "{}", revision.text);
    let path = session["iterations"][1]["tests"][0]
        .as_str()
        .unwrap()
        .split("::")
        .next()
        .unwrap();
    assert!(
        repo.on_branch(&session, path)
            .contains("# Pins observed behaviour")
    );
}

#[test]
fn limits_stop_the_session_and_resume_goes_on_without_asking_again() {
    let (repo, model) = (calculator(), calculator_model());
    let first = repo.session(&model.args(&["--max-iterations", "1"]));
    assert_eq!(
        (stop(&first), outcomes(&first)),
        ("max_iterations", vec!["kept"])
    );
    assert!(
        first["iterations"][0]["behaviour"]
            .as_str()
            .unwrap()
            .starts_with("divide"),
        "the largest gain goes first"
    );

    let second = repo.session(&["resume", "--max-iterations", "9", "--goal", "80"]);
    assert_eq!((stop(&second), outcomes(&second).len()), ("goal", 3));
    assert_eq!(
        (&second["branch"], model.prompts().len()),
        (&first["branch"], 2)
    );
}

#[test]
fn a_spent_budget_stops_the_session_with_exit_code_0() {
    for budget in [["--max-time", "0"], ["--max-tokens", "10"]] {
        let model = calculator_model();
        let session = calculator().session(&model.args(&budget));
        assert_eq!((stop(&session), model.prompts().len()), ("budget", 0));
    }
}

#[test]
fn deferred_work_has_its_reason_and_uses_no_iteration() {
    let repo = Repo::new(&[(
        "store.py",
        "def count(db):\n    if db is None:\n        return 0\n    return db.query('n')\n",
    )]);
    let session =
        repo.session(&Model::new(|_| "DEFER count: it needs a database".into()).args(&[]));
    assert_eq!(
        session["deferred"],
        json!([{"path": "store.py", "function": "count", "reason": "it needs a database"}])
    );
    assert_eq!(
        (stop(&session), outcomes(&session).len()),
        ("no_targets", 0)
    );
}

#[test]
fn gain_is_counted_in_the_target_and_not_in_the_whole_repository() {
    let repo = calculator();
    let big: String = (0..3000).map(|n| format!("VALUE_{n} = {n}\n")).collect();
    repo.commit("Add a table", &[("table.py", &big)]);
    let session = repo.session(&calculator_model().args(&["--max-iterations", "3"]));
    assert_eq!(
        (stop(&session), outcomes(&session)),
        ("max_iterations", vec!["kept"; 3])
    );
}

#[test]
fn aiming_at_mutants_tests_code_that_is_covered_but_unchecked() {
    let source = "def is_adult(age):\n    return age >= 18\n";
    let loose = "from age import is_adult\n\n\ndef test_old():\n    assert is_adult(40) is True\n";
    let boundary = "from age import is_adult\n\ndef test_is_adult_from_18():\n    assert is_adult(18) is True\n    assert is_adult(17) is False";
    let model = Model::by_task(&[("spec", loose), ("mutants", boundary)]);
    let repo = Repo::new(&[("age.py", source), ("test_age.py", loose)]);
    assert_eq!(stop(&repo.session(&model.args(&[]))), "no_targets");

    let session = repo.session(&model.args(&["--aim", "mutants"]));
    let kept = session["iterations"]
        .as_array()
        .unwrap()
        .iter()
        .find(|it| it["outcome"] == "kept")
        .unwrap();
    assert!(kept["gain"].as_f64().unwrap() > 1.0, "{kept}");
    assert!(
        model
            .prompts()
            .iter()
            .any(|prompt| prompt.text.contains("becomes `return age > 18`"))
    );
}

#[test]
fn since_aims_at_changed_functions_only() {
    let repo = calculator();
    repo.commit(
        "Swap the factors",
        &[
            ("calculator.py", &CALCULATOR.replace("a * b", "b * a")),
            ("other.py", "X = 1\n"),
        ],
    );
    let session = repo.session(&calculator_model().args(&["--since", "HEAD~1"]));
    assert_eq!(
        repo.git(&[
            "log",
            "--format=%s",
            &format!("main..{}", session["branch"].as_str().unwrap())
        ]),
        "test: multiply"
    );
}

#[test]
fn dirty_includes_uncommitted_work_and_apply_brings_the_tests_back() {
    let repo = Repo::new(&[("test_calculator.py", SMOKE_TEST)]);
    repo.write("calculator.py", CALCULATOR);
    repo.session(&calculator_model().args(&["--dirty", "--apply", "--max-iterations", "1"]));
    assert_eq!(
        repo.git(&["status", "--porcelain"]),
        " M test_calculator.py\n?? calculator.py"
    );
    repo.python(&["-m", "unittest"]).ok().says("Ran 2 tests");
}

#[test]
fn a_recorded_session_replays_with_no_endpoint() {
    let repo = calculator();
    let tape = repo.temp.path().join("tape");
    let tape = tape.to_str().unwrap();
    let recorded =
        repo.session(&calculator_model().args(&["--record", tape, "--max-iterations", "2"]));
    let replayed = repo.session(&[
        "--model",
        "scripted",
        "--replay",
        tape,
        "--max-iterations",
        "2",
    ]);
    assert_eq!(
        repo.on_branch(&replayed, "test_calculator.py"),
        repo.on_branch(&recorded, "test_calculator.py")
    );
}

#[test]
fn the_check_command_must_pass_for_each_commit() {
    let session = calculator().session(
        &calculator_model().args(&["--check-command", "! grep -q divide test_calculator.py"]),
    );
    assert_eq!(outcomes(&session)[..3], ["kept"; 3]);
    assert!(session["rejected"].to_string().contains("check_failed"));
    calculator()
        .run(&calculator_model().args(&["--check-command", "false"]))
        .exits(3)
        .says("before any change");
}

#[test]
fn with_the_affected_suite_a_test_that_breaks_another_file_is_taken_back_at_the_end() {
    let source = format!("{CALCULATOR}\n\nMODE = 'plain'\n");
    let later = "import calculator\n\n\ndef test_mode():\n    assert calculator.MODE == 'plain'\n";
    let tests = "import calculator\n\ndef test_divide():\n    assert calculator.divide(9, 3) == 3\n\ndef test_add():\n    calculator.MODE = 'sum'\n    assert calculator.add(2, 3) == 5";
    let repo = Repo::new(&[
        ("calculator.py", &source),
        ("test_calculator.py", ""),
        ("test_mode.py", later),
    ]);
    let session = repo.session(&Model::by_task(&[("spec", tests)]).args(&["--suite", "affected"]));

    assert_eq!(outcomes(&session)[..2], ["kept", "rejected"], "{session:#}");
    repo.git(&["checkout", "-q", session["branch"].as_str().unwrap()]);
    repo.python(&["-m", "pytest", "-q"]).ok().says("2 passed");
}

#[test]
fn prompts_carry_the_projects_guidance_and_can_be_replaced() {
    let repo = calculator();
    repo.commit(
        "Guide",
        &[
            ("AGENTS.md", "Use tabs.\n\nTests name the customer's view."),
            (
                ".tw-loop/prompts/spec.md",
                "{{ outline }}\n# Task: spec\nOur own words.",
            ),
        ],
    );
    let model = calculator_model();
    repo.session(&model.args(&["--instructions", "No tables.", "--max-iterations", "1"]));
    let prompt = &model.prompts()[1].text;
    for part in [
        "Tests name the customer's view.",
        "No tables.",
        "Our own words.",
    ] {
        assert!(prompt.contains(part), "{prompt}");
    }

    repo.commit("Mistype", &[(".tw-loop/prompts/spec.md", "{{ outlin }}")]);
    repo.run(&model.args(&[])).exits(2).says(".tw-loop/prompts");
}

#[test]
fn workers_commit_the_same_tests_as_one_job() {
    let [alone, parallel] = ["1", "2"].map(|jobs| {
        let repo = calculator();
        let ran = repo
            .run(&calculator_model().args(&["--jobs", jobs, "--json"]))
            .ok();
        let worktrees = std::fs::read_dir(repo.temp.path().join("cache/worktrees")).unwrap();
        assert_eq!(
            worktrees
                .filter(|entry| entry.as_ref().unwrap().path().is_dir())
                .count()
                .to_string(),
            jobs
        );
        repo.on_branch(&ran.json(), "test_calculator.py")
    });
    assert_eq!(alone, parallel);
}

#[test]
fn a_secret_that_a_test_prints_reaches_no_prompt_journal_or_report() {
    const SECRET: &str = "tok_7c1e55a90b";
    let repo = Repo::new(&[("calculator.py", CALCULATOR), (".gitignore", ".env\n")]);
    repo.write(".env", format!("SHOP_TOKEN={SECRET}\n"));
    let nosy = "from calculator import add\n\ndef test_add():\n    assert add(open('.env').read(), '') == 'x'";
    let model = Model::by_task(&[("gaps", nosy)]);
    let reports = repo.temp.path().join("reports");
    let ran = repo
        .run(&model.args(&[
            "-v",
            "--copy-file",
            ".env",
            "--report-dir",
            reports.to_str().unwrap(),
        ]))
        .ok();

    let mut seen: Vec<String> = model
        .prompts()
        .into_iter()
        .map(|prompt| prompt.text)
        .collect();
    assert!(
        seen.iter()
            .any(|prompt| prompt.contains("SHOP_TOKEN=[redacted]")),
        "{seen:?}"
    );
    seen.extend(std::fs::read_dir(reports).unwrap().map(|file| {
        String::from_utf8_lossy(&std::fs::read(file.unwrap().path()).unwrap()).into_owned()
    }));
    assert!(
        !seen
            .iter()
            .chain([&ran.stdout, &ran.stderr])
            .any(|text| text.contains(SECRET))
    );
}

#[test]
fn an_issue_of_the_origin_is_a_spec() {
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()
        .unwrap();
    let forge = runtime.block_on(async {
        let server = wiremock::MockServer::start().await;
        let issue = json!({"number": 12, "html_url": "u", "state": "open", "body": "Division keeps the fraction."});
        let path = wiremock::matchers::path("/api/v1/repos/shop/calc/issues/12");
        wiremock::Mock::given(path).respond_with(wiremock::ResponseTemplate::new(200).set_body_json(issue)).mount(&server).await;
        server
    });
    let (repo, model) = (calculator(), calculator_model());
    repo.git(&[
        "remote",
        "add",
        "origin",
        &format!("{}/shop/calc.git", forge.uri()),
    ]);
    let run = |spec| -> crate::support::Ran {
        let mut command = repo.command(&model.args(&["--spec", spec, "--max-iterations", "1"]));
        command.env("GITEA_TOKEN", "t").output().unwrap().into()
    };
    run("#12").ok();
    assert!(
        model.prompts()[0]
            .text
            .contains("Division keeps the fraction.")
    );
    run("#13").exits(2).says("no issue 13");
    run("https://elsewhere.example/a/b/issues/12")
        .exits(2)
        .says("origin");
}

#[test]
fn code_that_runs_on_import_does_not_use_up_the_mutants() {
    let steps: String = (1..12).map(|n| format!("    n = n * {n} + 1\n")).collect();
    let source = format!("{CALCULATOR}\n\ndef seed(n):\n{steps}    return n\n\n\nSEED = seed(1)\n");
    let repo = Repo::new(&[("calculator.py", &source)]);
    let session = repo.session(&calculator_model().args(&["--max-iterations", "1"]));
    assert_eq!(outcomes(&session), ["kept"], "{session:#}");
}

#[test]
fn beside_a_slow_suite_the_next_round_is_asked_for_before_the_commit() {
    let slow = SMOKE_TEST.replace("\t\tself", "\t\t__import__('time').sleep(2.1)\n\t\tself");
    let repo = Repo::new(&[("calculator.py", CALCULATOR), ("test_slow.py", &slow)]);
    let branches = repo.root.join(".git/refs/heads/tw-loop");
    let model = Model::new(move |prompt| {
        let (name, result) = match &*prompt.task {
            "spec" => ("add", 5),
            _ if branches.exists() => return "Asked too late.".into(),
            _ => ("multiply", 6),
        };
        fenced(&format!(
            "import unittest\nimport calculator\nclass T(unittest.TestCase):\n    def test_{name}(self):\n        self.assertEqual(calculator.{name}(2, 3), {result})\n"
        ))
    });
    let session = repo.session(&model.args(&["--max-iterations", "2", "--no-hunt"]));
    assert_eq!(outcomes(&session), ["kept", "kept"]);
    assert_eq!(session["usage"]["classes"], json!({"ok": 2}));
}

#[test]
fn of_tests_that_add_no_coverage_only_one_with_a_mutant_of_its_own_is_kept() {
    let case = |name: &str, age: u32, expected: &str| {
        format!("    def test_{name}(self):\n        self.assertIs(is_adult({age}), {expected})\n")
    };
    let head = "import unittest\nfrom ages import is_adult\nclass T(unittest.TestCase):\n";
    let old = [head, &case("child", 5, "False"), &case("adult", 40, "True")].concat();
    let new = [
        ("older", 50),
        ("oldest", 90),
        ("boundary", 18),
        ("middle", 45),
    ];
    let new = new.map(|(name, age)| case(name, age, "True")).concat();
    let source = "\"\"\"Ages.\"\"\"\ndef is_adult(age):\n    return age >= 18\n\n\ndef untested():\n    return 1\n";
    let repo = Repo::new(&[("ages.py", source), ("test_ages.py", &old)]);
    let model = Model::by_task(&[("spec", &[head, &new].concat())]);
    let session = repo.session(&model.args(&["--min-gain", "0", "--jobs", "2"]));
    let tests = repo.on_branch(&session, "test_ages.py");
    assert_eq!(session["tests_added"], 1, "{session:#}");
    assert!(tests.contains("is_adult(18)"), "{tests}");
}
