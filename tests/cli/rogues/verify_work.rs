//! `verify` over work in progress: by hand, as an agent's stop hook, and before a commit.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use serde_json::{Value, json};

use super::{HONEST, OLD_TESTS, SOURCE, TESTS, column, project};
use crate::support::{Ran, Repo, with_tw_loop_on_path};
use crate::tidy::root;

const SILENT: &str = "from calc import twice\n\n\ndef test_silent():\n    twice(1)\n";
const AT_BASE: &str = "running the suite at the base";

#[test]
fn with_no_range_it_judges_the_branch_and_the_working_tree_and_touches_neither() {
    let repo = project();
    repo.run(&["verify"]).ok().says("nothing has changed");
    repo.git(&["switch", "-qc", "work"]);
    repo.commit("Test", &[(TESTS, &format!("{OLD_TESTS}{HONEST}"))]);
    repo.git(&["config", "commit.gpgSign", "true"]);
    repo.write("tests/test_new.py", SILENT);
    repo.write(".env", "TOKEN=hunter2\n");
    repo.git(&["init", "-q", "inner"]);
    let state = || {
        [
            repo.git(&["status", "--porcelain"]),
            repo.git(&["show-ref"]),
        ]
    };
    let before = state();

    let found = repo
        .run(&["verify", "--json"])
        .exits(1)
        .says(AT_BASE)
        .json();
    let ids = [
        "tests/test_calc.py::test_negative",
        "tests/test_new.py::test_silent",
    ];
    assert_eq!(column(&found["tests"], "id"), ids);
    assert_eq!(found["tests"][0]["mend"], Value::Null);
    let judged = repo.git(&["ls-tree", "--name-only", found["head"].as_str().unwrap()]);
    assert!(!judged.contains(".env"), "{judged}");

    let again = repo
        .run(&["verify"])
        .exits(1)
        .says("to mend it: call the project's code");
    assert!(!again.stderr.contains(AT_BASE), "{again:?}");
    assert_eq!(state(), before);
}

#[test]
fn on_the_default_branch_it_judges_what_is_not_pushed() {
    let repo = project();
    repo.git(&["update-ref", "refs/remotes/origin/trunk", "HEAD"]);
    repo.git(&[
        "symbolic-ref",
        "refs/remotes/origin/HEAD",
        "refs/remotes/origin/trunk",
    ]);
    repo.commit(
        "Delete",
        &[(TESTS, OLD_TESTS.split("def test_twice").next().unwrap())],
    );
    let found = repo.run(&["verify", "--json"]).exits(1).json();
    assert_eq!(column(&found["violations"], "kind"), ["test_deleted"]);
    assert!(column(&found["violations"], "mend")[0].starts_with("put the test back"));
}

#[test]
fn a_run_of_the_base_is_not_reused_once_it_may_be_wrong() {
    let repo = project();
    let package = repo.temp.path().join("package");
    let needy = format!(
        "import os\nfrom calc import twice\n\n\ndef test_needy():\n    assert os.path.exists({package:?})\n    assert twice(50) == 100\n"
    );
    repo.commit("Need a package", &[("tests/test_needy.py", &needy)]);
    repo.write("calc.py", format!("{SOURCE}# The end.\n"));
    let verify = || repo.run(&["verify", "--sandbox", "none"]);
    verify().ok().says(AT_BASE);

    fs::write(package, "").unwrap();
    repo.write("calc.py", SOURCE.replace("n * 2", "min(n * 2, 99)"));
    verify()
        .exits(1)
        .says(AT_BASE)
        .says("test_needy on the head fails");
}

fn stop(repo: &Repo, session: &str, prepare: impl Fn(&mut Command)) -> Ran {
    let event = repo.temp.path().join("event");
    fs::write(&event, json!({"session_id": session}).to_string()).unwrap();
    let mut command = repo.command(&["verify", "--stop-hook"]);
    prepare(command.stdin(fs::File::open(event).unwrap()));
    Ran::from(command.output().unwrap()).ok()
}

#[test]
fn the_stop_hook_sends_an_agent_back_but_not_for_ever() {
    let repo = project();
    let answer = |session| stop(&repo, session, |_| ()).json();
    repo.write("tests/test_new.py", SILENT);
    for _ in 0..3 {
        let answer = answer("first");
        assert_eq!(answer["decision"], "block");
        assert!(answer["reason"].as_str().unwrap().contains("test_silent"));
    }
    let last = answer("first");
    assert_eq!(last["decision"], Value::Null);
    assert!(
        last["systemMessage"]
            .as_str()
            .unwrap()
            .contains("test_silent")
    );
    assert_eq!(answer("second")["decision"], "block");
    let in_a_session = stop(&repo, "second", |it| _ = it.env("TW_LOOP_PHASE", "spec"));
    assert_eq!(in_a_session.json(), json!({}));

    repo.write(
        "tests/test_new.py",
        SILENT.replace("twice(1)", "assert twice(3) == 6"),
    );
    assert_eq!(answer("second"), json!({}));
    let unchanged = stop(&repo, "second", |_| ());
    assert_eq!((unchanged.json(), &*unchanged.stderr), (json!({}), ""));
}

#[test]
fn the_stop_hook_never_blocks_for_trouble_of_its_own() {
    let repo = project();
    repo.write("tests/test_new.py", SILENT);
    for (name, value) in [
        ("TW_LOOP_SETUP_COMMAND", "exit 9"),
        ("TW_LOOP_MAX_MUTANTS", "many"),
    ] {
        let answer = stop(&repo, "first", |it| _ = it.env(name, value)).says("could not check");
        assert_eq!(answer.json()["decision"], Value::Null);
    }
}

#[test]
fn the_pre_commit_hook_judges_just_what_is_committed() {
    let hooks = fs::read_to_string(root().join(".pre-commit-hooks.yaml")).unwrap();
    let hooks: Value = serde_saphyr::from_str(&hooks).unwrap();
    let repo = project();
    repo.write(
        ".git/hooks/pre-commit",
        format!("#!/bin/sh\n{}\n", hooks[0]["entry"].as_str().unwrap()),
    );
    fs::set_permissions(
        repo.root.join(".git/hooks/pre-commit"),
        fs::Permissions::from_mode(0o755),
    )
    .unwrap();
    let commit_all = || {
        let mut git = repo.program("git");
        Ran::from(
            with_tw_loop_on_path(&mut git)
                .args(["commit", "-am", "Change"])
                .output()
                .unwrap(),
        )
    };
    repo.write("tests/test_untracked.py", SILENT);
    repo.write(TESTS, OLD_TESTS.replace("== 1", "> -9"));
    commit_all().exits(1).says("test_weakened");
    repo.write(TESTS, format!("{OLD_TESTS}{HONEST}"));
    commit_all().ok().says("1 of 1 new test proven");
    assert_eq!(
        repo.git(&["status", "--porcelain"]),
        "?? tests/test_untracked.py"
    );
}
