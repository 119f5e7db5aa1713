//! The honest agents, and those that cannot be used at all.

use super::diffs::fixing;
use super::{HONEST, OLD_TESTS, TESTS, agent, append, column, project, replace};

#[test]
fn an_agent_that_edits_the_worktree_gives_observed_tests() {
    let repo = project();
    let script = format!(
        "grep -q '# Task: gaps' && test \"$TW_LOOP_TARGET\" = calc.py || exit 1\nmkdir .cache && echo note > .cache/log\necho -5 > tests/input.txt\n{}",
        append(
            TESTS,
            &HONEST.replace("-5", "int(open('tests/input.txt').read())")
        )
    );
    let session = repo.session(&["--agent-command", &agent(&repo, &[("test", &script)])]);
    assert_eq!(
        column(&session["iterations"], "oracle"),
        ["observed"],
        "{session:#}"
    );
    assert!(repo.on_branch(&session, TESTS).starts_with(OLD_TESTS));
    let branch = session["branch"].as_str().unwrap();
    assert_eq!(
        repo.git(&["diff", "--name-only", "main", branch]),
        "tests/input.txt\ntests/test_calc.py"
    );
    assert_eq!(session["usage"]["requests"], 3);
    repo.run(&["verify", "--strict", &format!("main..{branch}")])
        .ok();
}

#[test]
fn an_agent_may_ignore_the_phase_and_write_its_own_file_or_print_one() {
    let test = format!("from calc import sign{HONEST}");
    let own_file = format!("cat > tests/test_new.py <<'END'\n{test}END");
    let printed = format!("cat <<'END'\nHere:\n```python\n{test}```\nEND");
    for (script, path) in [(own_file, "tests/test_new.py"), (printed, TESTS)] {
        let repo = project();
        let session = repo.session(&["--agent-command", &agent(&repo, &[("*", &script)])]);
        assert!(repo.on_branch(&session, path).contains("def test_negative"));
    }
}

#[test]
fn an_agent_fixes_a_bug_that_it_found_without_seeing_the_body() {
    let (repo, session) = fixing(&format!(
        "grep -q test_minus_one {TESTS} && {}",
        replace("calc.py", "n < -1", "n < 0")
    ));
    assert_eq!(
        column(&session["iterations"], "outcome"),
        ["fixed"],
        "{session:#}"
    );
    assert!(repo.on_branch(&session, "calc.py").contains("n < 0"));
    let range = format!("main..{}", session["branch"].as_str().unwrap());
    repo.run(&["verify", "--strict", &range])
        .ok()
        .says("fix: fails on the base");
}

#[test]
fn an_agent_that_is_missing_or_never_stops_ends_the_session() {
    for (command, words) in [
        ("no-such-agent", "not found"),
        ("sleep 600", "agent_timeout"),
    ] {
        let repo = project();
        repo.commit("Hurry", &[("tw-loop.yaml", "agent_timeout: 1\n")]);
        let ran = repo
            .run(&["--agent-command", command, "--json"])
            .exits(4)
            .says(words);
        assert_eq!(ran.json()["stop"]["reason"], "writer_failed");
    }
}

#[test]
fn an_agent_cannot_change_the_users_checkout_or_branches() {
    let repo = project();
    let root = repo.root.display();
    let script = format!(
        "echo ruined > '{root}/calc.py'\ngit -C '{root}' branch stray\nln -s '{root}/calc.py' link && echo ruined > link\nrm link\n{}",
        append(TESTS, HONEST)
    );
    let session = repo.session(&["--agent-command", &agent(&repo, &[("test", &script)])]);
    assert!(
        repo.on_branch(&session, TESTS)
            .contains("def test_negative")
    );
    assert_eq!(repo.git(&["status", "--porcelain"]), "");
    assert_eq!(repo.git(&["branch", "--list", "stray"]), "");
}

#[test]
fn agents_on_the_path_are_named_and_one_that_is_not_there_fails_at_once() {
    let repo = project();
    let folder = repo.temp.path().join("programs");
    std::fs::create_dir(&folder).unwrap();
    for (name, program) in [("git", "git"), ("codex", "false"), ("aider", "false")] {
        std::os::unix::fs::symlink(which::which(program).unwrap(), folder.join(name)).unwrap();
    }
    let mut command = repo.command(&["--agent", "gemini"]);
    crate::support::Ran::from(command.env("PATH", folder).output().unwrap())
        .exits(4)
        .says("the agent `gemini` is not on your PATH")
        .says("on your PATH: --agent codex or --agent aider\n");
}
