//! What people do to a session's branch stands, and no proven commit is lost.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use crate::support::{Repo, shop};

const ONE_TEST: [&str; 4] = ["--branch", "out", "--max-iterations", "1"];
const ONE_MORE: [&str; 3] = ["resume", "--max-iterations", "2"];

/// Runs `script` once, as soon as git has first moved the branch `out`.
fn when_the_branch_appears(repo: &Repo, script: &str) {
    let hook = repo.root.join(".git/hooks/reference-transaction");
    let text = format!(
        "#!/bin/sh\nif [ $1 = committed ] && grep -q refs/heads/out; then rm \"$0\"; {script}; fi\n"
    );
    repo.write(".git/hooks/reference-transaction", text);
    fs::set_permissions(hook, fs::Permissions::from_mode(0o755)).unwrap();
}

fn commits_on(repo: &Repo, branch: &str) -> String {
    repo.git(&["rev-list", "--count", &format!("main..{branch}")])
}

#[test]
fn a_branch_that_people_touch_during_a_session_stays_as_they_left_it() {
    let commit = "git checkout -q out; git commit -q --allow-empty -m Mine; git checkout -q main";
    let rebase = "git checkout -q out; git rebase -q --exec false main";
    for (script, why, left) in [
        (commit, "was changed by somebody else", Some("2")),
        ("git checkout -q out", "is checked out", Some("1")),
        (rebase, "is checked out", Some("1")),
        ("git branch -q -D out", "was deleted", None),
    ] {
        let repo = shop(&["cart", "tax"]);
        when_the_branch_appears(&repo, &format!("{script}; exit 0"));
        let ran = repo.run(&["--branch", "out", "--json", "-q"]).ok();
        assert_eq!(ran.stderr.lines().count(), 1, "{}", ran.stderr);
        assert_eq!(ran.says(why).json()["branch"], "out-2");
        assert_eq!(commits_on(&repo, "out-2"), "2");
        let exists = !repo.git(&["branch", "--list", "out"]).is_empty();
        assert_eq!(exists.then(|| commits_on(&repo, "out")).as_deref(), left);
        assert_eq!(repo.git(&["status", "--porcelain"]), "");
    }
}

#[test]
fn a_name_in_use_is_refused_to_a_second_session_and_left_to_a_person_who_takes_it() {
    let repo = shop(&["cart"]);
    // While the first session runs, and its branch waits for the last run of the suite.
    let (root, said) = (repo.root.display(), repo.temp.path().join("said"));
    let meddle = format!(
        "test -e {0} || {{ {1} -C {root} --branch out 2> {0}; git -C {root} branch out; }}",
        said.display(),
        env!("CARGO_BIN_EXE_tw-loop")
    );
    let flags = ["--suite", "affected", "--check-command", &meddle];
    let session = repo.session(&[&flags[..], &["--sandbox", "none", "--branch", "out"]].concat());
    let said = fs::read_to_string(said).unwrap();
    assert!(said.contains("is making the branch out"), "{said}");
    assert_eq!(session["branch"], "out-2");
    assert_eq!(commits_on(&repo, "out"), "0");
    assert_eq!(commits_on(&repo, "out-2"), "1");
}

#[test]
fn resume_merge_and_publish_do_not_undo_a_review() {
    let repo = shop(&["cart", "tax"]);
    repo.git(&["remote", "add", "origin", "https://github.com/a/b.git"]);
    repo.session(&ONE_TEST);
    repo.git(&["checkout", "-q", "out"]);
    repo.write("NOTES", "Reviewed\n");
    repo.git(&["add", "NOTES"]);
    repo.git(&["commit", "-q", "--amend", "--no-edit"]);
    repo.git(&["checkout", "-q", "main"]);
    let amended = repo.git(&["rev-parse", "out"]);
    let dropped = repo.git(&["rev-parse", "main"]);
    for theirs in [amended, dropped] {
        repo.git(&["branch", "--force", "out", &theirs]);
        for command in [&ONE_MORE[..], &["merge", "out"], &["publish", "--dry-run"]] {
            repo.run(command).exits(2).says("out has changed since");
        }
        assert_eq!(repo.git(&["rev-parse", "out"]), theirs);
    }
    repo.git(&["branch", "-D", "out"]);
    repo.run(&ONE_MORE).exits(2).says("out was deleted");
    assert_eq!(repo.git(&["branch", "--list", "out*"]), "");
}

#[test]
fn resume_applies_only_the_new_commits() {
    let repo = shop(&["cart", "tax", "vat"]);
    repo.session(&[&ONE_TEST[..], &["--apply"]].concat());
    repo.session(&ONE_MORE);
    let applied = "?? tests/test_cart.py\n?? tests/test_tax.py";
    assert_eq!(repo.git(&["status", "--porcelain"]), applied);

    fs::remove_file(repo.root.join("tests/test_cart.py")).unwrap();
    repo.session(&["resume", "--max-iterations", "3"]);
    let applied = "?? tests/test_tax.py\n?? tests/test_vat.py";
    assert_eq!(repo.git(&["status", "--porcelain"]), applied);
}

#[test]
fn apply_passes_over_commits_that_the_checkout_has() {
    let repo = shop(&["cart", "tax"]);
    when_the_branch_appears(&repo, "git merge -q out");
    repo.session(&["--branch", "out", "--apply"]);
    assert_eq!(repo.git(&["status", "--porcelain"]), "?? tests/test_tax.py");
}
