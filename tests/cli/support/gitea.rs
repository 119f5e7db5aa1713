//! A real Gitea on loopback, with one private repository.

use std::fs;
use std::net::TcpListener;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use reqwest::Method;
use serde_json::{Value, json};
use tempfile::TempDir;

use super::{Ran, Repo, tool};

/// Gitea must not run as root.
const NOBODY: u32 = 65534;

pub struct Gitea {
    pub url: String,
    pub token: String,
    server: Child,
    _home: TempDir,
}

impl Gitea {
    /// Starts it, and pushes `seed` to `bot/shop`.
    pub fn serving(seed: &Repo) -> Self {
        let home = TempDir::new().unwrap();
        let port = TcpListener::bind("127.0.0.1:0")
            .unwrap()
            .local_addr()
            .unwrap()
            .port();
        let (url, dir) = (format!("http://127.0.0.1:{port}"), home.path());
        let settings = format!(
            "[server]\nHTTP_ADDR = 127.0.0.1\nHTTP_PORT = {port}\nROOT_URL = {url}\nDISABLE_SSH = true\n\
             OFFLINE_MODE = true\n[database]\nDB_TYPE = sqlite3\nSQLITE_JOURNAL_MODE = WAL\nSQLITE_TIMEOUT = 20000\n\
             [security]\nINSTALL_LOCK = true\nDISABLE_GIT_HOOKS = true\n[cron.update_checker]\nENABLED = false\n\
             [indexer]\nISSUE_INDEXER_TYPE = db\n[queue]\nTYPE = channel\n[actions]\nENABLED = false\n"
        );
        fs::write(dir.join("app.ini"), settings).unwrap();
        fs::copy(tool("forge/bin/gitea"), dir.join("gitea")).unwrap();
        let other_user = rustix::process::geteuid().is_root().then_some(NOBODY);
        for path in [dir, &dir.join("app.ini")] {
            std::os::unix::fs::chown(path, other_user, other_user).unwrap();
        }
        let gitea = |args: &str| {
            let mut command = Command::new(dir.join("gitea"));
            command
                .args(args.split(' '))
                .arg("--config")
                .arg(dir.join("app.ini"))
                .current_dir(dir);
            command
                .env_clear()
                .env("HOME", dir)
                .env("PATH", "/usr/local/bin:/usr/bin:/bin");
            if let Some(id) = other_user {
                command.uid(id).gid(id);
            }
            command
        };
        let run = |args| Ran::from(gitea(args).output().unwrap()).ok().stdout;
        run("migrate");
        let made = run(
            "admin user create --username bot --email bot@example.com --random-password --must-change-password=false --access-token",
        );
        let token = made
            .split_whitespace()
            .find(|word| word.len() == 40)
            .unwrap()
            .to_owned();
        let server = gitea("web").stdout(Stdio::null()).spawn().unwrap();
        let gitea = Self {
            url,
            token,
            server,
            _home: home,
        };
        let repository = json!({"name": "shop", "private": true, "default_branch": "main"});
        gitea.eventually(Method::POST, "user/repos", repository);
        seed.git(&[
            "remote",
            "add",
            "origin",
            &format!("{}/bot/shop.git", gitea.url),
        ]);
        gitea.git(seed, &["push", "-q", "origin", "main"]);
        gitea
    }

    /// Git with a person's credentials, which are stored nowhere.
    pub fn git(&self, repo: &Repo, args: &[&str]) -> String {
        let header = format!("http.extraHeader=Authorization: token {}", self.token);
        repo.git(&[&["-c", &header], args].concat())
    }

    /// A checkout of `branch` as CI makes it: new, with full history and no credentials.
    pub fn checkout(&self, branch: &str) -> Repo {
        let repo = Repo::empty();
        repo.git(&[
            "remote",
            "add",
            "origin",
            &format!("{}/bot/shop.git", self.url),
        ]);
        self.git(&repo, &["fetch", "-q", "origin"]);
        repo.git(&["checkout", "-q", "-B", branch, &format!("origin/{branch}")]);
        repo
    }

    /// A person's commit on `branch`.
    pub fn push(&self, branch: &str, files: &[(&str, &str)]) -> String {
        let repo = self.checkout(branch);
        let commit = repo.commit("Work by hand", files);
        self.git(&repo, &["push", "-q", "origin", branch]);
        commit
    }

    pub fn get(&self, path: &str) -> Value {
        self.call(Method::GET, path, Value::Null)
    }

    pub fn call(&self, method: Method, path: &str, body: Value) -> Value {
        self.eventually(method, &format!("repos/bot/shop/{path}"), body)
    }

    /// Gitea takes a while to start, and to find a pull request mergeable.
    #[expect(deprecated, reason = "the provider that the binary uses")]
    fn eventually(&self, method: Method, path: &str, body: Value) -> Value {
        let _ = rustls::crypto::ring::default_provider().install_default();
        let client = reqwest::blocking::Client::builder()
            .no_proxy()
            .build()
            .unwrap();
        let url = format!("{}/api/v1/{path}", self.url);
        let mut failure = String::new();
        for _ in 0..600 {
            match client
                .request(method.clone(), &url)
                .bearer_auth(&self.token)
                .json(&body)
                .send()
            {
                Ok(answer) if answer.status().is_success() => {
                    return answer.json().unwrap_or_default();
                }
                other => failure = format!("{:?}", other.map(|answer| answer.text())),
            }
            std::thread::sleep(Duration::from_millis(200));
        }
        panic!("{method} {path}: {failure}");
    }
}

impl Drop for Gitea {
    fn drop(&mut self) {
        let _ = self.server.kill();
        let _ = self.server.wait();
    }
}
