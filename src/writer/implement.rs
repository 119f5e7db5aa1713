//! The inverse job: proposes the source that makes given tests pass.

use std::sync::LazyLock;

use camino::Utf8Path;
use itertools::Itertools;
use regex::Regex;
use serde_json::json;

use super::Prompts;
use super::blocks::{blocks, paths_in};
use super::model::{fit, prompt_room};
use crate::error::Result;
use crate::journal::{Edit, Refusal, RepoPath};
use crate::languages::Language;
use crate::llm::{Client, Prompt, Reply};
use crate::paths::normalise;
use crate::pattern::pattern;
use crate::settings::Settings;
use crate::source::Module;
use crate::workspace::Worktree;

const LISTED_FILES: usize = 200;

static MISSING_MODULE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"No module named '([\w.]+)'|(?:find|load|resolve) (?:module|url|import) ['\x22]?(\.[\w./-]+)",
    )
});

/// Red tests, and what was tried for them.
pub struct Assignment<'a> {
    pub tree: &'a Worktree,
    pub language: &'static Language,
    pub tests: &'a [Edit],
    pub failure: &'a str,
    pub refused: &'a [(Vec<Edit>, Refusal)],
    pub settings: &'a Settings,
}

pub trait Implementer {
    /// The new or changed files. Empty if the answer held none.
    fn implement(&self, assignment: &Assignment, prompt: &str) -> Result<Vec<Edit>>;
}

impl Implementer for Client {
    fn implement(&self, assignment: &Assignment, prompt: &str) -> Result<Vec<Edit>> {
        let system = "You write small, clear, general code that makes given tests pass.";
        Ok(match self.ask(&Prompt::new("green", system, prompt))? {
            Reply::Text(reply) => assignment.files_in(&reply),
            Reply::CutOff(_) | Reply::Calls(_) | Reply::ContextFull => vec![],
        })
    }
}

impl Assignment<'_> {
    pub fn prompt(&self, prompts: &Prompts) -> Result<String> {
        let room = prompt_room(self.settings);
        let shown = |path: &Utf8Path, text: &str, share: usize| json!({"path": path, "text": fit(text.trim_end(), share)});
        let paths = self.sources();
        let mut sources = vec![];
        for path in &paths {
            sources.push(shown(
                path,
                &self.tree.read(path)?.unwrap_or_default(),
                room / 2 / paths.len(),
            ));
        }
        let mut tries = vec![];
        for (edits, refusal) in self.refused {
            let diff = self.tree.diff(edits)?;
            tries.push(
                json!({"reason": fit(&refusal.detail, room / 40), "diff": fit(&diff, room / 10)}),
            );
        }
        let files = self
            .tree
            .files()
            .iter()
            .filter(|path| self.is_source(path))
            .take(LISTED_FILES)
            .join(", ");
        let variables = json!({
            "language": self.language.name,
            "tests": self.tests.iter().map(|test| shown(&test.path, &test.text, room / 4 / self.tests.len())).collect_vec(),
            "files": if files.is_empty() { "none yet" } else { &files },
            "sources": sources,
            "failure": fit(self.failure, room / 20),
            "refused": tries,
        });
        prompts.render("green", &variables)
    }

    fn is_source(&self, path: &Utf8Path) -> bool {
        let in_language = path
            .extension()
            .is_some_and(|extension| self.language.extensions.contains(&extension));
        in_language
            && !(self.language.tests.is_test_path)(path)
            && (self.language.tests.inline_tests || self.tests.iter().all(|test| test.path != path))
    }

    /// The source files that the tests import or name, or else those beside them.
    fn sources(&self) -> Vec<RepoPath> {
        let files = self.tree.files();
        let modules = self.tests.iter().filter_map(|test| {
            Module::parse(self.language.source, &test.path, test.text.clone()).ok()
        });
        let is_named = |path: &&RepoPath| {
            let named_in = |text: &str| path.file_name().is_some_and(|name| text.contains(name));
            named_in(self.failure) || self.tests.iter().any(|test| named_in(&test.text))
        };
        let used = (self.tests.iter().map(|test| test.path.clone()))
            .chain(modules.flat_map(|module| module.imported_files(files)))
            .chain(files.iter().filter(is_named).cloned());
        let used = used
            .filter(|path| self.is_source(path))
            .unique()
            .collect_vec();
        let is_beside = |path: &&RepoPath| {
            self.is_source(path)
                && self
                    .tests
                    .iter()
                    .any(|test| test.path.parent() == path.parent())
        };
        if used.is_empty() {
            files.iter().filter(is_beside).take(8).cloned().collect()
        } else {
            used
        }
    }

    /// Each fenced block, under the path that is named just above it or in its first line.
    pub fn files_in(&self, reply: &str) -> Vec<Edit> {
        let blocks = blocks(reply, self.language.source.line_comment);
        let mut edits = vec![];
        for block in &blocks {
            let path = (block.mentions()).find(|it| self.is_source(it) || block.is_headed(it));
            if let Some(path) = path.or_else(|| self.likely_path().filter(|_| blocks.len() == 1)) {
                let text = format!("{}\n", block.code.trim_end());
                let text = self.with_old_code(&path, &text).unwrap_or(text);
                edits.push(Edit { path, text });
            }
        }
        edits
            .into_iter()
            .rev()
            .unique_by(|edit| edit.path.clone())
            .collect()
    }

    /// The old file with the definitions of `text` merged in, if `text` leaves some of it out.
    fn with_old_code(&self, path: &Utf8Path, text: &str) -> Option<String> {
        let parse = |text| Module::parse(self.language.source, path, text).ok();
        let is_known = self.is_source(path) && self.tree.files().iter().any(|it| it == path);
        let old = parse(self.tree.read(is_known.then_some(path)?).ok()??)?;
        let new = parse(text.to_owned())?;
        let lacks_tests = new.inline_tests.len() < old.inline_tests.len();
        (lacks_tests || !old.left_out_of(&new).is_empty()).then(|| old.with_definitions(text))?
    }

    /// Where one unnamed file belongs: the module that is missing, or the one that the tests use.
    fn likely_path(&self) -> Option<RepoPath> {
        let test = &self.tests.first()?.path;
        let extension = test.extension()?;
        let missing = MISSING_MODULE.captures(self.failure).and_then(|found| {
            match (found.get(1), found.get(2)) {
                (Some(dotted), _) => Some(
                    RepoPath::from(dotted.as_str().replace('.', "/")).with_extension(extension),
                ),
                (_, Some(relative)) => Some(
                    normalise(&test.parent()?.join(relative.as_str()))?.with_extension(extension),
                ),
                _ => None,
            }
        });
        let in_tests = self.tests.iter().flat_map(|test| paths_in(&test.text));
        missing
            .or_else(|| self.sources().into_iter().exactly_one().ok())
            .or_else(|| in_tests.into_iter().find(|path| self.is_source(path)))
    }
}
