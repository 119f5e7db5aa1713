//! SIGKILL, a full disk, a dead endpoint, and another session at the same time.

use std::fs;
use std::io::{Read, Write};
use std::net::TcpListener;
use std::path::PathBuf;
use std::process::Stdio;
use std::sync::{Arc, Barrier};

use super::*;
use crate::support::{Ran, fenced};

fn journal_path(repo: &Repo) -> Option<PathBuf> {
    let sessions = fs::read_dir(repo.root.join(".git/tw-loop/sessions")).ok()?;
    Some(
        sessions
            .flatten()
            .map(|session| session.path())
            .max()?
            .join("journal.jsonl"),
    )
}

fn journal(repo: &Repo) -> String {
    let bytes = journal_path(repo).and_then(|path| fs::read(path).ok());
    String::from_utf8_lossy(&bytes.unwrap_or_default()).into_owned()
}

/// Kills a session again and again until it has ended, and returns how often.
fn kill_until_done(random: &mut fastrand::Rng) -> usize {
    let (repo, model) = (project("pass"), model());
    repo.write("sign.py", format!("{SIGN}# unsaved work\n"));
    let before = checkout_state(&repo);
    for kills in 0.. {
        let (written, asked) = (journal(&repo), model.prompts().len());
        let begun = written.contains('\n');
        let args = if begun {
            vec!["resume"]
        } else {
            model.args(&[])
        };
        let mut command = repo.command(&args);
        let mut session = command
            .stdout(Stdio::null())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        // Counting events spreads the kills over the session, however slow the machine is.
        let events = written.lines().count() + random.usize(0..8);
        assert!(eventually(
            || journal(&repo).lines().count() >= events || session.try_wait().unwrap().is_some()
        ));
        std::thread::sleep(Duration::from_millis(random.u64(0..120)));
        session.kill().unwrap();
        let ran = Ran::from(session.wait_with_output().unwrap());

        check_no_survivors(&repo);
        assert!(checkout_state(&repo) == before);
        if written.contains("test_negative") {
            let prompts = model.prompts();
            assert!(prompts[asked..].iter().all(|prompt| prompt.task != "spec"));
        }
        if ran.code.is_some() {
            ran.ok();
            check_complete(&repo, &repo.session(&["resume"]));
            repo.git(&["fsck", "--no-dangling"]);
            return kills;
        }
        if begun && random.u8(0..3) == 0 {
            let mut file = fs::File::options()
                .append(true)
                .open(journal_path(&repo).unwrap())
                .unwrap();
            file.write_all(b"{\"event\":\"iteration\",\"behaviour\":\"caf\xc3")
                .unwrap();
        }
    }
    unreachable!()
}

fn kill_at_least(times: usize, seed: u64) {
    let mut random = fastrand::Rng::with_seed(seed);
    let mut kills = 0;
    while kills < times {
        kills += kill_until_done(&mut random);
    }
}

#[test]
fn resume_finishes_after_any_kill() {
    kill_at_least(8, 5);
}

#[test]
#[ignore = "slow; run scripts/test -- --ignored"]
fn resume_finishes_after_fifty_kills() {
    kill_at_least(50, 6);
}

#[test]
fn a_full_disk_stops_the_session_and_loses_nothing() {
    // The small disk exists only inside this script.
    let script = r#"
        set -e
        cp -a . "$DISK/project"
        cd "$PROJECT"
        "$@" --max-iterations 1 > /dev/null
        head -c 200000 /dev/zero > "$DISK/room"
        cat /dev/zero > "$DISK/filler" 2> /dev/null || test $? = 1
        for attempt in full nearly-full; do
            "$1" resume --max-iterations 10 > /dev/null || echo "exit $?" >&2
            rm -f "$DISK/room"
        done
        rm "$DISK/filler"
        "$1" resume --max-iterations 10 --json
        test -z "$(git status --porcelain)"
        git fsck --no-dangling >&2"#;
    for full in ["cache", "project"] {
        let (repo, model) = (project("pass"), model());
        let disk = repo.temp.path().join("disk");
        fs::create_dir(&disk).unwrap();
        let mut command = repo.program("bwrap");
        command
            .args(["--dev-bind", "/", "/", "--size", "8000000", "--tmpfs"])
            .arg(&disk);
        command
            .args(["sh", "-c", script, "sh", env!("CARGO_BIN_EXE_tw-loop")])
            .args(model.args(&[]));
        command.env("DISK", &disk).env("PROJECT", &repo.root);
        command.env(
            if full == "cache" {
                "TW_LOOP_CACHE_DIR"
            } else {
                "PROJECT"
            },
            disk.join(full),
        );
        let ran = Ran::from(command.output().unwrap())
            .ok()
            .says("exit 3")
            .says("free some disk space");
        assert_eq!(outcomes(&ran.json()), ["kept"; 3], "{full}: {ran:?}");
    }
}

#[test]
fn a_session_whose_endpoint_died_is_resumed() {
    let dying = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}/v1", dying.local_addr().unwrap());
    std::thread::spawn(move || {
        // It passes the check at the start, and hangs up on every request after that.
        for mut client in dying.incoming().flatten() {
            let mut request = [0; 4096];
            if client.read(&mut request).is_ok() && request.starts_with(b"GET") {
                let _ = client.write_all(
                    b"HTTP/1.1 200 OK\r\ncontent-length: 2\r\nconnection: close\r\n\r\n{}",
                );
            }
        }
    });
    let repo = project("pass");
    let stopped = repo
        .run(&["--model", "scripted", "--base-url", &url, "--json"])
        .exits(4)
        .json();
    assert_eq!(stopped["stop"]["reason"], "writer_failed");
    check_complete(&repo, &repo.session(&model().args(&["resume"])));
}

#[test]
fn a_model_that_declines_leaves_its_target_unfinished() {
    let declining = Model::new(|_| "I'm sorry, but I can't help with that.".into());
    let repo = project("pass");
    let stopped = repo.run(&declining.args(&["--json"])).exits(4).json();
    assert_eq!(stopped["stop"]["reason"], "writer_failed");
    assert_eq!(declining.prompts().len(), 1);
    // The bot remembers as exhausted only what has ended.
    let journal = journal(&repo);
    assert!(journal.contains("target_started") && !journal.contains("target_ended"));
    check_complete(&repo, &repo.session(&model().args(&["resume"])));
}

#[test]
fn two_sessions_at_once_do_not_collide() {
    let repo = project("pass");
    // Neither goes on until both hold a worktree.
    let meeting = Arc::new(Barrier::new(2));
    let session = || {
        let meeting = Arc::clone(&meeting);
        let model = Model::new(move |prompt| {
            if prompt.task == "spec" {
                meeting.wait();
            }
            fenced(SIGN_TESTS)
        });
        repo.session(&model.args(&[]))
    };
    let sessions = std::thread::scope(|scope| {
        [scope.spawn(session), scope.spawn(session)].map(|thread| thread.join().unwrap())
    });
    assert_ne!(sessions[0]["branch"], sessions[1]["branch"]);
    sessions
        .iter()
        .for_each(|session| check_complete(&repo, session));
}
