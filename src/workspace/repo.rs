//! The user's repository. Its checkout, index and branches are never changed.

use std::sync::OnceLock;

use camino::{Utf8Path, Utf8PathBuf};

use super::commit::Committer;
use super::{Command, Exit, Output, files, text};
use crate::error::{Error, Result};
use crate::journal::RepoPath;

pub(super) const LINK_MODE: &str = "120000";
pub(super) const SUBMODULE_MODE: &str = "160000";

#[derive(Debug, Clone)]
pub struct Repo {
    pub root: Utf8PathBuf,
    /// The git directory that linked worktrees share.
    pub git_dir: Utf8PathBuf,
    /// Where the user stands, relative to the root.
    pub prefix: RepoPath,
    pub(super) committer: OnceLock<Committer>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Change {
    pub path: RepoPath,
    pub kind: ChangeKind,
    /// The new side is a symbolic link.
    pub symlink: bool,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum ChangeKind {
    Added,
    Modified,
    Deleted,
    Renamed { from: RepoPath },
}

/// A file, link or submodule of a commit.
#[derive(Debug, Clone)]
pub(super) struct Entry {
    pub mode: String,
    pub object: String,
    pub path: RepoPath,
}

impl Entry {
    pub fn is_file(&self) -> bool {
        self.mode.starts_with("100")
    }
}

impl Repo {
    /// The repository that holds `dir`. Having no commit is not an error until `head`.
    pub fn discover(dir: &Utf8Path) -> Result<Self> {
        if !dir.is_dir() {
            return Err(
                Error::usage(format!("{dir} is not a folder")).hint("check the path given to -C")
            );
        }
        let output = git_in(dir)
            .args(["rev-parse", "--show-toplevel", "--git-common-dir"])
            .arg("--show-prefix")
            .run()?;
        let lines: Vec<_> = output.stdout.lines().collect();
        let (true, [root, git_dir, prefix]) = (output.success(), &lines[..]) else {
            return Err(not_a_checkout(dir, &output));
        };
        let git_dir = dir.join(git_dir);
        Ok(Self {
            root: root.into(),
            git_dir: git_dir.canonicalize_utf8().unwrap_or(git_dir),
            prefix: prefix.trim_end_matches('/').into(),
            committer: OnceLock::new(),
        })
    }

    /// `git`, ready to run in this repository.
    pub fn git(&self) -> Command {
        git_in(&self.root)
    }

    /// Runs git and returns its trimmed output; a failure is an error that quotes git.
    pub fn git_output(&self, args: &[&str]) -> Result<String> {
        Ok(run_git(self.git(), args)?.trim().to_owned())
    }

    pub fn head(&self) -> Result<String> {
        self.find_commit("HEAD")?.ok_or_else(|| {
            Error::unmeasurable("the repository has no commit yet")
                .hint("commit the project first: git add -A && git commit")
        })
    }

    pub fn current_branch(&self) -> Result<Option<String>> {
        let name = self.git_output(&["branch", "--show-current"])?;
        Ok(Some(name).filter(|name| !name.is_empty()))
    }

    /// The commit that a user's revision names; a usage error if there is none.
    pub fn resolve(&self, revision: &str) -> Result<String> {
        self.find_commit(revision)?.ok_or_else(|| {
            Error::usage(format!("no commit is named `{revision}`")).hint(if self.is_shallow() {
                "this clone is shallow: run `git fetch --unshallow`"
            } else {
                "give a branch, tag or commit that `git log --all` shows"
            })
        })
    }

    pub(super) fn find_commit(&self, revision: &str) -> Result<Option<String>> {
        let output = (self.git())
            .args(["rev-parse", "--quiet", "--verify", "--end-of-options"])
            .arg(format!("{revision}^{{commit}}"))
            .run()?;
        Ok(output.success().then(|| output.stdout.trim().to_owned()))
    }

    pub fn is_shallow(&self) -> bool {
        self.git_dir.join("shallow").exists()
    }

    /// Changed and untracked files in the checkout.
    pub fn uncommitted(&self) -> Result<Vec<RepoPath>> {
        let args = ["status", "--porcelain", "-z", "--no-renames", "-uall"];
        let listing = run_git(self.git(), &args)?;
        let paths = listing.split('\0').filter_map(|entry| entry.get(3..));
        Ok(paths.map(RepoPath::from).collect())
    }

    /// The checkout's ignored files. A folder that is ignored whole is one path, ending in `/`.
    pub fn ignored(&self) -> Result<Vec<RepoPath>> {
        let args = ["ls-files", "-zoi", "--exclude-standard", "--directory"];
        let listing = run_git(self.git(), &args)?;
        Ok(listing.split_terminator('\0').map(RepoPath::from).collect())
    }

    /// The regular files of a commit, sorted.
    pub fn files(&self, commit: &str) -> Result<Vec<RepoPath>> {
        Ok(regular_files(&self.entries(commit, None)?))
    }

    pub(super) fn entries(&self, commit: &str, only: Option<&Utf8Path>) -> Result<Vec<Entry>> {
        let mut args = vec!["ls-tree", "-rz", commit, "--"];
        args.extend(only.map(Utf8Path::as_str));
        let listing = run_git(self.git().arg("--literal-pathspecs"), &args)?;
        let entry = |record: &str| {
            let (about, path) = record.split_once('\t')?;
            Some(Entry {
                mode: about.split(' ').next()?.into(),
                object: about.rsplit(' ').next()?.into(),
                path: path.into(),
            })
        };
        Ok(listing.split('\0').filter_map(entry).collect())
    }

    pub(super) fn entry(&self, commit: &str, path: &Utf8Path) -> Result<Option<Entry>> {
        let entries = self.entries(commit, Some(path))?;
        Ok(entries.into_iter().find(|entry| entry.path == path))
    }

    /// A file's clean text at a commit.
    pub fn read(&self, commit: &str, path: &Utf8Path) -> Result<Option<String>> {
        match self.blob(&format!("{commit}:{path}")) {
            Ok(bytes) => Ok(Some(text::decode(&bytes))),
            Err(error) => match self.entry(commit, path)? {
                Some(entry) if entry.is_file() => Err(error),
                _ => Ok(None),
            },
        }
    }

    /// libgit2 saves a process, where it can read the repository and the object is at hand.
    pub(super) fn blob(&self, name: &str) -> Result<Vec<u8>> {
        let in_process = || -> Result<_, git2::Error> {
            let git = git2::Repository::open_bare(&self.git_dir)?;
            let blob = git.revparse_single(name)?.peel_to_blob()?;
            Ok(blob.content().to_vec())
        };
        // A name such as HEAD means something else in a linked worktree.
        match is_object_id(name.split(':').next().unwrap_or(name)).then(in_process) {
            Some(Ok(bytes)) => Ok(bytes),
            _ => self.git_bytes(&["cat-file", "blob", name]),
        }
    }

    pub(super) fn git_bytes(&self, args: &[&str]) -> Result<Vec<u8>> {
        let (output, bytes) = self.git().args(args).run_binary()?;
        if output.success() {
            Ok(bytes)
        } else {
            Err(git_failure(args, &output))
        }
    }

    pub fn changes(&self, from: &str, to: &str) -> Result<Vec<Change>> {
        let args = ["diff-tree", "-r", "-z", "-M", "--raw", from, to, "--"];
        Ok(parse_changes(&run_git(self.git(), &args)?))
    }

    pub fn is_ancestor(&self, older: &str, newer: &str) -> Result<bool> {
        let args = ["merge-base", "--is-ancestor", older, newer];
        let output = self.git().args(args).run()?;
        match output.exit {
            Exit::Code(code @ (0 | 1)) => Ok(code == 0),
            _ => Err(git_failure(&args, &output)),
        }
    }
}

pub(super) fn is_object_id(text: &str) -> bool {
    text.len() >= 40 && text.bytes().all(|c| c.is_ascii_hexdigit())
}

fn git_in(dir: &Utf8Path) -> Command {
    Command::new("git")
        .cwd(dir)
        // Otherwise `git status` would rewrite the user's index.
        .env("GIT_OPTIONAL_LOCKS", "0")
        .env("GIT_TERMINAL_PROMPT", "0")
        .env("LANGUAGE", "en")
}

/// Git's whole output; a failure is an error that quotes git.
pub(super) fn run_git(git: Command, args: &[&str]) -> Result<String> {
    let output = git.args(args).run()?;
    if output.success() {
        Ok(output.stdout)
    } else {
        Err(git_failure(args, &output))
    }
}

fn git_failure(args: &[&str], output: &Output) -> Error {
    let (verb, said) = (args.first().unwrap_or(&""), output.excerpt());
    let error = Error::unmeasurable(format!("git {verb} failed: {said}"));
    if said.contains("No space left") || said.contains("Out of diskspace") {
        return error.hint(files::DISK_FULL_HINT);
    }
    error
}

fn not_a_checkout(dir: &Utf8Path, output: &Output) -> Error {
    let dir = dir.canonicalize_utf8().unwrap_or_else(|_| dir.to_owned());
    if output.stderr.contains("not a git repository") {
        Error::unmeasurable(format!("{dir} is not in a git repository"))
            .hint("run `git init` and commit the project, or name its folder with -C")
    } else {
        Error::unmeasurable(format!("git cannot work in {dir}: {}", output.excerpt()))
            .hint("run tw-loop in a checkout where `git status` works")
    }
}

pub(super) fn regular_files(entries: &[Entry]) -> Vec<RepoPath> {
    let files = entries.iter().filter(|entry| entry.is_file());
    let mut paths: Vec<_> = files.map(|entry| entry.path.clone()).collect();
    paths.sort();
    paths
}

/// Reads the output of a diff with `--raw -z`.
pub(super) fn parse_changes(raw: &str) -> Vec<Change> {
    let mut fields = raw.split('\0');
    let next_change = || {
        let about: Vec<_> = fields.next()?.split(' ').collect();
        let kind = match about.last()?.chars().next()? {
            'A' => ChangeKind::Added,
            'D' => ChangeKind::Deleted,
            'R' => ChangeKind::Renamed {
                from: fields.next()?.into(),
            },
            _ => ChangeKind::Modified,
        };
        Some(Change {
            path: fields.next()?.into(),
            kind,
            symlink: about.get(1) == Some(&LINK_MODE),
        })
    };
    std::iter::from_fn(next_change).collect()
}
