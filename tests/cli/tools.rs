//! A model searches, reads and runs code; what it may see depends on what it is asked.

use serde_json::{Value, json};

use crate::support::{Model, Prompt, Repo, fenced, outcomes};

const TOKEN: &str = "tok-7f3a9c21e5x";
const FEES: &str = "from rates import Rate, lookup\n\n\ndef fee(amount, rate: Rate):\n    \"\"\"The fee is the amount times the rate's percentage.\"\"\"\n    share = lookup(rate.name)\n    return amount * share // 100\n";
const RATES: &str = "class Rate:\n    def __init__(self, name):\n        self.name = name\n\n\ndef lookup(name):\n    return {'gold': 5}[name]\n\n\ndef unrelated():\n    return 1\n";
const OLD_TESTS: &str = "import pytest\n\nfrom rates import Rate\n\n\n@pytest.fixture\ndef gold():\n    return Rate('gold')\n\n\ndef test_first(gold):\n    assert gold.name\n\n\ndef test_name(gold):\n    assert gold.name == 'gold'\n";
const TEST: &str =
    "from fees import fee\n\ndef test_fee_takes_a_share(gold):\n    assert fee(200, gold) == 10\n";

fn fees(source: &str) -> Repo {
    Repo::new(&[
        ("fees.py", source),
        ("rates.py", RATES),
        ("test_fees.py", OLD_TESTS),
        (".gitignore", ".env\n"),
    ])
}

fn call(tool: &str, arguments: Value) -> String {
    format!("CALL {tool} {arguments}")
}

/// For `task`, it says each of `lines` in turn.
fn saying(task: &'static str, lines: Vec<String>) -> Model {
    Model::new(move |prompt| match lines.get(prompt.results.len()) {
        Some(line) if prompt.task == task => line.clone(),
        _ => "Nothing.".to_owned(),
    })
}

fn last(model: &Model, task: &str) -> Prompt {
    let of_task = model.prompts().into_iter().filter(|it| it.task == task);
    of_task.max_by_key(|it| it.results.len()).unwrap()
}

#[test]
fn a_draft_that_was_run_is_handed_in_as_observed_and_can_be_replayed() {
    let repo = fees(FEES);
    let model = saying(
        "gaps",
        vec![
            call("search", json!({"pattern": "gold.: "})),
            call("read", json!({"name": "lookup"})),
            call(
                "run",
                json!({"code": "import rates, time\nopen('fees.py', 'w')\nprint(rates.lookup('gold'), time.time())"}),
            ),
            call("run", json!({"code": TEST.replace("10", "11")})),
            call("run", json!({"code": TEST})),
            "AS RUN".into(),
        ],
    );
    let tape = repo.root.with_file_name("tape").display().to_string();
    let session = repo.session(&model.args(&["fees.py", "--record", &tape]));
    let results = last(&model, "gaps").results;
    assert_eq!(results[0], "rates.py:7: return {'gold': 5}[name]");
    assert_eq!(
        results[1],
        "rates.py:\ndef lookup(name):\n    return {'gold': 5}[name]\n"
    );
    assert!(results[2].starts_with("5 "), "{results:?}");
    assert!(
        results[3].contains("Failed: test_fee_takes_a_share: assert 10 == 11"),
        "{results:?}"
    );
    assert_eq!(results[4], "1 passed, 0 did not.");
    let kept = |session: &Value| {
        let iterations = session["iterations"].as_array().unwrap();
        iterations
            .iter()
            .filter(|it| it["outcome"] == "kept")
            .map(|it| it["basis"].clone())
            .collect::<Vec<_>>()
    };
    assert_eq!(kept(&session), ["observed"]);
    assert_eq!(repo.on_branch(&session, "fees.py").trim(), FEES.trim());

    let again = fees(FEES).session(&["fees.py", "--model", "m", "--replay", &tape]);
    assert_eq!(kept(&again), ["observed"]);
}

#[test]
fn no_tool_shows_a_body_or_a_result_while_the_spec_is_asked_for() {
    let model = saying(
        "spec",
        vec![
            call("read", json!({"path": "fees.py"})),
            call("read", json!({"name": "lookup"})),
            call("search", json!({"pattern": "share|'gold': 5"})),
            call("run", json!({"code": "print(open('fees.py').read())"})),
            fenced(&TEST.replace(
                "def test",
                "# spec: \"the amount times the rate's percentage\"\ndef test",
            )),
        ],
    );
    let session = fees(FEES).session(&model.args(&["fees.py"]));
    let Prompt {
        results,
        tools,
        text,
        ..
    } = last(&model, "spec");
    assert_eq!(tools, ["search", "read"]);
    assert!(
        results[0].contains("The fee is") && results[1].contains("def lookup"),
        "{results:?}"
    );
    assert_eq!(
        results[2..],
        ["Nothing matches.", "There is no tool `run` for this task."]
    );
    assert!(
        !text.contains("// 100") && !text.contains("}[name]"),
        "{text}"
    );
    assert_eq!(session["iterations"][0]["basis"], "quote");
}

