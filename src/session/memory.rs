//! What earlier nights settled, so that each night moves on. `publish` writes it; sessions read it.

use std::collections::BTreeMap;

use camino::Utf8Path;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::unwanted::Unwanted;
use crate::error::{Context, Error, Result};
use crate::journal::{Finding, Iteration, RepoPath, Start, Summary};
use crate::languages;
use crate::project::ANSWERS_FILE;
use crate::source::Module;
use crate::workspace::Repo;

/// A branch, since that is the one kind of ref that a CI checkout brings without a token.
pub const BRANCH: &str = "tw-loop-memory";
const FILE: &str = "memory.json";
const FORMAT: u32 = 1;
const SESSIONS_KEPT: usize = 100;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Memory {
    format: u32,
    pub notes: Vec<Note>,
    /// The open pull request of each base branch.
    pub pulls: BTreeMap<String, Proposal>,
    /// The number of the findings issue.
    pub issue: Option<u64>,
    /// The last commit of each recent session whose commits were published.
    published: Vec<String>,
    #[serde(skip_serializing_if = "Unwanted::is_empty")]
    pub dropped: Unwanted,
}

/// One thing not to do again until its code changes.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Note {
    pub path: RepoPath,
    /// `None` for the whole file.
    pub function: Option<String>,
    pub why: Why,
    fingerprint: String,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Why {
    /// Another writer, or another aim, may get further.
    Exhausted {
        effort: String,
    },
    Deferred {
        effort: String,
        reason: String,
    },
    Asked {
        finding: Finding,
    },
    Declined {
        pull: u64,
    },
}

/// What an open pull request holds.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Proposal {
    pub number: u64,
    pub branch: String,
    pub iterations: Vec<Iteration>,
    pub findings: Vec<Finding>,
    /// Why each target was chosen.
    pub targets: BTreeMap<RepoPath, String>,
}

impl Memory {
    /// The memory that `commit` holds.
    pub fn read(repo: &Repo, commit: &str) -> Result<Self> {
        let text = repo.read(commit, FILE.into())?.unwrap_or_default();
        let unreadable = |cause| {
            Error::usage(format!(
                "{FILE} on the branch {BRANCH} is unreadable: {cause}"
            ))
            .hint("delete that branch; the bot then starts afresh")
        };
        let document: serde_json::Value = serde_json::from_str(&text).map_err(unreadable)?;
        match document["format"].as_u64() {
            Some(format) if format > FORMAT.into() => Err(Error::usage(format!(
                "the branch {BRANCH} has format {format}, and this tw-loop reads up to {FORMAT}"
            ))
            .hint("upgrade tw-loop")),
            _ => serde_json::from_value(document).map_err(unreadable),
        }
    }

    /// The remote, and its memory's commit as last fetched; `origin` first.
    pub fn locate(repo: &Repo) -> Result<Option<(String, String)>> {
        let pattern = format!("refs/remotes/*/{BRANCH}");
        let format = "--format=%(refname:lstrip=2) %(objectname)";
        let listing = repo.git_output(&["for-each-ref", format, &pattern])?;
        let found = listing.lines().filter_map(|line| {
            let (name, commit) = line.split_once(' ')?;
            Some((name.split_once('/')?.0.to_owned(), commit.to_owned()))
        });
        Ok(found.min_by_key(|(remote, _)| remote != "origin"))
    }

    /// Stores it as a commit after `parent`, and moves no ref.
    pub fn write(&self, repo: &Repo, parent: Option<&str>) -> Result<String> {
        let current = Self {
            format: FORMAT,
            ..self.clone()
        };
        let text = serde_json::to_string_pretty(&current).cannot("encode the memory")?;
        let tree = repo.write_lone_file(FILE, &text)?;
        repo.commit_tree(
            &tree,
            parent.as_slice(),
            "Update tw-loop's memory [skip ci]",
        )
    }

    /// How many of a session's iterations it had when it was last published.
    pub fn published_of(&self, summary: &Summary) -> usize {
        let places = self.published.iter().filter_map(|it| summary.place_of(it));
        places.max().map_or(0, |last| last + 1)
    }

