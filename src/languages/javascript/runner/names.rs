//! Between a test's name in its file and the titles under which it runs.
//!
//! They differ for tables (`it.each`) and loops, whose titles are templates, and for subtests.

use std::collections::HashMap;
use std::sync::LazyLock;

use itertools::Itertools;
use regex::Regex;

use super::super::LANGUAGE;
use crate::journal::{RepoPath, TestId};
use crate::testfile::TestFile;
use crate::workspace::Worktree;

static PLACEHOLDER: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"%[%sdifjoOpc#$]|\$\{[^}]*\}|\$[\w#][\w.]*").expect("the pattern is valid")
});

/// A pattern for the titles that one name gives, which Rust and JavaScript read alike.
pub fn title_pattern(name: &str) -> String {
    let mut pattern = String::new();
    let mut end = 0;
    for placeholder in PLACEHOLDER.find_iter(name) {
        pattern += &regex::escape(&name[end..placeholder.start()]);
        pattern += match placeholder.as_str() {
            "%%" => "%%?",
            "%d" | "%i" | "%f" | "%#" | "%$" => r"\S+",
            _ => r"[\s\S]*",
        };
        end = placeholder.end();
    }
    pattern + &regex::escape(&name[end..])
}

/// A pattern for frameworks that match a test's titles joined together.
pub fn full_name_pattern(tests: &[TestId]) -> String {
    let one = |test: &TestId| {
        test.name
            .iter()
            .map(|name| title_pattern(name.trim()))
            .join(r"\s+(?:> )?")
    };
    format!(r"^\s*(?:{})\s*$", tests.iter().map(one).join("|"))
}

struct Declared {
    name: Vec<String>,
    /// For each part of the name, its pattern if it is a template.
    templates: Vec<Option<Regex>>,
}

impl Declared {
    fn new(name: Vec<String>) -> Self {
        let template = |name: &String| {
            PLACEHOLDER.find(name)?;
            Regex::new(&format!("^{}$", title_pattern(name))).ok()
        };
        let templates = name.iter().map(template).collect();
        Self { name, templates }
    }

    /// Whether `titles` are this test's, or those of a subtest of it.
    fn gives(&self, titles: &[String]) -> bool {
        let mut parts = self.name.iter().zip(&self.templates).zip(titles);
        titles.len() >= self.name.len()
            && parts.all(|((name, template), title)| {
                name.trim() == title.trim()
                    || template.as_ref().is_some_and(|it| it.is_match(title))
            })
    }
}

pub struct Names<'a> {
    tree: &'a Worktree,
    asked: &'a [TestId],
    declared: HashMap<RepoPath, Vec<Declared>>,
}

impl<'a> Names<'a> {
    pub fn new(tree: &'a Worktree, asked: &'a [TestId]) -> Self {
        let declared = HashMap::new();
        Self {
            tree,
            asked,
            declared,
        }
    }

    /// The test's id and case; `None` if other tests were asked for.
    pub fn identify(
        &mut self,
        file: RepoPath,
        titles: &[String],
    ) -> Option<(TestId, Option<String>)> {
        let declared = self.declared.entry(file.clone()).or_insert_with(|| {
            let text = self.tree.read(&file).ok().flatten().unwrap_or_default();
            let parsed = TestFile::parse(LANGUAGE.tests, &file, &text);
            let asked = self.asked.iter().filter(|test| test.file == file);
            let names = parsed.tests.iter().map(|test| &test.name);
            names
                .chain(asked.map(|test| &test.name))
                .cloned()
                .map(Declared::new)
                .collect()
        });
        let is_asked = |name: &[String]| {
            self.asked
                .iter()
                .any(|it| it.file == file && it.name == name)
        };
        let fitting = declared.iter().filter(|test| test.gives(titles));
        let closest = fitting.max_by_key(|test| {
            let literal = test.name.iter().zip(titles).filter(|(a, b)| a == b).count();
            (literal, is_asked(&test.name), test.name.len())
        });
        let name = closest.map_or(titles, |test| &test.name).to_vec();
        if !self.asked.is_empty() && !is_asked(&name) {
            return None;
        }
        let shared = name.iter().zip(titles).take_while(|(a, b)| a == b).count();
        let case = (shared < titles.len()).then(|| titles[shared..].join(" > "));
        Some((TestId { file, name }, case))
    }
}