#[test]
fn tools_reach_only_the_commit_and_mask_secrets() {
    let repo = fees(FEES);
    repo.write(".env", format!("API_TOKEN={TOKEN}\n"));
    repo.write("../outside.txt", "private words");
    std::os::unix::fs::symlink(
        repo.root.with_file_name("outside.txt"),
        repo.root.join("link.txt"),
    )
    .unwrap();
    repo.commit("Link", &[]);
    let outside = repo.root.with_file_name("outside.txt");
    let paths = [
        json!(".env"),
        json!("../outside.txt"),
        json!("link.txt"),
        json!(outside),
    ];
    let mut lines = paths
        .map(|path| call("read", json!({"path": path})))
        .to_vec();
    lines.push(call("search", json!({"pattern": "private|API_"})));
    lines.push(call("run", json!({"code": "print(open('.env').read())"})));
    let model = saying("gaps", lines);
    repo.session(&model.args(&["fees.py", "--copy-file", ".env", "--no-hunt"]));
    let results = last(&model, "gaps").results;
    assert_eq!(results[..4], ["The commit has no such file."; 4]);
    assert_eq!(results[4], "Nothing matches.");
    assert!(
        results[5].starts_with("API_TOKEN=") && !results[5].contains(TOKEN),
        "{results:?}"
    );
}

#[test]
fn a_model_that_never_stops_calling_is_asked_without_tools() {
    let model = Model::new(|prompt| match prompt.tools.is_empty() {
        true => fenced(TEST),
        false => "CALL read {not json".to_owned(),
    });
    let session =
        fees(FEES).session(&model.args(&["fees.py", "--max-tool-calls", "2", "--no-hunt"]));
    assert_eq!(outcomes(&session), ["kept"]);
    let prompts = model.prompts();
    assert_eq!(
        Vec::from_iter(prompts.iter().map(|it| it.results.len())),
        [0, 1, 2, 0]
    );
    assert!(
        prompts[2].results[1].contains("not JSON") && prompts[2].results[1].contains("Reply now")
    );
}

#[test]
fn prompts_hold_the_set_up_the_definitions_and_what_a_refusal_points_to() {
    let undocumented: String = FEES
        .split_inclusive('\n')
        .filter(|line| !line.contains("\"\"\""))
        .collect();
    let crashing = TEST
        .replace("(gold):", "():")
        .replace("gold)", "Rate('tin'))")
        .replace("import fee", "import fee, Rate");
    let blunt = TEST.replace("takes_a_share", "is_small").replace(
        "fee(200, gold) == 10",
        "isinstance(fee(200, gold), (int, float)) == True",
    );
    let model = Model::by_task(&[(
        "gaps",
        &format!(
            "LIMIT = 200\n{}",
            format!("{crashing}\n{blunt}").replace("200", "LIMIT")
        ),
    )]);
    fees(&undocumented).session(&model.args(&["fees.py", "--no-hunt", "--max-iterations", "1"]));
    let prompts = model.prompts();
    assert_eq!(prompts[0].task, "gaps", "there is nothing to cite");
    let parts = [
        "def gold():",
        "def test_name",
        "test_first",
        "def __init__(self, name)",
        "def lookup(name)",
        "unrelated",
    ];
    assert_eq!(
        parts.map(|it| prompts[0].text.contains(it)),
        [true, true, false, true, true, false],
        "{}",
        prompts[0].text
    );
    let revision = &prompts[1].text;
    assert_eq!(revision.matches("LIMIT = 200").count(), 1, "{revision}");
    for part in [
        "at rates.py:7 in lookup",
        "return {'gold': 5}[name]",
        "It missed that `",
    ] {
        assert!(revision.contains(part), "{part}: {revision}");
    }
}

