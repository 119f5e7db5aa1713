//! New commits in the user's repository, made without its index or checkout.

use std::time::Duration;

use super::repo::run_git;
use super::{Command, Repo, text};
use crate::error::{Context, Result};
use crate::journal::{Edit, RepoPath};

/// A signing program that waits for a passphrase must not hold an unattended session for ever.
const SIGNING_LIMIT: Duration = Duration::from_secs(120);

/// What the user's git settings say about a commit.
#[derive(Debug, Clone)]
pub(super) struct Committer {
    nameless_roles: Vec<&'static str>,
    signs: bool,
}

impl Committer {
    fn of(repo: &Repo) -> Self {
        let is_nameless = |role: &&str| {
            repo.git_output(&["var", &format!("GIT_{role}_IDENT")])
                .is_err()
        };
        let signing = repo.git_output(&["config", "--type=bool", "commit.gpgSign"]);
        Self {
            nameless_roles: ["AUTHOR", "COMMITTER"]
                .into_iter()
                .filter(is_nameless)
                .collect(),
            signs: signing.is_ok_and(|value| value == "true"),
        }
    }
}

impl Repo {
    /// Makes `dir` a repository of tw-loop's own, whose one commit holds what is in it.
    pub fn create(dir: &camino::Utf8Path, message: &str) -> Result<Self> {
        run_git(Command::new("git").cwd(dir), &["init", "--quiet"])?;
        let repo = Self::discover(dir)?;
        let identity = [
            ("user.name", "tw-loop"),
            ("user.email", "tw-loop@localhost"),
        ];
        for (key, value) in identity
            .into_iter()
            .chain([("commit.gpgSign", "false"), ("core.hooksPath", "/dev/null")])
        {
            repo.git_output(&["config", key, value])?;
        }
        repo.git_output(&["add", "--all"])?;
        repo.git_output(&["commit", "--quiet", "--allow-empty", "--message", message])?;
        Ok(repo)
    }

    /// Writes a commit of `edits` on `parent`, under the user's identity and signing settings,
    /// and moves no ref. Each file keeps its encoding, line ends and mode.
    pub fn write_commit(&self, parent: &str, edits: &[Edit], message: &str) -> Result<String> {
        self.commit_tree(&self.tree_with(parent, edits)?, &[parent], message)
    }

    /// A scratch commit of `edits` on `parent`; `parent` itself if there are none.
    pub fn write_scratch(&self, parent: &str, edits: &[Edit]) -> Result<String> {
        match edits {
            [] => Ok(parent.to_owned()),
            _ => self.scratch_commit(&self.tree_with(parent, edits)?, parent),
        }
    }

    fn tree_with(&self, parent: &str, edits: &[Edit]) -> Result<String> {
        let folder = tempfile::tempdir().cannot("make a temporary folder")?;
        let index = folder.path().join("index");
        let git = self.git_with_index(&index.to_string_lossy());
        let mut records = String::new();
        for edit in edits {
            let (mode, blob) = self.write_blob(parent, edit)?;
            records += &format!("{mode} {blob}\t{}\0", edit.path);
        }
        run_git(git.clone(), &["read-tree", parent])?;
        let update = ["update-index", "-z", "--index-info"];
        run_git(git.clone().stdin(records), &update)?;
        // A partial clone need not fetch the files that this commit leaves alone.
        Ok(run_git(git, &["write-tree", "--missing-ok"])?.trim().into())
    }

    /// As `write_commit`, for `paths` as they are in the user's checkout.
    pub fn write_checkout(
        &self,
        parent: &str,
        paths: &[RepoPath],
        message: &str,
    ) -> Result<String> {
        self.commit_tree(&self.tree_of_checkout(parent, paths)?, &[parent], message)
    }

    /// A scratch commit on `head` of the working tree, less any untracked credential files.
    pub fn snapshot_of_checkout(&self, head: &str) -> Result<String> {
        let committed = self.files(head)?;
        let mut paths = self.uncommitted()?;
        paths.retain(|path| {
            // Git lists a repository inside this one as a folder.
            let is_file = !path.as_str().ends_with('/');
            let text = || super::text::read(&self.root.join(path)).unwrap_or_default();
            let is_secret = || super::is_credential(path, &text());
            committed.binary_search(path).is_ok() || is_file && !is_secret()
        });
        self.scratch_commit(&self.tree_of_checkout(head, &paths)?, head)
    }

    /// A scratch commit on `head` of what is staged. In a hook of `git commit`, that may be in another index.
    pub fn snapshot_of_index(&self, head: &str) -> Result<String> {
        let git = match std::env::var("GIT_INDEX_FILE") {
            Ok(index) => self.git_with_index(&index),
            Err(_) => self.git(),
        };
        self.scratch_commit(run_git(git, &["write-tree"])?.trim(), head)
    }

    fn tree_of_checkout(&self, parent: &str, paths: &[RepoPath]) -> Result<String> {
        let folder = tempfile::tempdir().cannot("make a temporary folder")?;
        let git = self.git_with_index(&folder.path().join("index").to_string_lossy());
        let names: String = paths.iter().map(|path| format!("{path}\0")).collect();
        run_git(git.clone(), &["read-tree", parent])?;
        let update = [
            "update-index",
            "--add",
            "--remove",
            "--replace",
            "-z",
            "--stdin",
        ];
        run_git(git.clone().stdin(names), &update)?;
        Ok(run_git(git, &["write-tree", "--missing-ok"])?.trim().into())
    }

