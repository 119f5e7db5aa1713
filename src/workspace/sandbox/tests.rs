//! Each sandbox, against files and servers that the test sets up beside it.

use std::io::Write;
use std::net::TcpListener;
use std::os::unix::net::UnixListener;
use std::time::Duration;

use super::*;
use crate::settings::{SandboxKind, Settings};
use crate::workspace::testing::Fixture;
use crate::workspace::{Command, Exit, Output};

const BY_PORT: Means = Means::Landlock { namespaces: false };
const SANDBOXES: [Means; 3] = [
    Means::Bubblewrap,
    Means::Landlock { namespaces: true },
    BY_PORT,
];

fn each(all: &[Means], settings: &Settings, test: impl Fn(&Fixture, Means)) {
    for kind in [SandboxKind::Bubblewrap, SandboxKind::Landlock] {
        Means::choose(kind)
            .expect("the sandbox's tests need bubblewrap and Landlock: run scripts/test");
    }
    let files = [
        (".gitignore", ".env\n"),
        (".env", "KEY=hunter2\n"),
        ("a.txt", "a\n"),
    ];
    let mut fixture = Fixture::with_settings(&files, settings);
    for &means in all {
        fixture.tree.policy_mut().means = means;
        test(&fixture, means);
    }
}

fn run(command: Command) -> Output {
    command.timeout(Duration::from_secs(120)).run().unwrap()
}

fn python(fixture: &Fixture, script: &str) -> Command {
    fixture.tree.command("python3").args(["-c", script])
}

#[test]
fn writes_stay_inside_and_credentials_out_of_sight() {
    each(&SANDBOXES, &Settings::default(), |fixture, means| {
        let (tree, checkout) = (&fixture.tree, &fixture.repo.root);
        let allowed = "mkdir -p d; cp a.txt d/; mv d/a.txt b.txt; mktemp; git log > /dev/null";
        let output = run(tree.shell(&format!("set -e; {allowed}; cat {checkout}/a.txt")));
        assert!(output.success(), "{means:?}: {}", output.excerpt());
        for refused in [
            format!("echo x > {checkout}/a.txt"),
            format!("rm {checkout}/a.txt"),
            format!("ln -sf {checkout}/a.txt link && echo x > link"),
            format!("touch {}/x", tree.cache()),
            "git tag x".into(),
            format!("grep hunter2 {checkout}/.env"),
            format!("grep Ada {checkout}/.git/config"),
        ] {
            assert!(!run(tree.shell(&refused)).success(), "{means:?}: {refused}");
        }
        assert_eq!(fixture.repo.uncommitted().unwrap(), [""; 0]);
    });
}

#[test]
fn a_rerun_has_another_host_name_and_no_run_sees_the_home_of_the_last() {
    each(&SANDBOXES[..2], &Settings::default(), |fixture, means| {
        let look = fixture
            .tree
            .shell("test ! -e ~/left && touch ~/left && uname -n");
        assert_eq!(
            run(look.clone().varied(2)).stdout,
            "localhost\n",
            "{means:?}"
        );
        assert!(run(look).success());
        fixture.tree.restore().unwrap();
    });
}

/// A server that greets each caller, on a fixed port as a database would be.
fn greeter() -> u16 {
    let listener = (20000..30000)
        .find_map(|port| TcpListener::bind(("127.0.0.1", port)).ok())
        .unwrap();
    let port = listener.local_addr().unwrap().port();
    std::thread::spawn(move || {
        listener
            .incoming()
            .try_for_each(|client| client?.write_all(b"hello"))
    });
    port
}

