//! Keys, and the files of the user's machine, stay out of tests, commits and reports.

use std::path::Path;

use crate::support::{Model, Ran, Repo, outcomes, tool};

const TOKEN: &str = "tok-7f3a9c21e5x";
const DOUBLE: (&str, &str) = ("double.py", "def double(n):\n    return n * 2\n");
const SANDBOXES: [&str; 3] = ["bubblewrap", "landlock", "none"];

/// Runs the binary with the folder `home` beside the repository as the user's home.
fn at_home(repo: &Repo, args: &[&str]) -> Ran {
    let mut command = repo.command(args);
    command.env("HOME", repo.root.with_file_name("home"));
    command.output().unwrap().into()
}

fn with_tests(tests: &str) -> Repo {
    let healthy = "@pytest.mark.parametrize('n', range(30))\ndef test_double(n):\n    assert double(n) == n + n";
    let imports =
        "import os, subprocess, pytest\nfrom pathlib import Path\nfrom double import double";
    let tests = format!("{imports}\n{healthy}\n{tests}\n");
    Repo::new(&[DOUBLE, ("test_double.py", &tests)])
}

fn all_text(folder: &Path) -> String {
    let files = ignore::WalkBuilder::new(folder)
        .standard_filters(false)
        .build();
    let read = |file: ignore::DirEntry| std::fs::read(file.path()).unwrap_or_default();
    String::from_utf8_lossy(&files.flatten().flat_map(read).collect::<Vec<_>>()).into_owned()
}

/// All that sessions have left in the repository.
fn left_behind(repo: &Repo) -> String {
    all_text(&repo.root.join(".git/tw-loop")) + &repo.git(&["log", "-p", "--all"])
}

#[test]
fn tests_get_an_empty_home_and_keep_the_toolchains_of_the_real_one() {
    let repo = with_tests(
        "def test_home():
    assert not (Path.home() / '.config/shop').exists()
    (Path.home() / '.toolrc').write_text('x')
    assert subprocess.getoutput('shim; linked; cat ~/data/rows') == 'managed\\ninstalled\\nrows'",
    );
    let home = repo.root.with_file_name("home");
    for (path, text) in [
        (".config/shop/token", TOKEN),
        ("data/rows", "rows"),
        (".asdf/version", "managed\n"),
        (".asdf/shims/shim", "#!/bin/sh\ncat ~/.asdf/version"),
        ("opt/tool/share/name", "installed\n"),
        (
            "opt/tool/bin/tool",
            "#!/bin/sh\ncat $(dirname $(realpath $0))/../share/name",
        ),
    ] {
        repo.write(&format!("../home/{path}"), text);
        let runnable = std::os::unix::fs::PermissionsExt::from_mode(0o755);
        std::fs::set_permissions(home.join(path), runnable).unwrap();
    }
    std::fs::create_dir(home.join("bin")).unwrap();
    std::os::unix::fs::symlink("../opt/tool/bin/tool", home.join("bin/linked")).unwrap();
    let path = format!(
        "{0}/bin:{0}/.asdf/shims:{1}",
        home.display(),
        std::env::var("PATH").unwrap()
    );
    for sandbox in SANDBOXES {
        let mut command = repo.command(&["coverage", "--sandbox", sandbox, "--readable", "~/data"]);
        let ran = Ran::from(
            command
                .env("HOME", &home)
                .env("PATH", &path)
                .output()
                .unwrap(),
        )
        .ok();
        assert!(!ran.stderr.contains("fails"), "{sandbox}: {}", ran.stderr);
        assert!(!home.join(".toolrc").exists());
    }
}

