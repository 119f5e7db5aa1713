//! Branches in the user's repository. One moves only from the commit at which it was last seen.

use std::fs::{self, File};

use camino::Utf8PathBuf;

use super::repo::run_git;
use super::{Repo, files};
use crate::digest::digest;
use crate::error::{Context, Error, Result};

const MOST_NAMES: u32 = 100;

/// The branch that holds a commit now.
#[derive(Debug)]
pub struct Placed {
    pub branch: String,
    /// Why that is not the branch that was asked for, and what to do about it.
    pub warning: Option<String>,
}

impl Repo {
    /// As `check_new_branch`, and keeps other runs of tw-loop from the name while the file is open.
    pub fn claim_branch(&self, name: &str) -> Result<File> {
        let folder = self.git_dir.join("tw-loop/claims");
        files::create_dir(&folder)?;
        let claim =
            File::create(folder.join(digest(name, 32))).cannot(format!("write in {folder}"))?;
        claim.try_lock().map_err(|_| {
            Error::usage(format!(
                "another run of tw-loop is making the branch {name}"
            ))
            .hint("give --branch another name")
        })?;
        self.check_new_branch(name).map(|()| claim)
    }

    /// A usage error unless `name` is a valid branch name that is not taken.
    pub fn check_new_branch(&self, name: &str) -> Result<()> {
        let checked = self.git_output(&["check-ref-format", "--branch", name]);
        if !checked.is_ok_and(|checked| checked == name) {
            return Err(Error::usage(format!("`{name}` is not a valid branch name"))
                .hint("give --branch a name such as tests/billing"));
        }
        match self.branch_in_the_way(name)? {
            Some(taken) => Err(Error::usage(format!("the branch {taken} exists already"))
                .hint("give --branch another name")),
            None => Ok(()),
        }
    }

    pub fn branch_tip(&self, name: &str) -> Result<Option<String>> {
        self.find_commit(&format!("refs/heads/{name}"))
    }

    /// Whether the branch's reflog has `commit`.
    pub fn branch_was_at(&self, name: &str, commit: &str) -> Result<bool> {
        let branch = format!("refs/heads/{name}");
        let log = self.git_output(&["rev-list", "--walk-reflogs", &branch, "--"])?;
        Ok(log.lines().any(|earlier| earlier == commit))
    }

    /// Moves the branch `name` from `seen` to `commit`, or creates it if `seen` is `None`. A branch
    /// that somebody has changed or is using stays as it is, and `commit` gets a new one.
    pub fn place_on_branch(&self, name: &str, seen: Option<&str>, commit: &str) -> Result<Placed> {
        let Some(obstacle) = self.swap_branch(name, seen, commit)? else {
            return Ok(Placed {
                branch: name.to_owned(),
                warning: None,
            });
        };
        for branch in (2..MOST_NAMES).map(|serial| format!("{name}-{serial}")) {
            if self.swap_branch(&branch, None, commit)?.is_none() {
                let warning = Some(format!(
                    "the branch {name} {obstacle}, so it stays as it is, and tw-loop's commits go \
                     to {branch}; `git merge {branch}` brings them in"
                ));
                return Ok(Placed { branch, warning });
            }
        }
        Err(Error::usage(format!(
            "the branch {name} {obstacle}, and no name like it is free"
        ))
        .hint(format!("keep the commits with `git branch NAME {commit}`")))
    }

    /// Moves the branch `name` from `seen` to `commit`, or creates it. Where it is checked out the
    /// files follow, and uncommitted work stays. If that cannot be, nothing changes.
    pub fn replace_branch(&self, name: &str, seen: Option<&str>, commit: &str) -> Result<()> {
        let branch = format!("refs/heads/{name}");
        if self.is_being_rebased(&branch) {
            return Err(Error::usage(format!("{name} is being rebased"))
                .hint("finish the rebase, or run `git rebase --abort`"));
        }
        let Some((checkout, old)) = self.checkout_of(&branch)?.zip(seen) else {
            return self.update_branch(&branch, seen, commit);
        };
        let git = |args: &[&str]| run_git(self.git().cwd(&checkout), args);
        let switch = |from, to| git(&["read-tree", "-m", "-u", from, to]);
        git(&["update-index", "-q", "--refresh"])
            .and_then(|_| switch(old, commit))
            .map_err(|error| {
                Error::usage(format!(
                    "{name} is unchanged, since work in {checkout} is in the way: {}",
                    error.message
                ))
                .hint("commit or stash that work, and try again")
            })?;
        (self.update_branch(&branch, seen, commit))
            .or_else(|error| switch(commit, old).and(Err(error)))
    }

    /// Fails unless `branch` is still at `seen`.
    fn update_branch(&self, branch: &str, seen: Option<&str>, commit: &str) -> Result<()> {
        let old = seen.unwrap_or_default();
        let swap = [
            "update-ref",
            "--no-deref",
            "-m",
            "tw-loop",
            branch,
            commit,
            old,
        ];
        self.git_output(&swap).map(drop)
    }

    /// Returns what kept the branch from moving, if anything did.
    fn swap_branch(
        &self,
        name: &str,
        seen: Option<&str>,
        commit: &str,
    ) -> Result<Option<&'static str>> {
        let branch = format!("refs/heads/{name}");
        let is_in_use = self.is_being_rebased(&branch) || self.checkout_of(&branch)?.is_some();
        let swapped = (!is_in_use).then(|| self.update_branch(&branch, seen, commit));
        if let Some(Ok(_)) = swapped {
            return Ok(None);
        }
        Ok(match (seen, self.branch_tip(name)?) {
            (_, Some(now)) if now == commit => None,
            (None, _) if self.branch_in_the_way(name)?.is_some() => Some("is taken"),
            (Some(_), None) => Some("was deleted or renamed"),
            (Some(seen), Some(now)) if now != seen => Some("was changed by somebody else"),
            _ => swapped.transpose().map(|_| Some("is checked out"))?,
        })
    }

    fn is_being_rebased(&self, branch: &str) -> bool {
        let linked = self.git_dir.join("worktrees").read_dir_utf8();
        let linked = linked.into_iter().flatten().flatten();
        (linked.map(|entry| entry.into_path()))
            .chain([self.git_dir.clone()])
            .flat_map(|dir| ["rebase-merge", "rebase-apply"].map(|state| dir.join(state)))
            .filter_map(|state| fs::read_to_string(state.join("head-name")).ok())
            .any(|rebased| rebased.trim() == branch)
    }

    /// The worktree that has `branch` checked out.
    fn checkout_of(&self, branch: &str) -> Result<Option<Utf8PathBuf>> {
        let checkout = self.git_output(&["for-each-ref", "--format=%(worktreepath)", branch])?;
        Ok((!checkout.is_empty()).then(|| checkout.into()))
    }

    /// Git cannot have both `a` and `a/b`.
    fn branch_in_the_way(&self, name: &str) -> Result<Option<String>> {
        let list = ["for-each-ref", "--format=%(refname:strip=2)", "refs/heads"];
        let nested =
            |outer: &str, inner: &str| format!("{inner}/").starts_with(&format!("{outer}/"));
        let branches = self.git_output(&list)?;
        let taken = (branches.lines()).find(|taken| nested(taken, name) || nested(name, taken));
        Ok(taken.map(str::to_owned))
    }
}
