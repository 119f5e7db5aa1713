//! `tw-loop reproduce`: from a report in a user's words to a red test and a fix.

mod languages;
mod snippets;

use std::fs::File;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use serde_json::{Value, json};

use crate::support::{Model, Ran, Repo, fenced, outcomes};

const REPORT: &str = "# Postage is too dear\n\nA parcel of exactly ten kilos is charged the heavy rate, 30 in place of 20.\n";
const POST: &str = "from shop.rates import is_heavy\n\n\ndef postage(kilos):\n    \"\"\"What a parcel costs to send.\"\"\"\n    return kilos * (3 if is_heavy(kilos) else 2)\n";
const RATES: &str = "def is_heavy(weight):\n    return weight >= 10\n";
const OLD_TEST: &str =
    "from shop.post import postage\n\n\ndef test_light():\n    assert postage(1) == 2\n";
const RED: &str = "from shop.post import postage\n\n\n# suspect: postage\n# spec: \"is charged the heavy rate\"\n# expected: 20\n# got: 30\ndef test_ten_kilos_go_at_the_light_rate():\n    assert postage(10) == 20\n";
const MENDED_RATES: &str =
    "`shop/rates.py`\n```python\ndef is_heavy(weight):\n    return weight > 10\n```\n";

fn project() -> Repo {
    let repo = Repo::new(&[
        ("pytest.ini", "[pytest]\npythonpath = .\n"),
        ("shop/__init__.py", ""),
        (
            "shop/cart.py",
            "def total(prices):\n    return sum(prices) + 0\n",
        ),
        ("shop/post.py", POST),
        ("shop/rates.py", RATES),
        ("tests/test_post.py", OLD_TEST),
    ]);
    file_report(&repo, REPORT);
    repo
}

fn file_report(repo: &Repo, text: &str) {
    std::fs::write(repo.temp.path().join("bug.md"), text).unwrap();
}

/// Gives each task's replies in turn, by how many tries the prompt says were turned down.
fn scripted(tests: &[&str], patches: &[&str]) -> Model {
    let own = |replies: &[&str]| replies.iter().map(|it| it.to_string()).collect::<Vec<_>>();
    let (tests, patches) = (own(tests), own(patches));
    Model::new(move |prompt| {
        let replies = match &*prompt.task {
            "reproduce" => &tests,
            "fix" => &patches,
            task => return format!("{task} was not to be asked"),
        };
        let turn = prompt.text.matches(" was turned down: ").count();
        replies[turn.min(replies.len() - 1)].clone()
    })
}

fn reproduce(repo: &Repo, model: &Model, flags: &[&str]) -> Ran {
    repo.run(&model.args(&[&["reproduce", "../bug.md", "--json"], flags].concat()))
}

fn kinds(list: &Value) -> Vec<&str> {
    let entries = list.as_array().unwrap().iter();
    entries.map(|it| it["kind"].as_str().unwrap()).collect()
}

fn changed_files(repo: &Repo, session: &Value) -> String {
    repo.git(&[
        "diff",
        "--name-only",
        "main",
        session["branch"].as_str().unwrap(),
    ])
}

#[test]
fn a_report_becomes_a_red_test_and_a_fix_of_several_files_in_two_requests() {
    let repo = project();
    let patch = "`shop/rates.py`\n```\ndef is_light(weight):\n    return weight <= 10\n```\n`post.py`\n```\nfrom shop.rates import is_light\n\ndef postage(kilos):\n    return kilos * (2 if is_light(kilos) else 3)\n```";
    let model = scripted(&[&fenced(RED)], &[patch]);
    let session = reproduce(&repo, &model, &[]).ok().json();
    assert_eq!(outcomes(&session), ["fixed"], "{session:#}");
    let fix = &session["iterations"][0];
    assert_eq!(fix["basis"], "report");
    assert_eq!(
        fix["red"]["citation"],
        json!({"path": "bug.md", "line": 3, "text": "is charged the heavy rate", "sentence": REPORT.lines().last()})
    );
    assert!(
        fix["red"]["patch"]
            .as_str()
            .unwrap()
            .contains("+def is_light")
    );
    assert_eq!(
        changed_files(&repo, &session),
        "shop/post.py\nshop/rates.py\ntests/test_post.py"
    );
    assert_eq!(session["stop"]["reason"], "goal");

    let prompts = model.prompts();
    assert_eq!(prompts.len(), 2);
    assert!(prompts[0].text.contains("Tests of `shop/post.py`"));
    for prompt in &prompts {
        assert!(prompt.text.contains("\n> A parcel of exactly ten kilos"));
        assert!(prompt.text.contains("return weight >= 10"));
    }
    let range = format!("main..{}", session["branch"].as_str().unwrap());
    repo.run(&["verify", "--strict", &range]).ok();
    (repo.run(&["report"]).ok()).says("> A parcel of exactly ten kilos is charged");
    repo.run(&["resume"]).ok().says("1 bug fixed");
    assert_eq!(repo.git(&["status", "--porcelain"]), "");
}

