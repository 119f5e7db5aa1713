//! A session's folder, which holds all that another machine needs to merge or publish it.

use std::fs;

use camino::{Utf8Path, Utf8PathBuf};
use serde::{Deserialize, Serialize};

use super::join::Joined;
use super::plan::Plan;
use crate::error::{Context, Error, Result};
use crate::journal::{self, Entry, JOURNAL_FILE, Summary};
use crate::workspace::Repo;

const PACK_FILE: &str = "commits.pack";
const CHECKS_FILE: &str = "verified.json";

pub struct StoredSession {
    pub dir: Utf8PathBuf,
    pub entries: Vec<Entry>,
    pub summary: Summary,
}

/// A plan that needs the suite, and what the suite said.
#[derive(Serialize, Deserialize)]
pub(super) struct Check {
    pub plan: Plan,
    /// When the base was fetched for it, in seconds since 1970, if that was on request.
    pub fetched_at: Option<i64>,
    pub verdict: Verdict,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Verdict {
    Wanted,
    Green(Box<Joined>),
    Stuck {
        message: String,
        hint: Option<String>,
    },
}

impl StoredSession {
    pub fn read(dir: &Utf8Path) -> Result<Self> {
        let entries = journal::read_entries(&dir.join(JOURNAL_FILE))?;
        Ok(Self {
            dir: dir.to_owned(),
            summary: journal::fold(&entries),
            entries,
        })
    }

    /// As `read`, and brings the session's commits into `repo`.
    pub fn open(repo: &Repo, dir: &Utf8Path) -> Result<Self> {
        let session = Self::read(dir)?;
        if let Ok(pack) = fs::read(dir.join(PACK_FILE)) {
            // A damaged pack matters only if a commit is then missing.
            repo.git()
                .args(["unpack-objects", "-q"])
                .stdin(pack)
                .run()?;
        }
        let summary = &session.summary;
        let commits = summary.commits().map(|(_, commit)| &commit.sha);
        for commit in commits.chain([&summary.start.base]) {
            if !commit.bytes().all(|byte| byte.is_ascii_hexdigit()) || repo.resolve(commit).is_err()
            {
                return Err(Error::usage(format!("the commits of the session in {dir} are not in this repository"))
                    .hint(format!("use a full clone of the same repository, and copy the whole report folder, {PACK_FILE} included")));
            }
        }
        Ok(session)
    }

    /// Fails if people have changed the session's branch here: its own commits would undo that.
    pub fn check_branch(&self, repo: &Repo) -> Result<()> {
        let (Some(branch), tip) = (self.summary.branch(), self.summary.tip()) else {
            return Ok(());
        };
        let seen = self.summary.placed.as_deref().unwrap_or(tip);
        let differs = (repo.branch_tip(branch)?).is_some_and(|now| now != seen && now != tip);
        // A session from elsewhere may only share the name.
        if differs && (self.dir.starts_with(&repo.git_dir) || repo.branch_was_at(branch, seen)?) {
            return Err(Error::usage(format!(
                "{branch} has changed since the session left it, and the session's own commits would undo that"
            ))
            .hint(format!("push or merge {branch} with git; or rename it, to use the session's commits as they were")));
        }
        Ok(())
    }

    /// Writes the session's commits, and any that were verified for it, into `dir`.
    pub fn export(&self, repo: &Repo, dir: &Utf8Path) -> Result<()> {
        let checks = self.checks();
        let mut revisions = format!("{}\n^{}\n", self.summary.tip(), self.summary.start.base);
        for Check { plan, verdict, .. } in &checks {
            if let Verdict::Green(joined) = verdict {
                revisions += &format!("{}\n^{}\n", joined.tip, plan.base);
            }
        }
        let git = repo
            .git()
            .args(["pack-objects", "-q", "--revs", "--stdout"]);
        let (output, pack) = git.stdin(revisions).run_binary()?;
        if !output.success() {
            return Err(Error::unmeasurable(format!(
                "git pack-objects failed: {}",
                output.excerpt()
            )));
        }
        let path = dir.join(PACK_FILE);
        fs::write(&path, pack).cannot(format!("write {path}"))?;
        if checks.is_empty() {
            Ok(())
        } else {
            write_checks(dir, &checks)
        }
    }

    /// A file that cannot be read counts as nothing verified.
    pub(super) fn checks(&self) -> Vec<Check> {
        let bytes = fs::read(self.dir.join(CHECKS_FILE)).unwrap_or_default();
        serde_json::from_slice(&bytes).unwrap_or_default()
    }

    pub(super) fn record(&self, check: Check) -> Result<()> {
        let mut checks = self.checks();
        checks.retain(|old| old.plan != check.plan);
        checks.push(check);
        write_checks(&self.dir, &checks)
    }
}

fn write_checks(dir: &Utf8Path, checks: &[Check]) -> Result<()> {
    let path = dir.join(CHECKS_FILE);
    let text = serde_json::to_vec(checks).cannot(format!("encode {path}"))?;
    fs::write(&path, text).cannot(format!("write {path}"))
}
