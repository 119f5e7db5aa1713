//! Every kind of clone gets the same commit, and is left as it was.

use super::*;
use crate::support::{Ran, tool};

/// Runs `script` beside a repository named `origin`, then a session in the clone that it made.
/// `needs` is what the project's own test asserts; `after` is a script that checks the `$BRANCH`.
fn check(script: &str, needs: &str, after: &str) -> Ran {
    let mut repo = project(&format!("self.assertTrue({needs})"));
    repo.commit("More", &[("data/a.txt", "a")]);
    repo.git(&["config", "uploadpack.allowFilter", "true"]);
    let temp = repo.root.parent().unwrap().to_owned();
    std::fs::rename(&repo.root, temp.join("origin")).unwrap();
    repo.root = temp.join("a clône's");
    let shell = |script: &str, dir: &std::path::Path, branch: &str| {
        let path = format!(
            "{}:{}",
            tool("git/bin").display(),
            std::env::var("PATH").unwrap()
        );
        let mut shell = repo.program("sh");
        shell
            .args(["-ec", script])
            .current_dir(dir)
            .env("PATH", path)
            .env("BRANCH", branch);
        shell
            .env("CLONE", &repo.root)
            .env("ORIGIN", format!("file://{}/origin", temp.display()));
        Ran::from(
            shell
                .env("TW_LOOP", env!("CARGO_BIN_EXE_tw-loop"))
                .output()
                .unwrap(),
        )
        .ok()
    };
    shell(script, &temp, "");
    let state = || {
        let script = "cksum < \"$(git rev-parse --git-path index)\"; git --no-optional-locks status --porcelain=2 --branch --ignored";
        shell(script, &repo.root, "").stdout
    };
    let (before, model) = (state(), model());
    let flags = model.args(&["--json", "--max-iterations", "1"]).join(" ");
    let ran = shell(&format!("\"$TW_LOOP\" {flags}"), &repo.root, "");
    let session = ran.json();
    assert_eq!(outcomes(&session), ["kept"], "{ran:?}");
    assert_eq!(state(), before);
    let only_tests = "test \"$(git diff --name-only HEAD \"$BRANCH\")\" = test_sign.py";
    shell(
        &format!("{only_tests}; {after}"),
        &repo.root,
        session["branch"].as_str().unwrap(),
    );
    ran
}

const HAS_DATA: &str = "open('data/a.txt').read() == 'a'";

#[test]
fn shallow_and_detached_with_no_identity() {
    let script = r#"git clone -q --depth 1 "$ORIGIN" "$CLONE"; cd "$CLONE"
        git checkout -q --detach; git config user.useConfigOnly true"#;
    let uses_git = "subprocess.check_output(['git', 'log'])";
    check(
        script,
        uses_git,
        "test \"$(git log -1 --format=%an $BRANCH)\" = tw-loop",
    )
    .says("shallow");
}

#[test]
fn sparse_and_partial() {
    let script = r#"git clone -q --sparse --filter=blob:none "$ORIGIN" "$CLONE"
        git -C "$CLONE" sparse-checkout reapply --sparse-index"#;
    check(script, HAS_DATA, "test ! -e data");
}

#[test]
fn reftable_and_sha256() {
    let script = r#"git init -q --ref-format=reftable --object-format=sha256 "$CLONE"
        cp -R origin/* "$CLONE"; cd "$CLONE"; git add .; git -c user.name=A -c user.email=a@b commit -qm Start"#;
    check(script, "subprocess.check_output(['git', 'log'])", "");
}

#[test]
fn a_linked_worktree_of_a_bare_repository() {
    let script =
        r#"git clone -q --bare "$ORIGIN" bare; git -C bare worktree add -q -b work "$CLONE""#;
    check(script, HAS_DATA, "test $(git worktree list | wc -l) = 2");
}

#[test]
fn submodules_filled_and_empty() {
    let script = r#"git clone -q "$ORIGIN" "$CLONE"; cd "$CLONE"
        git init -q ../lib; echo x > ../lib/x; git -C ../lib add x
        git -C ../lib -c user.name=A -c user.email=a@b commit -qm X
        for name in used unused; do git -c protocol.file.allow=always submodule add -q "$PWD/../lib" $name; done
        git -c user.name=A -c user.email=a@b commit -qm Submodules; git submodule deinit -q unused"#;
    check(script, "os.path.exists('used/x')", "").says("the submodule unused is empty");
}

#[test]
fn large_file_storage() {
    let script = r#"git clone -q "$ORIGIN" "$CLONE"; cd "$CLONE"
        git lfs install --local; git lfs track '*.bin'; printf large > big.bin
        git add .; git -c user.name=A -c user.email=a@b commit -qm Large"#;
    check(
        script,
        "open('big.bin').read() == 'large'",
        "git cat-file blob $BRANCH:big.bin | grep -q oid",
    );
}

#[test]
fn signed_commits_with_converted_line_ends() {
    let script = r#"git clone -q -c core.autocrlf=true "$ORIGIN" "$CLONE"; ssh-keygen -q -t ed25519 -N '' -f key
        git -C "$CLONE" config user.signingKey "$PWD/key"; cd "$CLONE"
        git config gpg.format ssh; git config commit.gpgSign true"#;
    let after = r#"git cat-file commit $BRANCH | grep -q 'SSH SIGNATURE'
        test -z "$(git show $BRANCH:test_sign.py | tr -cd '\r')""#;
    check(script, HAS_DATA, after);
}

#[test]
fn a_signing_key_that_fails_is_named_and_the_session_resumes() {
    let (repo, model) = (project("pass"), model());
    repo.git(&["config", "commit.gpgSign", "true"]);
    repo.git(&["config", "gpg.program", "false"]);
    repo.run(&model.args(&[]))
        .exits(3)
        .says("commit.gpgSign is set");
    repo.git(&["config", "commit.gpgSign", "false"]);
    check_complete(&repo, &repo.session(&["resume"]));
}