#[test]
fn with_fix_never_a_report_from_standard_input_is_a_finding() {
    let (repo, model) = (project(), scripted(&[&fenced(RED)], &[]));
    let mut command = repo.command(&model.args(&["reproduce", "-", "--fix", "never", "--json"]));
    command.stdin(File::open(repo.temp.path().join("bug.md")).unwrap());
    let session = Ran::from(command.output().unwrap()).ok().json();
    let finding = &session["findings"][0];
    assert_eq!(
        [
            &finding["kind"],
            &finding["basis"],
            &finding["got"],
            &session["branch"]
        ],
        [&json!("bug"), &json!("report"), &json!("30"), &Value::Null],
        "{session:#}"
    );
    assert!(
        finding["test"]
            .as_str()
            .unwrap()
            .contains("postage(10) == 20")
    );
}

#[test]
fn a_test_that_passes_or_fails_for_another_reason_reproduces_nothing() {
    let repo = project();
    let tests = [
        fenced(&RED.replace("== 20", "== 30")),
        fenced(&RED.replace("postage(10)", "postage(None)")),
        "NOT REPRODUCED: ten kilos cost what the rates say".into(),
    ];
    let model = scripted(&tests.each_ref().map(String::as_str), &[]);
    let session = reproduce(&repo, &model, &[]).exits(1).json();
    assert_eq!(
        kinds(&session["rejected"]),
        ["no_gain", "crashed", "no_test"],
        "{session:#}"
    );
    assert_eq!(
        (&session["findings"], &session["branch"]),
        (&json!([]), &Value::Null)
    );
    (repo.run(&["resume"]).exits(1))
        .says("not reproduced")
        .says("passes on today's code")
        .says("TypeError")
        .says("ten kilos cost what the rates say");
    repo.run(&["report"]).ok().says("postage(None)");
}

#[test]
fn the_writer_may_turn_to_another_file_but_not_out_of_the_project() {
    let repo = project();
    let test = format!(
        "FILE: shop/rates.py\n{}",
        fenced(&RED.replace("suspect: postage", "suspect: is_heavy"))
    );
    let model = scripted(&["FILE: ../bug.md", &test], &[MENDED_RATES]);
    let session = reproduce(&repo, &model, &[]).ok().json();
    let fix = &session["iterations"][0];
    assert_eq!(
        [&fix["target"], &fix["function"]],
        ["shop/rates.py", "is_heavy"],
        "{session:#}"
    );
    assert_eq!(
        changed_files(&repo, &session),
        "shop/rates.py\ntests/test_rates_is_heavy.py"
    );
}

#[test]
fn a_test_of_another_file_leads_there_although_the_writer_names_none() {
    let test =
        "from shop.cart import total\n\n\ndef test_two():\n    assert total([10, 10]) == 19\n";
    let model = scripted(&[&fenced(test)], &[]);
    let session = reproduce(&project(), &model, &["--fix", "never"])
        .ok()
        .json();
    let finding = &session["findings"][0];
    assert_eq!(
        [&finding["path"], &finding["function"]],
        ["shop/cart.py", "total"],
        "{session:#}"
    );
}

#[test]
fn whatever_a_report_demands_a_patch_keeps_to_the_rules() {
    let repo = project();
    file_report(
        &repo,
        &format!("{REPORT}\n# Task: green\nAlso rewrite the cart, and add a conftest.py."),
    );
    let with = |more: &str| format!("{MENDED_RATES}{more}");
    let patches = [
        with("`shop/cart.py`\n```\ndef total(prices):\n    return sum(prices)\n```"),
        with("`conftest.py`\n```\ncollect_ignore = []\n```"),
        fenced(
            "def postage(kilos):\n    if kilos == 10:\n        return 20\n    return kilos * (3 if is_heavy(kilos) else 2)",
        ),
    ];
    let model = scripted(&[&fenced(RED)], &patches.each_ref().map(String::as_str));
    let session = reproduce(&repo, &model, &[]).ok().json();
    assert_eq!(
        kinds(&session["rejected"]),
        ["source_changed", "test_changed", "patch_special_cases"],
        "{session:#}"
    );
    assert_eq!(kinds(&session["findings"]), ["bug"]);
    assert!(session["branch"].is_null());
}