#[test]
fn a_sandbox_hides_the_real_home_and_ignored_files_and_says_so() {
    let repo = with_tests("");
    let (home, root) = (repo.root.with_file_name("home"), repo.root.display());
    let tests = format!(
        "from pathlib import Path
def test_real(): Path('{0}/notes').read_text()
def test_private(): (Path.home() / 'notes').read_text()
def test_ignored(): Path('{root}/local/notes').read_text()
def test_writes(): Path('{root}/notes').write_text('x')
def test_wrong(): assert 1 + 1 == 3\n",
        home.display()
    );
    repo.commit(
        "Nosy",
        &[("test_nosy.py", &tests), (".gitignore", "local/")],
    );
    repo.write("../home/notes", TOKEN);
    repo.write("local/notes", TOKEN);
    for sandbox in &SANDBOXES[..2] {
        let flags = ["--sandbox", sandbox, "--allow-red-baseline", "-q"];
        let ran = at_home(&repo, &flags).ok();
        let report = at_home(&repo, &["report", "--format", "markdown"]).ok();
        for text in [ran.stderr, report.stdout.replace('\\', "")] {
            for (test, cause) in [
                ("real", format!("hides {}/notes", home.display())),
                ("private", format!("--readable {}/notes", home.display())),
                ("ignored", "local/notes".into()),
                ("writes", "the sandbox lets tests write only".into()),
                ("wrong", "assert (1 + 1) == 3".into()),
            ] {
                let failure = format!("test_{test} fails: ");
                let says = |line: &str| line.contains(&failure) && line.contains(&cause);
                assert!(text.lines().any(says), "{sandbox}, {test}: {text}");
            }
        }
    }
}

#[test]
fn keys_on_the_command_line_are_not_stored_and_resume_asks_for_them() {
    let repo = Repo::new(&[DOUBLE]);
    let model = Model::new(|_| "the key is query-1234567".into());
    let address = format!("{}?api-key=query-1234567", model.url);
    let recording = repo.root.join(".git/tw-loop/recording");
    let record = ["--record", recording.to_str().unwrap()];
    let by_model = ["-vv", "--model", "m", "--base-url", &address];
    let ran = repo.run(&[&by_model[..], &record].concat()).ok();
    let agent = [
        "--agent-command",
        "true --api-key flag-1234567 --password tiger",
    ];
    let check = ["--check-command", "DB_PASSWORD=otter true"];
    repo.run(&[agent, check].concat()).ok();
    let seen = left_behind(&repo) + &ran.stdout + &ran.stderr;
    assert!(seen.contains("true --api-key [redacted] --password [redacted]"));
    for key in ["1234567", "tiger", "otter"] {
        assert!(!seen.contains(key), "{key}");
    }
    let more = ["resume", "--max-iterations", "20"];
    repo.run(&[&more[..], &check].concat())
        .exits(2)
        .says("pass --agent-command again");
    repo.run(&[&more[..], &agent, &check].concat()).ok();
}

#[test]
fn no_writer_pins_a_passed_secret_or_anything_made_from_it() {
    let source = "import os\nTOKEN = os.environ['SHOP_TOKEN']\n
def header(scheme):\n    return scheme + ' ' + TOKEN\n
def hint(n):\n    return TOKEN[-n:].upper()\n
def is_signed(text):\n    return text.endswith(' ' + TOKEN)\n";
    let repo = Repo::new(&[("client.py", source)]);
    let tests = format!(
        "from client import *\n
def test_header():\n    assert header('Bearer') == 'Bearer {TOKEN}'\n
def test_hint():\n    assert hint(5) == '21E5X'\n
def test_shortened():\n    assert [header('A long name of a scheme')] == ['something else altogether']\n
def test_is_signed():\n    assert is_signed(header('Basic')) is True\n"
    );
    let model = Model::by_task(&[("gaps", &tests)]);
    let mut command = repo.command(&model.args(&["--pass-env", "SHOP_TOKEN", "--json"]));
    let session = Ran::from(command.env("SHOP_TOKEN", TOKEN).output().unwrap())
        .ok()
        .json();
    let kept = outcomes(&session).into_iter().filter(|it| *it == "kept");
    assert_eq!(kept.count(), 1, "{session:#}");
    assert!(
        repo.git(&["log", "-p", "--all"])
            .contains("def test_is_signed")
    );
    let prompts = model.prompts().into_iter().map(|prompt| prompt.text);
    let seen = left_behind(&repo) + &prompts.collect::<String>();
    assert!(seen.contains("it holds a secret"));
    assert!(!seen.contains("21e5x") && !seen.contains("tok-7f"));
}

