//! A git repository in a temporary folder, and runs of the binary in it.

use std::fs;
use std::path::PathBuf;
use std::process::{Command, Output, Stdio};

use serde_json::Value;
use tempfile::TempDir;

use super::tool;

pub struct Repo {
    /// Holds the repository, and whatever a test wants beside it.
    pub temp: TempDir,
    pub root: PathBuf,
}

#[derive(Debug)]
pub struct Ran {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Repo {
    /// A repository whose one commit holds `files`.
    pub fn new(files: &[(&str, &str)]) -> Self {
        let repo = Self::empty();
        repo.commit("Start", files);
        repo
    }

    /// A repository with no commit.
    pub fn empty() -> Self {
        let temp = TempDir::new().unwrap();
        let root = temp.path().canonicalize().unwrap().join("project");
        fs::create_dir(&root).unwrap();
        let repo = Self { temp, root };
        repo.git(&["init", "-q", "-b", "main"]);
        repo.git(&["config", "user.name", "Test"]);
        repo.git(&["config", "user.email", "test@example.com"]);
        repo
    }

    pub fn write(&self, path: &str, content: impl AsRef<[u8]>) {
        let path = self.root.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }

    pub fn read(&self, path: &str) -> String {
        fs::read_to_string(self.root.join(path)).unwrap()
    }

    /// Writes `files`, commits everything, and returns the commit.
    pub fn commit(&self, message: &str, files: &[(&str, &str)]) -> String {
        for (path, text) in files {
            self.write(path, text);
        }
        self.git(&["add", "-A"]);
        self.git(&["commit", "-q", "--allow-empty", "-m", message]);
        self.git(&["rev-parse", "HEAD"])
    }

    /// Git's output, without the final line break.
    pub fn git(&self, args: &[&str]) -> String {
        let ran = Ran::from(self.program("git").args(args).output().unwrap()).ok();
        ran.stdout.trim_end().to_owned()
    }

    /// Any program, in the repository, cut off from the user's own settings and keys.
    pub fn program(&self, program: impl AsRef<std::ffi::OsStr>) -> Command {
        let mut command = Command::new(program);
        let is_ours = |name: &str| {
            ["TW_LOOP_", "OPENAI_", "GITHUB_", "GIT_", "GITLAB_", "CI"]
                .iter()
                .any(|prefix| name.starts_with(prefix))
        };
        for (name, _) in std::env::vars().filter(|(name, _)| is_ours(name)) {
            command.env_remove(name);
        }
        command
            .current_dir(&self.root)
            .stdin(Stdio::null())
            .env("GIT_CONFIG_GLOBAL", "/dev/null")
            .env("GIT_CONFIG_NOSYSTEM", "1")
            .env("XDG_CONFIG_HOME", self.temp.path().join("config"))
            .env("TW_LOOP_CACHE_DIR", self.temp.path().join("cache"))
            .env("VIRTUAL_ENV", tool("python"))
            // The tests themselves keep every core busy.
            .env("TW_LOOP_JOBS", "1")
            .env("NO_COLOR", "1");
        command
    }

    /// The binary, ready to run. Python projects get an interpreter with pytest and coverage.py.
    pub fn command(&self, args: &[&str]) -> Command {
        let mut command = self.program(env!("CARGO_BIN_EXE_tw-loop"));
        command.args(args);
        command
    }

    pub fn run(&self, args: &[&str]) -> Ran {
        self.command(args).output().unwrap().into()
    }

    /// Runs the binary on a terminal at which the user has `typed` ahead. All output is in `stdout`.
    pub fn on_terminal(&self, args: &[&str], typed: &str) -> Ran {
        let keyboard = self.temp.path().join("keyboard");
        fs::write(&keyboard, typed).unwrap();
        let spawn =
            "import os, pty, sys; sys.exit(os.waitstatus_to_exitcode(pty.spawn(sys.argv[1:])))";
        self.program(tool("python/bin/python"))
            .args(["-c", spawn, env!("CARGO_BIN_EXE_tw-loop")])
            .args(args)
            .env("TERM", "xterm")
            .stdin(fs::File::open(keyboard).unwrap())
            .output()
            .unwrap()
            .into()
    }

    /// Runs the Python that projects get, in the repository.
    pub fn python(&self, args: &[&str]) -> Ran {
        self.program(tool("python/bin/python"))
            .arg("-B")
            .args(args)
            .output()
            .unwrap()
            .into()
    }

    /// Runs a session that must end with exit code 0, and returns its JSON.
    pub fn session(&self, args: &[&str]) -> Value {
        self.run(&[args, &["--json"]].concat()).ok().json()
    }

    /// A file as a session's branch has it.
    pub fn on_branch(&self, session: &Value, path: &str) -> String {
        self.git(&[
            "show",
            &format!(
                "{}:{path}",
                session["branch"]
                    .as_str()
                    .expect("the session made no commit")
            ),
        ])
    }
}

impl From<Output> for Ran {
    fn from(output: Output) -> Self {
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        Self {
            code: output.status.code(),
            stdout: text(&output.stdout),
            stderr: text(&output.stderr),
        }
    }
}

impl Ran {
    #[track_caller]
    pub fn ok(self) -> Self {
        self.exits(0)
    }

    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(
            self.code,
            Some(code),
            "stdout:\n{}\nstderr:\n{}",
            self.stdout,
            self.stderr
        );
        self
    }

    /// Requires `text` on either stream.
    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        assert!(
            self.stdout.contains(text) || self.stderr.contains(text),
            "no {text:?} in\n{}\n{}",
            self.stdout,
            self.stderr
        );
        self
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|cause| panic!("{cause}: {self:?}"))
    }
}