#[test]
fn only_its_own_servers_and_the_named_services_answer() {
    let (named, other) = (greeter(), greeter());
    let settings = Settings {
        services: vec![format!("localhost:{named}")],
        ..Settings::default()
    };
    let call = |port| {
        format!(
            "import socket; assert socket.create_connection(('localhost', {port})).recv(5) == b'hello'"
        )
    };
    let own = "import socket; s = socket.create_server(('127.0.0.1', 0)); socket.create_connection(s.getsockname())";
    each(&SANDBOXES, &settings, |fixture, means| {
        for (command, answers) in [
            (python(fixture, own), true),
            (python(fixture, own).without_services(), true),
            (python(fixture, &call(named)), true),
            (python(fixture, &call(other)), false),
            (python(fixture, &call(named)).without_services(), false),
            (python(fixture, &call(other)).with_network(), true),
        ] {
            let output = run(command);
            assert_eq!(output.success(), answers, "{means:?}: {}", output.excerpt());
        }
    });
}

#[test]
fn a_socket_in_tmp_answers_only_as_a_service() {
    let folder = tempfile::tempdir_in("/tmp").unwrap();
    let socket = folder.path().join("db").to_str().unwrap().to_owned();
    let _listener = UnixListener::bind(&socket).unwrap();
    let settings = Settings {
        services: vec![socket.clone()],
        ..Settings::default()
    };
    each(&[Means::Bubblewrap], &settings, |fixture, _| {
        let call = format!("import socket; socket.socket(socket.AF_UNIX).connect('{socket}')");
        let command = fixture.tree.command("python3").stdin(call);
        assert!(run(command.clone()).success());
        assert!(!run(command.without_services()).success());
    });
}

#[test]
fn memory_is_limited_by_use_and_not_by_reservation() {
    let settings = Settings {
        memory_limit: 100,
        ..Settings::default()
    };
    each(
        &[Means::Bubblewrap, Means::Nothing],
        &settings,
        |fixture, _| {
            let reserve = "import mmap, time; m = mmap.mmap(-1, 1 << 30); time.sleep(0.3)";
            assert!(run(python(fixture, reserve)).success());
            let output = run(python(
                fixture,
                "import time; m = b'x' * (200 << 20); time.sleep(600)",
            ));
            assert!(
                output
                    .stderr
                    .contains("over 100 MB of memory (the memory_limit setting)")
            );
        },
    );
}

#[test]
fn too_many_processes_end_the_run() {
    each(&[Means::Bubblewrap], &Settings::default(), |fixture, _| {
        let output = run(fixture
            .tree
            .shell("for n in $(seq 520); do sleep 600 & done; wait"));
        assert!(
            output.stderr.contains("over 512 processes"),
            "{}",
            output.excerpt()
        );
    });
}

#[test]
fn nothing_outlives_a_run() {
    each(
        &[Means::Bubblewrap, BY_PORT, Means::Nothing],
        &Settings::default(),
        |fixture, means| {
            // In a session of its own, deaf to SIGTERM, holding standard output and a lock.
            let stray = "rm -f up; setsid flock lock sh -c 'trap \"\" TERM; touch up; sleep 600' & \
                     while ! test -e up; do sleep 0.01; done";
            let hung = fixture
                .tree
                .shell(&format!("{stray}; trap '' TERM; sleep 600"));
            for (command, limit, exit) in [
                (fixture.tree.shell(stray), 120, Exit::Code(0)),
                (hung, 1, Exit::TimedOut),
            ] {
                assert_eq!(
                    command
                        .timeout(Duration::from_secs(limit))
                        .run()
                        .unwrap()
                        .exit,
                    exit
                );
                let lock = std::fs::File::open(fixture.tree.root().join("lock")).unwrap();
                assert!(lock.try_lock().is_ok(), "{means:?} after {exit:?}");
            }
        },
    );
}

#[test]
fn services_are_addresses_or_sockets() {
    for (text, remote) in [
        ("localhost:1", false),
        ("[::1]:80", false),
        ("/run/db", false),
        ("db:5432", true),
    ] {
        assert_eq!(Service::parse(text).unwrap().is_remote(), remote, "{text}");
    }
    for text in [
        "",
        "5432",
        "db:",
        "db:0",
        "db:99999",
        "postgres://u:hunter2@db:5432",
    ] {
        assert!(
            !Service::parse(text)
                .unwrap_err()
                .message
                .contains("hunter2")
        );
    }
}