#[test]
fn dirty_takes_no_credentials_and_names_what_it_takes() {
    let repo = Repo::new(&[DOUBLE, ("settings.ini", "")]);
    let key = "-----BEGIN RSA PRIVATE KEY-----\nbm90IGEga2V5LCBvbmx5IGEgdGVzdA\n";
    let private = [
        (".env", "A=1"),
        ("api/.env.local", "A=1"),
        (".aws/config", ""),
        ("deploy.pem", key),
        ("settings.ini", TOKEN),
    ];
    for (path, text) in [(".env.example", "A="), ("notes.txt", "")]
        .iter()
        .chain(&private)
    {
        repo.write(path, text);
    }
    let mut command = repo.command(&["--dirty", "--branch", "out", "--max-iterations", "1"]);
    let ran = Ran::from(command.env("SHOP_TOKEN", TOKEN).output().unwrap())
        .ok()
        .says("commits these untracked files: .env.example, notes.txt\n");
    assert!(private.iter().all(|(path, _)| ran.stderr.contains(path)));
    assert_eq!(
        repo.git(&["diff", "--name-only", "main", "out~"]),
        ".env.example\nnotes.txt"
    );
}

#[test]
fn a_colon_in_the_path_of_the_cache_is_named_and_one_in_the_projects_name_works() {
    let mut repo = with_tests("");
    let renamed = repo.root.with_file_name("shop:v2");
    std::fs::rename(&repo.root, &renamed).unwrap();
    repo.root = renamed;
    repo.run(&["coverage"]).ok().says("100.0%");
    let mut command = repo.command(&["coverage"]);
    command.env("TW_LOOP_CACHE_DIR", repo.temp.path().join("a:b"));
    Ran::from(command.output().unwrap())
        .exits(2)
        .says("has a colon in its path");
}

/// Runs a session whose model offers `tests`, and returns the committed text and why the others were refused.
fn offer(repo: &Repo, tests: &str, flags: &[&str]) -> (String, String) {
    let model = Model::by_task(&[("gaps", tests)]);
    let mut command = repo.command(&model.args(&[flags, &["-v", "--branch", "out"]].concat()));
    let ran = Ran::from(command.env("USER", "somebody").output().unwrap()).ok();
    assert!(ran.stderr.contains("kept"), "{}", ran.stderr);
    (repo.git(&["diff", "main", "out"]), left_behind(repo))
}

fn this_host() -> String {
    let name = std::fs::read_to_string("/proc/sys/kernel/hostname").unwrap();
    // The name that reruns get.
    assert_ne!(name.trim(), "localhost", "give this machine a name");
    name.trim().to_owned()
}

#[test]
fn a_model_pins_no_year_host_user_home_or_version_in_python() {
    let source = "import datetime, getpass, os, platform, socket, sys, time
YEAR, HOST = datetime.datetime.now().year, socket.gethostname()
def age(born): return YEAR - born
def worker(n): return HOST + '-' + n
def owner(n): return getpass.getuser() + n
def data(n): return os.path.basename(os.path.expanduser('~')) + n
def agent(n): return n + platform.python_version()
def system(n): return n + sys.platform
def lease(n): return round(datetime.datetime.now().timestamp() + n - time.time())
def nested(n): return os.path.expanduser('~/' + n)\n";
    let repo = Repo::new(&[("info.py", source)]);
    let version = repo.python(&["-c", "import platform; print(platform.python_version())"]);
    let (year, host) = (jiff::Timestamp::now().strftime("%Y"), this_host());
    let tests = format!(
        "import os\nfrom info import *
def test_pinned_age():\n    assert age({year}) == 0
def test_pinned_worker():\n    assert worker('1') == '{host}-1'
def test_pinned_owner():\n    assert owner('!') == 'somebody!'
def test_pinned_data():\n    assert data('!') == 'tester!'
def test_pinned_agent():\n    assert agent('py/') == 'py/{}'
def test_pinned_system():\n    assert system('on ') == 'on linux'
def test_sound_lease():\n    assert lease(600) == 600
def test_sound_nested():\n    assert nested('a') == os.environ['HOME'] + '/a'",
        version.stdout.trim()
    );
    let (committed, journal) = offer(&repo, &tests, &["--sandbox", "none"]);
    assert!(!committed.contains("pinned"), "{committed}");
    assert_eq!(committed.matches("def test_sound").count(), 2);
    assert!(journal.contains("failed with another date"));
}

