//! Between a test's name in its file and the titles under which it runs.
//!
//! They differ for tables (`it.each`) and loops, whose titles are templates, and for subtests.

use std::collections::HashMap;
use std::sync::LazyLock;

use itertools::Itertools;
use regex::{Captures, Regex};

use super::super::LANGUAGE;
use crate::journal::{RepoPath, TestId};
use crate::pattern::pattern;
use crate::testfile::TestFile;
use crate::workspace::Worktree;

static PLACEHOLDER: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"%[%sdifjoOpc#$]|\$\{[^}]*\}|\$[\w#][\w.]*"));

static JOINED: LazyLock<Regex> = LazyLock::new(|| pattern(r#"['"] \+ \w|[\w)\]] \+ ['"]"#));

static ESCAPE: LazyLock<Regex> = LazyLock::new(|| pattern(r"\\(u\{\w*\}|u\w{4}|x\w{2}|.)"));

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

/// As `title_pattern`, for a framework that knows only `*`, and takes a first `!` for a negation.
pub fn title_glob(name: &str) -> String {
    let glob = PLACEHOLDER.replace_all(name.trim(), "*");
    glob.replace(['!', '\\'], "*")
}

/// A pattern for frameworks that match a test's titles joined together.
pub fn full_name_pattern(tests: &[Vec<String>]) -> String {
    let one = |titles: &Vec<String>| {
        titles
            .iter()
            .map(|it| title_pattern(it.trim()))
            .join(r"\s+(?:> )?")
    };
    format!(r"^\s*(?:{})\s*$", tests.iter().map(one).join("|"))
}

/// The titles that a name in the file `text` stands for. A string has its escapes read; any other
/// expression, as in `describe(Cart.name, …)`, may give any title.
pub fn titles(name: &[String], text: &str) -> Vec<String> {
    let title = |part: &String| {
        let is_string = ['\'', '"', '`']
            .iter()
            .any(|quote| text.contains(&format!("{quote}{part}{quote}")));
        if JOINED.is_match(part) && (!is_string || is_between_like_quotes(part, text)) {
            return joined_title(part, is_string);
        }
        if !is_string && text.contains(&format!("{part},")) {
            return "${}".to_owned();
        }
        let unescaped = ESCAPE.replace_all(part, |found: &Captures| match &found[1] {
            mark @ ("'" | "\"" | "`" | "\\") => mark.to_owned(),
            _ => "${}".to_owned(),
        });
        unescaped.into_owned()
    };
    name.iter().map(title).collect()
}

/// `'adds ' + n` as a template. A name that starts and ends with a quote has lost those.
fn joined_title(name: &str, is_unquoted: bool) -> String {
    let pieces = name.split(['\'', '"']).enumerate();
    let titles = pieces
        .filter(|(_, piece)| !piece.is_empty())
        .map(|(at, piece)| {
            let is_literal = (at % 2 == 0) == is_unquoted && !piece.contains('\\');
            if is_literal { piece } else { "${}" }
        });
    titles.collect()
}

/// Whether the quotes around `name` end inside it, so that it is no single string.
fn is_between_like_quotes(name: &str, text: &str) -> bool {
    let closes = |quote: &char| name.contains(&format!("{quote} + ")) && !name.contains('\\');
    (['\'', '"'].iter().filter(|it| closes(it))).any(|it| text.contains(&format!("{it}{name}{it}")))
}

struct Declared {
    name: Vec<String>,
    /// For each part of the name, its title, and its pattern if that is a template.
    titles: Vec<(String, Option<Regex>)>,
}

impl Declared {
    fn new(name: Vec<String>, text: &str) -> Self {
        let with_pattern = |title: String| {
            let pattern = PLACEHOLDER
                .is_match(&title)
                .then(|| Regex::new(&format!("^{}$", title_pattern(&title))));
            (title, pattern.and_then(Result::ok))
        };
        let titles = titles(&name, text).into_iter().map(with_pattern).collect();
        Self { name, titles }
    }

    /// Whether `ran` are this test's titles, or those of a subtest of it.
    fn gives(&self, ran: &[String]) -> bool {
        ran.len() >= self.titles.len()
            && self.titles.iter().zip(ran).all(|((title, pattern), ran)| {
                title.trim() == ran.trim() || pattern.as_ref().is_some_and(|it| it.is_match(ran))
            })
    }

    /// For each of its titles, whether it ran as it is written.
    fn literal_matches(&self, ran: &[String]) -> impl Iterator<Item = bool> {
        self.titles
            .iter()
            .zip(ran)
            .map(|((title, _), ran)| title == ran)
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
                .map(|name| Declared::new(name, &text))
                .collect()
        });
        let is_asked = |name: &[String]| {
            self.asked
                .iter()
                .any(|it| it.file == file && it.name == name)
        };
        let fitting = declared.iter().filter(|test| test.gives(titles));
        let closest = fitting.max_by_key(|test| {
            let literal = test.literal_matches(titles).filter(|same| *same).count();
            let spelt: usize = (test.titles.iter())
                .map(|(it, _)| PLACEHOLDER.replace_all(it, "").len())
                .sum();
            (literal, spelt, is_asked(&test.name), test.name.len())
        });
        let name = closest.map_or(titles, |test| &test.name).to_vec();
        if !self.asked.is_empty() && !is_asked(&name) {
            return None;
        }
        let shared = closest.map_or(titles.len(), |test| {
            test.literal_matches(titles)
                .take_while(|same| *same)
                .count()
        });
        let case = (shared < titles.len()).then(|| titles[shared..].join(" > "));
        Some((TestId { file, name }, case))
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_title_that_is_put_together_is_a_template() {
        for (code, name, title) in [
            ("it('adds ' + n, f)", "'adds ' + n", "adds ${}"),
            (
                "it('adds ' + n + ' up', f)",
                "adds ' + n + ' up",
                "adds ${} up",
            ),
            ("it(row.name, f)", "row.name", "${}"),
            (
                r#"it("reads 'a' + b", f)"#,
                "reads 'a' + b",
                "reads 'a' + b",
            ),
        ] {
            assert_eq!(super::titles(&[name.to_owned()], code), [title]);
        }
    }
}
