//! Tests that litter, hang, leave children or look for secrets, under each sandbox.

use std::process::Stdio;

use super::*;
use crate::support::Ran;

const SANDBOXES: [&str; 3] = ["bubblewrap", "landlock", "none"];

#[test]
fn litter_reaches_neither_the_commit_nor_the_checkout() {
    let litter = "os.makedirs('odd/folder'); open('notes.txt', 'a').write('x'); subprocess.Popen(['sleep', '600'])";
    let repo = project(litter);
    repo.commit("Notes", &[("notes.txt", "a")]);
    repo.write("notes.txt", "unsaved work");
    let before = checkout_state(&repo);
    let session = repo.session(&model().args(&[]));
    check_complete(&repo, &session);
    let branch = session["branch"].as_str().unwrap();
    assert_eq!(
        repo.git(&["diff", "--name-only", "HEAD", branch]),
        "test_sign.py"
    );
    assert!(checkout_state(&repo) == before);
    check_no_survivors(&repo);
}

#[test]
fn an_endless_test_under_a_wrapper_ends_with_tw_loop() {
    let endless = "subprocess.run(['setsid', 'sh', '-c', 'trap \"\" TERM INT; sleep 601; true'])";
    for sandbox in SANDBOXES {
        for (signal, code) in [("-INT", Some(130)), ("-KILL", None)] {
            let repo = project(endless);
            let mut command = repo.command(&[]);
            command
                .env("TW_LOOP_SANDBOX", sandbox)
                .stdout(Stdio::piped())
                .stderr(Stdio::piped());
            let session = command.spawn().unwrap();
            assert!(eventually(|| processes(&repo)
                .iter()
                .any(|line| line.starts_with("sleep 601"))));
            repo.program("sh")
                .args(["-c", &format!("kill {signal} {}", session.id())])
                .status()
                .unwrap();
            assert_eq!(Ran::from(session.wait_with_output().unwrap()).code, code);
            check_no_survivors(&repo);
        }
    }
}

#[test]
fn a_suite_past_a_limit_names_the_setting() {
    for (body, setting, value) in [
        ("subprocess.run(['sleep', '600'])", "suite_timeout", "1"),
        (
            "data = b'x' * (200 << 20); subprocess.run(['sleep', '600'])",
            "memory_limit",
            "100",
        ),
    ] {
        let repo = project(body);
        let mut command = repo.command(&["coverage"]);
        command.env(format!("TW_LOOP_{}", setting.to_uppercase()), value);
        Ran::from(command.output().unwrap()).exits(3).says(setting);
        check_no_survivors(&repo);
    }
}

#[test]
fn tests_see_no_secret_but_those_that_they_are_given() {
    let secrets = "subprocess.getoutput(f'env; cat .env ~/.netrc ~/.ssh/id ~/.config/gh/hosts.yml /proc/{os.getppid()}/environ')";
    let repo = project(&format!(
        "seen = {secrets}; self.assertEqual([w for w in ('hunter2', 'passed-on', 'copied-in') if w in seen], ['passed-on', 'copied-in'])"
    ));
    repo.write(".git/info/exclude", ".env\n");
    repo.write(".env", "copied-in");
    for file in [".netrc", ".ssh/id", "../config/gh/hosts.yml"] {
        repo.write(&format!("../home/{file}"), "hunter2");
    }
    std::os::unix::fs::symlink("../config", repo.temp.path().join("home/.config")).unwrap();
    for sandbox in &SANDBOXES[..2] {
        let mut command = repo.command(&["coverage", "--copy-file", ".env", "--pass-env", "GIVEN"]);
        command
            .env("HOME", repo.temp.path().join("home"))
            .env("TW_LOOP_SANDBOX", sandbox);
        command.envs([
            ("OPENAI_API_KEY", "hunter2"),
            ("DB_PASSWORD", "hunter2"),
            ("GIVEN", "passed-on"),
        ]);
        Ran::from(command.output().unwrap()).ok();
    }
}

#[test]
fn an_ordinary_user_is_confined_with_or_without_namespaces() {
    let repo = project(
        "self.assertRaises(OSError, open, os.environ['TW_LOOP_CHECKOUT'] + '/x', 'w'); os.mkdir('locked', 0)",
    );
    for (limits, protection) in [
        (&[][..], "bubblewrap: writes only"),
        (&["--disable-userns"], "network limited by port"),
    ] {
        let as_user = |args: &[&str]| {
            let mut command = repo.program("bwrap");
            command.args([
                "--dev-bind",
                "/",
                "/",
                "--unshare-user",
                "--uid",
                "1000",
                "--cap-drop",
                "ALL",
            ]);
            command
                .args(limits)
                .arg(env!("CARGO_BIN_EXE_tw-loop"))
                .args(args);
            Ran::from(command.output().unwrap()).ok()
        };
        as_user(&["doctor"]).says(protection);
        check_complete(&repo, &as_user(&model().args(&["--json"])).json());
    }
}

#[test]
#[ignore = "slow; run scripts/test -- --ignored"]
fn a_healthy_suite_that_outlasts_the_least_limit_of_a_test_still_gets_its_tests() {
    let repo = project("pass");
    // Every run of the test file pays for this, as it would for a framework that is slow to load.
    repo.commit(
        "Slow",
        &[(
            "test_sign.py",
            &format!("{}\nimport time\ntime.sleep(10.5)\n", old_test("pass")),
        )],
    );
    let one_test = "import unittest\nfrom sign import sign\nclass T(unittest.TestCase):\n    def test_negative(self):\n        self.assertEqual(sign(-5), -1)";
    let model = Model::by_task(&[("spec", one_test)]);
    let mut command = repo.command(&model.args(&["--max-iterations", "1", "--json"]));
    let ran = Ran::from(command.env("TW_LOOP_STABILITY_RUNS", "1").output().unwrap());
    assert_eq!(outcomes(&ran.ok().json()), ["kept"]);
}
