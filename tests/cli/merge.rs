//! Shards from separate machines, joined into one branch and one report.

use std::fs;

use serde_json::Value;

use crate::support::{Model, Ran, Repo, fenced, shop};

/// Runs a session in a clone, and leaves only its report folder, `../shards/NAME`.
fn shard(repo: &Repo, name: &str, flags: &[&str]) {
    let machine = Repo::empty();
    machine.git(&["pull", "-q", repo.root.to_str().unwrap(), "main"]);
    let report = repo.temp.path().join("shards").join(name);
    machine.session(&[&["--report-dir", report.to_str().unwrap()], flags].concat());
}

fn outcomes(session: &Value) -> Vec<&str> {
    session["iterations"]
        .as_array()
        .unwrap()
        .iter()
        .map(|it| it["outcome"].as_str().unwrap())
        .collect()
}

#[test]
fn a_merged_report_shows_the_tests_that_a_shard_turned_down() {
    let repo = shop(&["apples"]);
    repo.commit(
        "Undocument",
        &[("shop/apples.py", "def price(n):\n    return n * 2\n")],
    );
    let silent = "from shop import apples\n\n\ndef test_silent():\n    apples.price(7)\n";
    let model = Model::new(move |_| fenced(silent));
    shard(&repo, "1", &model.args(&["--max-iterations", "1"]));
    repo.run(&["merge", "../shards"]).ok();
    repo.run(&["report"]).ok().says("apples.price(7)");
}

#[test]
fn a_lost_shard_does_not_lose_the_others() {
    let repo = shop(&["apples", "beans", "corn", "dates"]);
    for index in ["1", "2", "4"] {
        shard(
            &repo,
            index,
            &["--shard", &format!("{index}/4"), "--max-iterations", "1"],
        );
    }
    fs::write(
        repo.temp.path().join("shards/4/journal.jsonl"),
        "not a journal\n",
    )
    .unwrap();

    let merged = repo.run(&["merge", "../shards", "../gone", "--json"]).ok();
    let session = merged
        .says("shard 3/4")
        .says("gone")
        .says("not a journal event")
        .json();
    assert_eq!(outcomes(&session), ["kept", "kept"]);
    assert!(
        session["coverage"]["after"]["lines"][0].as_u64()
            > session["coverage"]["before"]["lines"][0].as_u64()
    );
    repo.run(&["report"])
        .ok()
        .says("2 tests added")
        .says("merged 2 sessions");
    assert_eq!(repo.run(&["report", "--json"]).ok().json(), session);

    repo.git(&["checkout", "-q", session["branch"].as_str().unwrap()]);
    assert_eq!(
        repo.git(&["rev-parse", "HEAD"]),
        session["iterations"][1]["commit"]
    );
    let python = crate::support::tool("python/bin/python");
    Ran::from(
        repo.program(python)
            .args(["-m", "pytest"])
            .output()
            .unwrap(),
    )
    .ok()
    .says("3 passed");
    repo.run(&["merge", "../gone"]).exits(2);
}

#[test]
fn tests_for_one_file_are_joined_and_a_repeated_one_is_dropped() {
    let repo = shop(&[]);
    let both = ["apples", "beans"]
        .map(|name| format!("def {name}(n):\n    return n * 2\n"))
        .join("\n\n");
    repo.commit("Two functions", &[("shop/food.py", &both)]);
    let test = |name: &str| {
        format!("from shop.food import {name}\n\n\ndef test_{name}():\n    assert {name}(3) == 6\n")
    };
    for (folder, name) in [("1", "apples"), ("2", "beans"), ("3", "apples")] {
        let model = crate::support::Model::by_task(&[("gaps", &test(name))]);
        shard(&repo, folder, &model.args(&["--max-iterations", "1"]));
    }

    let session = repo
        .run(&["merge", "../shards", "--json"])
        .ok()
        .says("dropped")
        .json();
    assert_eq!(outcomes(&session), ["kept", "kept", "rejected"]);
    let tests = repo.on_branch(&session, "tests/test_food.py");
    assert!(
        tests.matches("def test_apples").count() == 1 && tests.contains("def test_beans"),
        "{tests}"
    );
}

#[test]
fn only_the_commit_that_breaks_the_joined_suite_is_dropped() {
    let repo = shop(&[]);
    let checks = [
        ("apples", "True"),
        ("beans", "not os.path.exists('tests/test_apples.py')"),
        ("corn", "True"),
    ];
    for (name, _) in checks {
        let source = format!("def {name}(n):\n    return n * 2\n");
        repo.commit("A function", &[(&format!("shop/{name}.py"), &source)]);
    }
    for (name, check) in checks {
        let test = format!(
            "import os\n\nfrom shop.{name} import {name}\n\n\ndef test_{name}():\n    assert [{name}(3), {check}] == [6, True]\n"
        );
        let model = crate::support::Model::by_task(&[("gaps", &test)]);
        let path = format!("shop/{name}.py");
        shard(&repo, name, &model.args(&[&path, "--max-iterations", "1"]));
    }
    let session = repo.session(&["merge", "../shards"]);
    assert_eq!(outcomes(&session), ["kept", "rejected", "kept"]);
    assert_eq!(session["rejected"][0]["kind"], "breaks_suite");
}
