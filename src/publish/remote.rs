//! Fetches from and pushes to the remote. The token goes to git in its environment, for one host.

use std::time::Duration;

use base64::Engine;

use super::forge::Place;
use crate::error::{Error, Result};
use crate::report::text;
use crate::workspace::{Command, Repo};

const TRANSFER_LIMIT: Duration = Duration::from_secs(600);

pub struct Remote<'a> {
    repo: &'a Repo,
    name: &'a str,
    /// The forge, and the value of its `Authorization` header.
    login: Option<(Place, String)>,
    limit: Duration,
}

impl<'a> Remote<'a> {
    pub fn new(repo: &'a Repo, name: &'a str) -> Self {
        Self {
            repo,
            name,
            login: None,
            limit: TRANSFER_LIMIT,
        }
    }

    pub fn with_token(self, place: &Place, token: &str) -> Self {
        // Each of the three forges takes a token as the password of this user.
        let pair = base64::prelude::BASE64_STANDARD.encode(format!("x-access-token:{token}"));
        Self {
            login: Some((place.clone(), format!("Basic {pair}"))),
            ..self
        }
    }

    pub fn within(self, limit: Duration) -> Self {
        Self { limit, ..self }
    }

    /// As configured, before any `insteadOf`.
    pub fn url(&self) -> Result<String> {
        let url = self
            .repo
            .git_output(&["config", &format!("remote.{}.url", self.name)]);
        url.map_err(|_| {
            Error::usage(format!("there is no remote named {}", self.name))
                .hint("add one with `git remote add`, or name another with --remote")
        })
    }

    /// Where a branch was when it was last fetched.
    pub fn tip(&self, branch: &str) -> Option<String> {
        self.repo.resolve(&self.tracking(branch)).ok()
    }

    pub fn default_branch(&self) -> Option<String> {
        let target = self
            .repo
            .git_output(&["symbolic-ref", &self.tracking("HEAD")])
            .ok()?;
        target.strip_prefix(&self.tracking("")).map(str::to_owned)
    }

    /// Brings the remote-tracking refs of `branches` up to date; a branch may be missing.
    pub fn fetch(&self, branches: &[&str]) -> Result<()> {
        let heads = branches.iter().map(|branch| format!("refs/heads/{branch}"));
        let listing = self.run(
            "read",
            self.git().args(["ls-remote", "--", self.name]).args(heads),
        )?;
        let mut wanted = vec![];
        for branch in branches {
            let head = format!("\trefs/heads/{branch}");
            if listing.lines().any(|line| line.ends_with(&head)) {
                wanted.push(format!("+refs/heads/{branch}:{}", self.tracking(branch)));
            } else if self.tip(branch).is_some() {
                self.repo
                    .git_output(&["update-ref", "-d", &self.tracking(branch)])?;
            }
        }
        if wanted.is_empty() {
            return Ok(());
        }
        let fetch = [
            "fetch",
            "--quiet",
            "--no-tags",
            "--no-recurse-submodules",
            "--",
            self.name,
        ];
        self.run("fetch from", self.git().args(fetch).args(wanted))
            .map(drop)
    }

    /// Moves `branch` from `seen` to `commit`, or creates it if `seen` is `None`. The
    /// remote-tracking ref will not do for `seen`, since any fetch in the background moves it.
    pub fn push(&self, branch: &str, seen: Option<&str>, commit: &str) -> Result<()> {
        let seen = seen.unwrap_or_default();
        let lease = format!("--force-with-lease=refs/heads/{branch}:{seen}");
        let push = [
            "push",
            "--quiet",
            "--no-follow-tags",
            &lease,
            "--",
            self.name,
        ];
        let push = self
            .git()
            .args(push)
            .arg(format!("{commit}:refs/heads/{branch}"));
        self.run(&format!("push {branch} to"), push)?;
        self.repo
            .git_output(&["update-ref", &self.tracking(branch), commit])
            .map(drop)
    }

    fn tracking(&self, branch: &str) -> String {
        format!("refs/remotes/{}/{branch}", self.name)
    }

    fn git(&self) -> Command {
        // A hook is project code, which must not run beside the token.
        let git = self
            .repo
            .git()
            .args(["-c", "core.hooksPath=/dev/null"])
            .timeout(self.limit);
        let Some((place, header)) = &self.login else {
            return git;
        };
        let count = std::env::var("GIT_CONFIG_COUNT")
            .ok()
            .and_then(|count| count.parse().ok());
        let first: usize = count.unwrap_or_default();
        let key = format!("http.{}/.extraHeader", place.web);
        // The empty value drops a header that the checkout left behind.
        let values = [String::new(), format!("Authorization: {header}")];
        let git = git.env("GIT_CONFIG_COUNT", (first + values.len()).to_string());
        (first..).zip(values).fold(git, |git, (index, value)| {
            git.env(format!("GIT_CONFIG_KEY_{index}"), &key)
                .env(format!("GIT_CONFIG_VALUE_{index}"), value)
        })
    }

    fn run(&self, action: &str, git: Command) -> Result<String> {
        let output = git.run()?;
        if output.success() {
            return Ok(output.stdout);
        }
        let hint = match &self.login {
            _ if output.stderr.contains("stale info") => {
                "someone pushed meanwhile: run `tw-loop publish` again"
            }
            Some((place, _)) => place.kind.permission_hint(),
            None => "check the remote and its credentials",
        };
        let said = text::line(&output.excerpt());
        Err(Error::declined(format!("cannot {action} {}: {said}", self.name)).hint(hint))
    }
}