    /// A scratch commit on `parent`, with `paths` as `other` has or lacks them.
    pub fn write_blend(&self, parent: &str, other: &str, paths: &[&RepoPath]) -> Result<String> {
        let folder = tempfile::tempdir().cannot("make a temporary folder")?;
        let git = self.git_with_index(&folder.path().join("index").to_string_lossy());
        let absent = "0".repeat(parent.len());
        let removals = paths.iter().map(|path| format!("0 {absent}\t{path}\0"));
        let mut entries = self.entries(other, None)?;
        entries.retain(|it| paths.contains(&&it.path));
        let entries =
            (entries.iter()).map(|it| format!("{} {}\t{}\0", it.mode, it.object, it.path));
        let records: String = removals.chain(entries).collect();
        run_git(git.clone(), &["read-tree", parent])?;
        run_git(
            git.clone().stdin(records),
            &["update-index", "-z", "--index-info"],
        )?;
        let tree = run_git(git, &["write-tree", "--missing-ok"])?;
        self.scratch_commit(tree.trim(), parent)
    }

    /// It is only for checking out, so it is neither signed nor the user's.
    pub fn scratch_commit(&self, tree: &str, parent: &str) -> Result<String> {
        let git = self.git().args([
            "-c",
            "user.name=tw-loop",
            "-c",
            "user.email=tw-loop@localhost",
        ]);
        let commit = [
            "commit-tree",
            "--no-gpg-sign",
            "-m",
            "A tree to test",
            "-p",
            parent,
            tree,
        ];
        Ok(run_git(git, &commit)?.trim().into())
    }

    /// Git on an index of our own, with the settings and hooks that are about the user's turned off.
    pub(super) fn git_with_index(&self, index: &str) -> Command {
        let settings = [
            "core.sparseCheckout=false",
            "core.splitIndex=false",
            "core.fsmonitor=false",
            "core.untrackedCache=false",
            "core.ignoreStat=false",
            "core.hooksPath=/dev/null",
            "index.sparse=false",
            "submodule.recurse=false",
        ];
        let flags = settings.into_iter().flat_map(|setting| ["-c", setting]);
        self.git().env("GIT_INDEX_FILE", index).args(flags)
    }

    /// Stores the edited file, and returns its mode and id.
    fn write_blob(&self, parent: &str, edit: &Edit) -> Result<(String, String)> {
        let as_path = format!("--path={}", edit.path);
        let old = self.entry(parent, &edit.path)?.filter(|old| old.is_file());
        let (mode, bytes, filters) = match old {
            None => ("100644".into(), edit.text.clone().into(), &*as_path),
            Some(old) => {
                let stored = self.blob(&old.object)?;
                let on_disk = self.git_bytes(&["cat-file", "--filters", &as_path, &old.object])?;
                // A file that was stored as it is must not have all its line ends converted now.
                let filters = if stored == on_disk {
                    "--no-filters"
                } else {
                    &as_path
                };
                let bytes = text::encode_like(&on_disk, &edit.text, &edit.path)?;
                (old.mode, bytes, filters)
            }
        };
        let args = ["hash-object", "-w", "--stdin", filters];
        Ok((mode, run_git(self.git().stdin(bytes), &args)?.trim().into()))
    }

    /// Stores a tree that holds one file, and returns its id.
    pub fn write_lone_file(&self, name: &str, text: &str) -> Result<String> {
        let blob = run_git(self.git().stdin(text), &["hash-object", "-w", "--stdin"])?;
        let entry = format!("100644 blob {}\t{name}\n", blob.trim());
        Ok(run_git(self.git().stdin(entry), &["mktree"])?.trim().into())
    }

    /// Writes a commit under the user's identity and signing settings, and moves no ref.
    pub fn commit_tree(&self, tree: &str, parents: &[&str], message: &str) -> Result<String> {
        self.commit_by(&[], tree, parents, message)
    }

    /// The message and author of `original` on `parent`, with the files of the commit `content`.
    pub fn recommit(&self, original: &str, content: &str, parent: &str) -> Result<String> {
        let format = "--format=%an%x00%ae%x00%aI%x00%B";
        let shown = self.git_output(&["show", "--no-show-signature", "-s", format, original])?;
        let mut fields = shown.splitn(4, '\0');
        let author = Vec::from_iter(["NAME", "EMAIL", "DATE"].into_iter().zip(&mut fields));
        let (tree, message) = (format!("{content}^{{tree}}"), fields.next());
        self.commit_by(&author, &tree, &[parent], message.unwrap_or_default())
    }

    /// `author` overrides the user's `NAME`, `EMAIL` or `DATE`.
    fn commit_by(
        &self,
        author: &[(&str, &str)],
        tree: &str,
        parents: &[&str],
        message: &str,
    ) -> Result<String> {
        let message = crate::secrets::redact(message);
        let message = format!("{}\n", message.trim_end().replace('\0', ""));
        let mut git = self.git().stdin(message).timeout(SIGNING_LIMIT);
        let Committer {
            nameless_roles,
            signs,
        } = self.committer.get_or_init(|| Committer::of(self));
        for role in nameless_roles {
            git = git
                .env(format!("GIT_{role}_NAME"), "tw-loop")
                .env(format!("GIT_{role}_EMAIL"), "tw-loop@localhost");
        }
        for (field, value) in author {
            git = git.env(format!("GIT_AUTHOR_{field}"), *value);
        }
        let mut args = vec!["commit-tree", tree];
        args.extend(parents.iter().flat_map(|parent| ["-p", parent]));
        args.extend(signs.then_some("-S"));
        match run_git(git, &args) {
            Ok(commit) => Ok(commit.trim().to_owned()),
            Err(error) if *signs && error.hint.is_none() => Err(error
                .hint("commit.gpgSign is set: unlock the signing key, then run `tw-loop resume`")),
            Err(error) => Err(error),
        }
    }
}