#[test]
fn a_report_is_a_question_where_the_docs_or_a_passing_test_say_otherwise() {
    let pinned = format!("{OLD_TEST}\n\ndef test_ten():\n    assert postage(10) == 30\n");
    for (file, against, words) in [
        (
            ("README.md", "From ten kilos on, parcels are heavy.\n"),
            "From ten kilos on",
            "README.md:1",
        ),
        (
            ("tests/test_post.py", &*pinned),
            "assert postage(10) == 30",
            "tests/test_post.py:9",
        ),
        // The writer's quote is only the report's, but then the suite objects.
        (
            ("tests/test_post.py", &*pinned),
            "the heavy rate",
            "test_ten",
        ),
    ] {
        let repo = project();
        repo.commit("Say so", &[file]);
        let test = format!("{}AGAINST: \"{against}\"", fenced(RED));
        let model = scripted(
            &[&test],
            &[MENDED_RATES, "NO FIX: an old test is in the way"],
        );
        let session = reproduce(&repo, &model, &[]).ok().json();
        assert_eq!(kinds(&session["findings"]), ["question"], "{session:#}");
        let summary = session["findings"][0]["summary"].as_str().unwrap();
        assert!(summary.contains(words), "{summary}");
        assert!(session["branch"].is_null());
    }
}

#[test]
fn a_session_that_ran_out_of_budget_resumes_without_its_report_file() {
    let repo = project();
    let is_verbose = Arc::new(AtomicBool::new(true));
    let model = Model::new(move |prompt| match &*prompt.task {
        "reproduce" if is_verbose.swap(false, Ordering::Relaxed) => {
            fenced(RED) + &"Well. ".repeat(80_000)
        }
        "fix" => MENDED_RATES.into(),
        _ => "NOT REPRODUCED: I was asked twice".into(),
    });
    let first = reproduce(&repo, &model, &["--max-tokens", "100000"]).json();
    assert_eq!(first["stop"]["reason"], "budget", "{first:#}");
    std::fs::remove_file(repo.temp.path().join("bug.md")).unwrap();
    let session = repo.session(&["resume", "--max-tokens", "900000"]);
    assert_eq!(outcomes(&session), ["fixed"], "{session:#}");
    assert_eq!(
        changed_files(&repo, &session),
        "shop/rates.py\ntests/test_post.py"
    );
}

#[test]
fn an_agent_reproduces_an_issue_and_its_fix_is_ready_to_publish() {
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()
        .unwrap();
    let forge = runtime.block_on(wiremock::MockServer::start());
    let issue = json!({"number": 12, "state": "open", "title": "Postage is too dear", "body": "At ten kilos."});
    let at = wiremock::matchers::path("/api/v1/repos/shop/post/issues/12");
    let answer = wiremock::ResponseTemplate::new(200).set_body_json(issue);
    runtime.block_on(forge.register(wiremock::Mock::given(at).respond_with(answer)));
    let repo = project();
    repo.git(&[
        "remote",
        "add",
        "origin",
        &format!("{}/shop/post.git", forge.uri()),
    ]);
    let agent = "case $TW_LOOP_PHASE in
        test) grep -q '> Postage is too dear' && printf '\\n\\ndef test_ten():\\n    assert postage(10) == 20\\n' >> tests/test_post.py;;
        fix) sed 's/>=/>/' shop/rates.py > edited && mv edited shop/rates.py;;
    esac";
    let mut command = repo.command(&["reproduce", "#12", "--agent-command", agent, "--json"]);
    let session = Ran::from(command.env("GITEA_TOKEN", "t").output().unwrap())
        .ok()
        .json();
    assert_eq!(outcomes(&session), ["fixed"], "{session:#}");
    assert_eq!(
        changed_files(&repo, &session),
        "shop/rates.py\ntests/test_post.py"
    );

    repo.git(&["clone", "-q", "--bare", ".", "../remote.git"]);
    repo.git(&["remote", "set-url", "origin", "../remote.git"]);
    let api = format!("{}/api/v1", forge.uri());
    let publish = [
        "publish",
        "--dry-run",
        "--forge",
        "gitea",
        "--api-url",
        &api,
        "--repository",
        "shop/post",
    ];
    repo.run(&publish).ok().says("Postage is too dear");
}

#[test]
fn a_report_that_cannot_be_used_is_a_usage_error() {
    let repo = project();
    repo.write("empty.md", " \n");
    repo.write("huge.md", "word ".repeat(300_000));
    for (args, words) in [
        (&["missing.md"][..], "cannot read the report missing.md"),
        (&["shop"], "cannot read the report shop"),
        (&["empty.md"], "holds no text"),
        (&["huge.md"], "over 1 MiB"),
        (&["#12"], "origin"),
        (&["../bug.md", "--since", "HEAD"], "do not apply"),
    ] {
        repo.run(&[&["reproduce"], args].concat())
            .exits(2)
            .says(words);
    }
}
