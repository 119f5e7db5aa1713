//! Where an agent runs, and what it changed there.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;

use camino::{Utf8Path, Utf8PathBuf};
use tempfile::TempDir;

use crate::error::{Context, Error, Result};
use crate::guardrails::{FileChange, Kind, kind_of};
use crate::journal::RepoPath;
use crate::testfile::{Placement, TestFile};
use crate::workspace::{ChangeKind, Command, Worktree, text};
use crate::writer::Brief;

/// No test or fixture that belongs in a commit is larger.
const MAX_FILE_BYTES: u64 = 2 << 20;

pub struct Place<'a> {
    root: Utf8PathBuf,
    site: Site<'a>,
    /// The files that were put there for the agent.
    given: BTreeMap<RepoPath, String>,
}

enum Site<'a> {
    Worktree(&'a Worktree),
    /// Removed when dropped.
    Folder {
        _folder: TempDir,
    },
}

impl<'a> Place<'a> {
    /// The worktree, with the `frozen` test in its file so that the agent can run it.
    pub fn worktree(brief: &Brief<'a>, frozen: Option<&str>) -> Result<Self> {
        let (tree, home) = (brief.tree, &brief.home.path);
        let mut given = BTreeMap::new();
        if let Some(code) = frozen.filter(|_| *home != brief.module.path) {
            let file = TestFile::parse(
                brief.language.tests,
                home,
                &tree.read(home)?.unwrap_or_default(),
            );
            if let Ok(placed) = file.place(code, &Placement::default()) {
                tree.write(home, &placed.text)?;
                given.insert(home.clone(), placed.text);
            }
        }
        Ok(Self {
            given,
            ..Self::whole(tree)
        })
    }

    /// The worktree as it is.
    pub fn whole(tree: &'a Worktree) -> Self {
        Self {
            root: tree.root().to_owned(),
            site: Site::Worktree(tree),
            given: BTreeMap::new(),
        }
    }

    /// A folder apart, which holds the target without its bodies and, if asked, the tests that people wrote.
    pub fn with_spec_only(brief: &Brief, with_tests: bool) -> Result<Self> {
        let folder = tempfile::Builder::new()
            .prefix("tw-loop-spec-")
            .tempdir()
            .cannot("create a folder for the agent")?;
        let root = Utf8PathBuf::try_from(folder.path().to_owned()).map_err(|_| {
            Error::usage("the path of the temporary folder is not UTF-8").hint("set TMPDIR")
        })?;
        let home = &brief.home.path;
        let mut given = BTreeMap::new();
        if with_tests && let Some(tests) = brief.tree.repo().read(brief.base, home)? {
            given.insert(home.clone(), tests);
        }
        given.insert(brief.module.path.clone(), brief.module.outline(|_| true));
        for path in given.keys().chain([home]) {
            fs::create_dir_all(root.join(path.parent().unwrap_or(path)))
                .cannot(format!("write to {root}"))?;
        }
        for (path, text) in &given {
            fs::write(root.join(path), text).cannot(format!("write to {root}"))?;
        }
        // Some agents refuse to work outside a repository.
        Command::new("git")
            .args(["init", "--quiet"])
            .cwd(&root)
            .run()?;
        Ok(Self {
            root,
            site: Site::Folder { _folder: folder },
            given,
        })
    }

    pub fn root(&self) -> &Utf8Path {
        &self.root
    }

    /// Whatever the agent staged, committed or claimed, this is how the files now differ.
    pub fn changes(&self) -> Result<Vec<FileChange>> {
        let mut paths: BTreeSet<RepoPath> = self.given.keys().cloned().collect();
        match self.site {
            Site::Worktree(tree) => {
                for change in tree.changes()? {
                    paths.insert(change.path);
                    if let ChangeKind::Renamed { from } = change.kind {
                        paths.insert(from);
                    }
                }
            }
            Site::Folder { .. } => paths.extend(self.files()),
        }
        let mut changes = Vec::new();
        for path in paths {
            let file = self.root.join(&path);
            let link = file
                .read_link()
                .ok()
                .map(|target| target.to_string_lossy().into_owned());
            if link.is_none() && kind_of(&path) == Kind::Other {
                continue;
            }
            let old = match (self.given.get(&path), &self.site) {
                (None, Site::Worktree(tree)) => tree.repo().read(tree.commit(), &path)?,
                (given, _) => given.cloned(),
            };
            let symlink = link.is_some();
            let new = link.or_else(|| self.read(&file));
            if old != new {
                changes.push(FileChange {
                    symlink,
                    ..FileChange::new(&path, old, new)
                });
            }
        }
        Ok(changes)
    }

    /// A plain file of fair size, unless a linked folder leads to it.
    fn read(&self, file: &Utf8Path) -> Option<String> {
        let is_inside = file
            .canonicalize()
            .ok()?
            .starts_with(self.root.canonicalize().ok()?);
        let metadata = file
            .metadata()
            .ok()
            .filter(|it| is_inside && it.is_file())?;
        text::read(file)
            .ok()
            .filter(|_| metadata.len() <= MAX_FILE_BYTES)
    }

    fn files(&self) -> impl Iterator<Item = RepoPath> {
        let mut walk = ignore::WalkBuilder::new(&self.root);
        walk.standard_filters(false).filter_entry(|entry| {
            !["node_modules", ".git", ".venv"]
                .iter()
                .any(|it| entry.file_name() == *it)
        });
        let files = walk
            .build()
            .flatten()
            .filter(|entry| entry.file_type().is_some_and(|it| !it.is_dir()));
        files.filter_map(|entry| {
            Some(
                Utf8Path::from_path(entry.path())?
                    .strip_prefix(&self.root)
                    .ok()?
                    .to_owned(),
            )
        })
    }
}
