//! Real children: their streams, their limits and their ends.

use super::*;

const LONG: Duration = Duration::from_secs(60);

#[test]
fn streams_and_exits_come_back() {
    let input = "é".repeat(1 << 20);
    let output = Command::shell("cat; echo oops >&2; exit 3")
        .stdin(input.clone())
        .run()
        .unwrap();
    assert_eq!((output.exit, &*output.stderr), (Exit::Code(3), "oops\n"));
    assert!(output.stdout == input);
    assert!(output.excerpt().len() < EXCERPT_BYTES + 50 && output.excerpt().ends_with("é\noops"));
    for command in [
        Command::shell("kill -9 $$"),
        Command::shell("kill -9 $$").with_secrets(),
    ] {
        assert_eq!(command.run().unwrap().exit, Exit::Signal(9));
    }
}

#[test]
fn a_missing_program_is_an_error_with_a_hint() {
    let error = Command::new("no-such-program").run().unwrap_err();
    assert_eq!(
        error.hint.unwrap(),
        "install no-such-program, or add its folder to PATH"
    );
}

#[test]
fn a_flood_keeps_its_two_ends() {
    let flood = std::io::Cursor::new(format!("start{}end", "-".repeat(100_000)));
    let kept = Capture::start(flood, 12).finish();
    assert_eq!(kept, b"start-\n[... 99996 bytes cut ...]\n---end");
}

#[test]
fn a_worker_that_misses_its_time_is_not_asked_again() {
    let script = "read a; echo \"got $a\"; echo why >&2; read b; sleep 600";
    let mut worker = Command::shell(script).start().unwrap();
    assert_eq!(worker.ask("one", LONG).unwrap().unwrap(), "got one");
    assert_eq!(worker.ask("two", Duration::from_millis(50)).unwrap(), None);
    assert_eq!(worker.ask("three", LONG).unwrap(), None);
    assert_eq!(worker.stderr(), "why\n");
}

#[test]
fn a_worker_outlives_the_thread_that_started_it() {
    let start = std::thread::spawn(|| Command::new("cat").with_secrets().start().unwrap());
    let mut worker = start.join().unwrap();
    assert_eq!(
        worker.ask("still here", LONG).unwrap().unwrap(),
        "still here"
    );
}