#[test]
fn a_suspicion_is_a_bug_only_if_a_witness_who_saw_no_body_expects_the_same() {
    let source = FEES.replace("share // 100", "(share // 100)");
    let labels =
        "# suspect: fee\n# cause: divides first\n# expected: a fee of 10\n# got: nothing\n";
    let suspicion = TEST.replace("def test", &format!("{labels}def test"));
    let unfounded = suspicion
        .replace("takes_a_share", "of_nothing")
        .replace("200, gold) == 10", "0, gold) == 0");
    for (expected, kind) in [("10", "bug"), ("0", "question")] {
        let witness = TEST.replace("== 10", &format!("== {expected}"));
        let model = Model::by_task(&[
            ("hunt", &format!("{suspicion}\n{unfounded}")),
            ("witness", &witness),
        ]);
        let session = fees(&source).session(&model.args(&["fees.py", "--max-iterations", "1"]));
        let findings = session["findings"].as_array().unwrap();
        assert_eq!(
            Vec::from_iter(findings.iter().map(|it| &it["kind"])),
            [kind]
        );
        assert!(last(&model, "hunt").text.contains("(share // 100)"));
        let seen = last(&model, "witness").text;
        assert!(seen.contains("fee(200, gold)"), "{seen}");
        assert!(
            ["// 100", "== 10", "divides", "test_name"]
                .iter()
                .all(|it| !seen.contains(it)),
            "{seen}"
        );
        if kind == "bug" {
            assert!(
                last(&model, "fix")
                    .text
                    .contains("return {'gold': 5}[name]")
            );
        }
    }
}

#[test]
fn a_quoted_declaration_is_an_inference_and_no_invention() {
    let model = Model::by_task(&[(
        "spec",
        &TEST.replace("def test", "# spec: \"rate: Rate\"\ndef test"),
    )]);
    let session = fees(FEES).session(&model.args(&["fees.py", "--no-hunt"]));
    assert_eq!(session["iterations"][0]["basis"], "inferred");
}

#[test]
fn one_witness_hears_several_suspicions_and_each_finding_has_a_test_that_stands_alone() {
    let source = FEES.replace("amount * share // 100", "amount // 100 * share");
    let test = |name: &str, check: &str| format!("def test_fee_{name}(gold):\n    {check}\n");
    let cases = [
        ("of_a_part", "assert fee(250, gold) == 12"),
        ("is_exact", "assert isinstance(fee(30, gold), float)"),
        (
            "in_a_loop",
            "for amount in [40]:\n        assert fee(amount, gold) == 2",
        ),
    ];
    let hunt = cases.map(|(name, check)| {
        format!(
            "# suspect: fee\n# cause: {name}\n# given: fee of 40 at gold\n{}",
            test(name, check)
        )
    });
    let heard = format!(
        "Case 1\n{}\n**Case 2**: UNSPECIFIED\n## Case 3\n{}",
        fenced(&test("a", cases[0].1)),
        fenced(&test("b", "assert fee(40, gold) == 2"))
    );
    let model = Model::new(move |prompt| match &*prompt.task {
        "hunt" => fenced(&hunt.join("\n")),
        _ => heard.clone(),
    });
    let session = fees(&source).session(&model.args(&["hunt", "fees.py", "--fix", "never"]));
    let prompts = model.prompts();
    assert_eq!(
        Vec::from_iter(prompts.iter().map(|it| &it.task)),
        ["hunt", "witnesses"]
    );
    assert!(
        prompts[1]
            .text
            .contains("Case 3\n```\nfee of 40 at gold\n```"),
        "{}",
        prompts[1].text
    );
    let findings = session["findings"].as_array().unwrap();
    let bugs = findings.iter().filter(|it| it["kind"] == "bug").count();
    assert_eq!((bugs, findings.len()), (2, 3));
    let shown = findings[0]["test"].as_str().unwrap();
    assert!(
        shown.contains("def gold():") && !shown.contains("suspect"),
        "{shown}"
    );
}

#[test]
fn a_function_with_a_bug_gets_only_the_pins_that_its_suggested_patch_leaves_true() {
    let source = "def fee(amount):\n    if amount < 0:\n        raise ValueError(amount)\n    return amount // 100 * 5\n";
    let red = "def test_fee_of_a_part():\n    assert fee(250) == 12\n";
    let pins = "import pytest\ndef test_fee_rounds():\n    assert fee(199) == 5\ndef test_fee_refuses():\n    with pytest.raises(ValueError):\n        fee(-1)\n";
    let model = Model::by_task(&[
        ("hunt", &format!("# suspect: fee\n{red}")),
        ("witness", red),
        ("fix", &source.replace("// 100 * 5", "* 5 // 100")),
        ("gaps", pins),
    ]);
    let repo = Repo::new(&[("fees.py", source)]);
    let session = repo.session(&model.args(&["fees.py", "--max-iterations", "2"]));
    assert_eq!(outcomes(&session), ["finding", "kept"], "{session:#}");
    assert_eq!(session["iterations"][1]["behaviour"], "fee refuses");
    assert_eq!(session["rejected"][0]["kind"], "open_finding");
}