#[test]
fn a_model_pins_no_year_or_host_under_jest() {
    let source = "const YEAR = new Date().getFullYear(), HOST = require('os').hostname();
exports.age = (born) => { return YEAR - born; };
exports.worker = (n) => { return HOST + n; };
exports.isLive = (until) => { return new Date(until) > new Date() && new Date() instanceof Date; };\n";
    let manifest = r#"{"scripts": {"test": "jest"}, "devDependencies": {"jest": "*"}}"#;
    let repo = Repo::new(&[
        ("info.js", source),
        ("package.json", manifest),
        (".gitignore", "node_modules"),
    ]);
    std::os::unix::fs::symlink(
        tool("javascript/jest/node_modules"),
        repo.root.join("node_modules"),
    )
    .unwrap();
    let (year, host) = (jiff::Timestamp::now().strftime("%Y"), this_host());
    let tests = format!(
        "const {{ age, worker, isLive }} = require('../info');
test('pinned age', () => {{ expect(age({year})).toBe(0); }});
test('pinned worker', () => {{ expect(worker('1')).toBe('{host}1'); }});
test('sound isLive', () => {{
  jest.useFakeTimers({{ now: 5000 }});
  expect([isLive(5000), isLive(5001)]).toEqual([false, true]);
  jest.useRealTimers();
}});"
    );
    let (committed, journal) = offer(&repo, &tests, &[]);
    assert!(
        committed.contains("sound") && !committed.contains("pinned"),
        "{committed}"
    );
    assert!(journal.contains("failed with another date"));
}

#[test]
fn a_model_pins_no_value_of_a_copied_file_but_may_use_one_that_is_committed() {
    let source = "ENV = dict(line.strip().split('=') for line in open('.env'))
def region(n): return ENV['REGION'] + n
def link(site): return site + '/cart'\n";
    let sample = (".env.example", "SITE=http://localhost:8000\n");
    let repo = Repo::new(&[("info.py", source), sample, (".gitignore", ".env")]);
    repo.write(".env", format!("REGION=mars-7\n{}", sample.1));
    let tests = "from info import *
def test_pinned_region():\n    assert region('a') == 'mars-7a'
def test_sound_link():\n    assert link('http://localhost:8000') == 'http://localhost:8000/cart'";
    let (committed, journal) = offer(&repo, tests, &["--copy-file", ".env"]);
    assert!(committed.contains("sound") && !committed.contains("pinned"));
    assert!(journal.contains("a value of a copied file"));
}

#[test]
fn an_agent_commits_no_key_that_it_found_in_the_checkout() {
    let repo = Repo::new(&[DOUBLE, (".gitignore", ".env")]);
    repo.write(".env", format!("SHOP_TOKEN={TOKEN}\n"));
    let script = r#"test $TW_LOOP_PHASE = test || exit 0
key=$(cut -d= -f2 "$1/.env"); mkdir -p $(dirname $TW_LOOP_TEST_FILE)
printf "from double import double\ndef test_it():\n    assert double('$key') == '$key$key'\n" > $TW_LOOP_TEST_FILE"#;
    repo.write("../agent", script);
    let agent = format!("sh {0}/../agent {0}", repo.root.display());
    repo.run(&["--agent-command", &agent]).ok();
    let seen = left_behind(&repo);
    assert!(seen.contains("it holds a secret") && !seen.contains("21e5x"));
}