    /// Notes what a session exhausted, deferred and asked, and what was dropped in this clone.
    pub fn learn(&mut self, repo: &Repo, summary: &Summary) -> Result<()> {
        let mut code = Code::at(repo, &summary.start.base)?;
        self.dropped.extend(Unwanted::at_this_desk(repo)?);
        let effort = effort(&summary.start);
        let ended = summary.targets.iter().filter(|target| target.end.is_some());
        for target in ended.filter(|_| !summary.start.changed_lines_only) {
            let why = Why::Exhausted {
                effort: effort.clone(),
            };
            self.note(&mut code, &target.path, None, why)?;
        }
        for it in summary.deferred.iter().filter(|it| !it.for_now) {
            let (effort, reason) = (effort.clone(), it.reason.clone());
            self.note(
                &mut code,
                &it.path,
                Some(&it.function),
                Why::Deferred { effort, reason },
            )?;
        }
        for it in &summary.findings {
            let why = Why::Asked {
                finding: it.clone(),
            };
            self.note(&mut code, &it.path, Some(&it.function), why)?;
        }
        if summary.branch().is_some() && !self.published.iter().any(|it| it == summary.tip()) {
            self.published.insert(0, summary.tip().to_owned());
            self.published.truncate(SESSIONS_KEPT);
        }
        Ok(())
    }

    /// Notes that people closed `proposal` without merging it.
    pub fn decline(&mut self, repo: &Repo, commit: &str, proposal: &Proposal) -> Result<()> {
        let mut code = Code::at(repo, commit)?;
        proposal.iterations.iter().try_for_each(|it| {
            let why = Why::Declined {
                pull: proposal.number,
            };
            self.note(&mut code, &it.target, it.function.as_deref(), why)
        })
    }

    /// Forgets each note whose code differs at `commit`, or which has been answered.
    pub fn expire(&mut self, repo: &Repo, commit: &str) -> Result<()> {
        let mut code = Code::at(repo, commit)?;
        for note in std::mem::take(&mut self.notes) {
            if code.fingerprint(&note.path, note.function.as_deref())? == note.fingerprint {
                self.notes.push(note);
            }
        }
        self.dropped.expire(&mut code)
    }

    /// The findings that are still open.
    pub fn findings(&self) -> impl Iterator<Item = &Finding> {
        self.notes.iter().filter_map(|note| match &note.why {
            Why::Asked { finding } => Some(finding),
            _ => None,
        })
    }

    fn note(
        &mut self,
        code: &mut Code,
        path: &Utf8Path,
        function: Option<&str>,
        why: Why,
    ) -> Result<()> {
        let note = Note {
            path: path.to_owned(),
            function: function.map(str::to_owned),
            why,
            fingerprint: code.fingerprint(path, function)?,
        };
        if !self.notes.contains(&note) {
            self.notes.push(note);
        }
        Ok(())
    }
}

/// How hard a session tried: its writer and its aim.
pub(super) fn effort(start: &Start) -> String {
    format!("{} for {}", start.writer, start.aim)
}

/// The files of one commit, each parsed once.
pub(super) struct Code<'a> {
    repo: &'a Repo,
    commit: &'a str,
    answers: String,
    files: BTreeMap<RepoPath, (String, Option<Module>)>,
}

impl<'a> Code<'a> {
    pub fn at(repo: &'a Repo, commit: &'a str) -> Result<Self> {
        let answers = repo.read(commit, ANSWERS_FILE.into())?.unwrap_or_default();
        Ok(Self {
            repo,
            commit,
            answers,
            files: BTreeMap::new(),
        })
    }

    pub fn file(&mut self, path: &Utf8Path) -> Result<&(String, Option<Module>)> {
        if !self.files.contains_key(path) {
            let text = self.repo.read(self.commit, path)?.unwrap_or_default();
            let module = languages::of(path)
                .and_then(|it| Module::parse(it.source, path, text.clone()).ok());
            self.files.insert(path.to_owned(), (text, module));
        }
        Ok(&self.files[path])
    }

    /// A hash of the code with its docs, and of the answers if they name it.
    pub fn fingerprint(&mut self, path: &Utf8Path, function: Option<&str>) -> Result<String> {
        self.file(path)?;
        let (text, module) = &self.files[path];
        let all = module.as_ref().map_or(&[][..], |module| &module.functions);
        let (code, doc, functions) = match function.and_then(|name| module.as_ref()?.function(name))
        {
            Some(one) => (
                &text[one.bytes.clone()],
                one.doc.as_ref(),
                std::slice::from_ref(one),
            ),
            None => (text.as_str(), None, all),
        };
        let mut words = crate::source::words(&self.answers);
        let answered = words.any(|word| functions.iter().any(|it| it.name == word));
        let answers = if answered { &self.answers } else { "" };
        let digest = Sha256::digest([code, doc.map_or("", |doc| &doc.text), answers].join("\0"));
        Ok(digest
            .iter()
            .take(8)
            .map(|byte| format!("{byte:02x}"))
            .collect())
    }
}
