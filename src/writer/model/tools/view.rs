//! The commit's files as a model may see them. What it has not seen cannot colour its tests.

use camino::Utf8Path;
use itertools::Itertools;
use regex::Regex;

use crate::error::Result;
use crate::journal::RepoPath;
use crate::languages;
use crate::project::is_prose;
use crate::source::{Detail, MAX_BYTES, Module};
use crate::testfile::TestFile;
use crate::writer::Brief;
use crate::writer::model::context::nearness;

const MOST_MATCHES: usize = 40;
const MATCHES_PER_FILE: usize = 8;
const LONGEST_LINE: usize = 160;
const MOST_DEFINITIONS: usize = 3;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum View {
    Whole,
    /// Docs, declarations, and the tests that the session began with.
    WithoutBodies,
    /// For a witness: a test may be about the very behaviour in question.
    WithoutBodiesOrTests,
}

pub struct Viewer<'a> {
    pub brief: &'a Brief<'a>,
    pub view: View,
}

impl Viewer<'_> {
    pub fn search(&self, pattern: &str) -> Result<String> {
        let pattern = match Regex::new(pattern) {
            Ok(pattern) => pattern,
            Err(cause) => return Ok(cause.to_string()),
        };
        let mut found = vec![];
        for path in self.nearest_first() {
            let text = self
                .stored(path)?
                .filter(|it| it.lines().any(|line| pattern.is_match(line)));
            let Some(text) = self.shown(path, text)? else {
                continue;
            };
            let matching = text
                .lines()
                .zip(1..)
                .filter(|(line, _)| pattern.is_match(line));
            found.extend(matching.take(MATCHES_PER_FILE).map(|(line, number)| {
                let line = console::truncate_str(line.trim(), LONGEST_LINE, "…");
                format!("{path}:{number}: {line}")
            }));
            if found.len() >= MOST_MATCHES {
                found.push("… there may be more.".to_owned());
                break;
            }
        }
        Ok(or_else(found, "Nothing matches."))
    }

    /// `place` is a path, perhaps with the line to start at.
    pub fn file(&self, place: &str) -> Result<String> {
        let (path, first) = (place.rsplit_once(':'))
            .and_then(|(path, lines)| Some((path, lines.split('-').next()?.parse().ok()?)))
            .unwrap_or((place, 1_usize));
        let path = Utf8Path::new(path.trim_start_matches("./"));
        // Only tracked files are looked at, so neither `..` nor an ignored `.env` leads anywhere.
        let below =
            (self.brief.tree.files().iter()).filter(|it| it.starts_with(path) || path == ".");
        let below = below.collect_vec();
        if below != [path] {
            let listed = below.iter().map(ToString::to_string).collect();
            return Ok(or_else(listed, "The commit has no such file."));
        }
        Ok(match self.shown(path, self.stored(path)?)? {
            Some(text) => {
                let rest = text.lines().skip(first.saturating_sub(1)).join("\n");
                format!("From line {first} of {}:\n{rest}", text.lines().count())
            }
            None => {
                "That file is withheld for this task, or is not text of a fair size.".to_owned()
            }
        })
    }

    pub fn definition(&self, name: &str, within: Option<&Utf8Path>) -> Result<String> {
        let name = name.replace("::", ".");
        let plain = name.rsplit('.').next().unwrap_or_default();
        let mut found = vec![];
        let paths = self
            .nearest_first()
            .filter(|it| within.is_none_or(|path| it.starts_with(path)));
        for (path, language) in paths.filter_map(|path| Some((path, languages::of(path)?))) {
            let mut text = self.stored(path)?.filter(|text| text.contains(plain));
            let detail = match self.view == View::Whole || (language.tests.is_test_path)(path) {
                true => {
                    text = self.shown(path, text)?;
                    Detail::Bodies
                }
                false => Detail::Docs,
            };
            let module = text.and_then(|text| Module::parse(language.source, path, text).ok());
            let code = module.and_then(|module| module.definition_of(&name, detail));
            found.extend(code.map(|code| format!("{path}:\n{code}\n")));
            if found.len() == MOST_DEFINITIONS {
                break;
            }
        }
        Ok(or_else(
            found,
            "Nothing of that name is defined there. Try `search`.",
        ))
    }

    /// The target's language comes first.
    fn nearest_first(&self) -> impl Iterator<Item = &RepoPath> {
        let target = &self.brief.module.path;
        self.brief.tree.files().iter().sorted_by_cached_key(|path| {
            let is_ours = languages::of(path).is_some_and(|it| it.name == self.brief.language.name);
            (!is_ours, !is_prose(path), nearness(path, target))
        })
    }

    fn stored(&self, path: &Utf8Path) -> Result<Option<String>> {
        let size = self
            .brief
            .tree
            .root()
            .join(path)
            .metadata()
            .map(|it| it.len());
        match size.is_ok_and(|size| size <= MAX_BYTES as u64) {
            true => Ok(self
                .brief
                .tree
                .read(path)?
                .filter(|text| !text.contains('\0'))),
            false => Ok(None),
        }
    }

    /// Templates, data and snapshots do a body's work or hold its results, so they go with it.
    fn shown(&self, path: &Utf8Path, stored: Option<String>) -> Result<Option<String>> {
        let Some(text) = stored else { return Ok(None) };
        if self.view == View::Whole || is_prose(path) {
            return Ok(Some(text));
        }
        let Some(language) = languages::of(path) else {
            return Ok(None);
        };
        if !(language.tests.is_test_path)(path) {
            let module = Module::parse(language.source, path, text).ok();
            return Ok(module.map(|module| module.declarations(|_| true, Detail::Docs)));
        }
        let written = self.brief.tree.repo().read(self.brief.base, path)?;
        Ok(written.map(|text| match self.view {
            View::WithoutBodiesOrTests => TestFile::parse(language.tests, path, &text).set_up(None),
            _ => text,
        }))
    }
}

fn or_else(lines: Vec<String>, nothing: &str) -> String {
    match lines.is_empty() {
        true => nothing.to_owned(),
        false => lines.join("\n"),
    }
}
