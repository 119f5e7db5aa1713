//! Text that people wrote about behaviour, and the search for a quote in it.

use camino::{Utf8Path, Utf8PathBuf};
use itertools::Itertools;

use crate::error::{Error, Result};
use crate::journal::{BugReport, Citation};
use crate::languages::Foreign;
use crate::source::{Doc, Function, Module};
use crate::workspace::{Worktree, text};

pub const ANSWERS_FILE: &str = "tw-loop-answers.md";

/// A given spec goes into every prompt; of a manual, only the passages that name a function do.
const MAX_SPEC_BYTES: u64 = 1 << 20;
const MAX_MANUAL_BYTES: u64 = 32 << 20;
/// A shorter quote could be found anywhere.
const MIN_QUOTE_CHARS: usize = 6;
const OPENING_WORDS: usize = 40;

/// The README, docs, `--spec` files and answers. Doc comments are in the `Module`.
#[derive(Debug, Default)]
pub struct Specs {
    pub texts: Vec<SpecText>,
    /// The manuals that are too large to read.
    pub unread: Vec<Utf8PathBuf>,
    /// Kept apart from `texts`, so that no prompt takes it for the project's own words.
    pub report: Option<BugReport>,
}

#[derive(Debug)]
pub struct SpecText {
    pub path: Utf8PathBuf,
    pub text: String,
    /// The user pointed at it, so all of it bears on the session and it is not stale.
    pub given: bool,
}

impl Specs {
    /// `given` are absolute, or relative to the repository's root.
    pub fn load(tree: &Worktree, given: &[Utf8PathBuf]) -> Result<Self> {
        let root = &tree.repo().root;
        let mut texts = vec![];
        let answers = root.join(ANSWERS_FILE);
        let answers = (answers.is_file() && !answers.is_symlink()).then_some(answers);
        for path in given.iter().cloned().chain(answers).unique() {
            // A repository's own settings may name its committed files, and no others.
            let file = tree.root().join(&path);
            let size = file
                .metadata()
                .ok()
                .filter(|file| file.is_file())
                .map(|file| file.len());
            let text = match size.filter(|size| *size <= MAX_SPEC_BYTES) {
                Some(_) if path.is_absolute() => Some(text::read(&path)?),
                Some(_) => tree.repo().read(tree.commit(), &path)?,
                None => None,
            };
            let text = text.ok_or_else(|| {
                Error::usage(format!("the spec {path} is not a file of at most 1 MiB"))
                    .hint("give --spec a text file that describes the behaviour; one named in settings must be committed")
            })?;
            texts.push(SpecText {
                path: path.strip_prefix(root).unwrap_or(&path).into(),
                text,
                given: true,
            });
        }
        let mut unread = vec![];
        let foreign = Foreign::among(tree.files(), tree.root(), root);
        let is_ours = |path: &&Utf8PathBuf| is_manual(path) && !foreign.is_borrowed(path);
        for path in tree.files().iter().filter(is_ours) {
            let size = tree
                .root()
                .join(path)
                .metadata()
                .map_or(0, |file| file.len());
            if size > MAX_MANUAL_BYTES {
                unread.push(path.clone());
            } else if texts.iter().all(|spec| spec.path != *path) {
                let text = tree.read(path)?.unwrap_or_default();
                texts.push(SpecText {
                    path: path.clone(),
                    text,
                    given: false,
                });
            }
        }
        Ok(Self {
            texts,
            unread,
            report: None,
        })
    }

    /// Finds `quote`, word for word. The function's own doc comment is searched first.
    pub fn cite(
        &self,
        module: &Module,
        function: Option<&Function>,
        quote: &str,
    ) -> Option<Citation> {
        let own = function.and_then(|function| function.doc.as_ref());
        let docs = own.into_iter().chain(docs_of(module));
        let comments = comments_of(module);
        let in_module = docs.map(|doc| (&module.path, doc.line, &doc.text)).chain([(
            &module.path,
            1,
            &comments,
        )]);
        let elsewhere = self.texts.iter().map(|spec| (&spec.path, 1, &spec.text));
        in_module
            .chain(elsewhere)
            .find_map(|(path, first_line, text)| {
                let citation = cite_in(path, text, quote)?;
                Some(Citation {
                    line: citation.line + first_line - 1,
                    ..citation
                })
            })
    }

    /// Finds `quote` in the bug report. Without it, the report's first words stand in.
    pub fn cite_report(&self, quote: Option<&str>) -> Option<Citation> {
        let BugReport { name, text } = self.report.as_ref()?;
        let first_words = || {
            let mut lines = text.lines().zip(1..);
            let (words, line) = lines.find(|(it, _)| it.contains(char::is_alphanumeric))?;
            let words = words.trim_start_matches('#').split_whitespace();
            let opening = words.clone().take(OPENING_WORDS).join(" ");
            Some(Citation {
                path: name.clone(),
                line,
                sentence: (words.count() > OPENING_WORDS).then(|| format!("{opening} …")),
                text: opening,
            })
        };
        (quote.and_then(|it| cite_in(name, text, it))).or_else(first_words)
    }

    /// Lets writers cite the comments of a module that the target imports.
    pub fn add_comments_of(&mut self, module: &Module) {
        if self.texts.iter().all(|spec| spec.path != module.path) {
            self.texts.push(SpecText {
                path: module.path.clone(),
                text: comments_of(module),
                given: false,
            });
        }
    }

    pub fn was_given(&self, path: &Utf8Path) -> bool {
        self.texts
            .iter()
            .any(|spec| spec.given && spec.path == path)
    }

    /// The paragraphs that use one of `names` as code, each with the paragraph after it.
    /// A given spec comes whole.
    pub fn passages(&self, names: &[&str]) -> Vec<(&Utf8Path, String)> {
        let mut passages = vec![];
        for spec in &self.texts {
            let paragraphs: Vec<&str> = spec.text.split("\n\n").collect();
            let names_one = |index: usize| {
                names
                    .iter()
                    .any(|name| uses_as_code(paragraphs[index], name))
            };
            let relevant = (0..paragraphs.len()).filter(|&index| {
                spec.given || names_one(index) || index.checked_sub(1).is_some_and(names_one)
            });
            let text = relevant.map(|index| paragraphs[index]).join("\n\n");
            if !text.trim().is_empty() {
                passages.push((spec.path.as_path(), text));
            }
        }
        passages
    }
}

/// Finds `quote`, word for word, in the `text` of one file.
pub fn cite_in(path: &Utf8Path, text: &str, quote: &str) -> Option<Citation> {
    Some(Citation {
        path: path.into(),
        line: 1 + line_of_quote(text, quote)?,
        text: quote.split_whitespace().join(" "),
        sentence: super::sentence::around(text, quote),
    })
}

fn docs_of(module: &Module) -> impl Iterator<Item = &Doc> {
    let functions = module
        .functions
        .iter()
        .filter_map(|function| function.doc.as_ref());
    let definitions = module
        .definitions
        .iter()
        .filter_map(|definition| definition.doc.as_ref());
    functions.chain(definitions).chain(&module.doc)
}

/// What people wrote outside function bodies, such as the docs of fields, each line at its own number.
fn comments_of(module: &Module) -> String {
    let marks = [module.syntax.line_comment, "/*", "*"];
    let is_comment = |line: &str, number| {
        marks.iter().any(|mark| line.starts_with(mark))
            && module
                .functions
                .iter()
                .all(|function| !function.lines.contains(&number))
    };
    let numbered = module.text.lines().map(str::trim).zip(1..);
    let mut lines = numbered
        .map(|(line, number)| {
            if is_comment(line, number) {
                line.trim_matches(['/', '*', '#', '!'])
            } else {
                ""
            }
        })
        .collect_vec();
    for doc in docs_of(module) {
        let slots = lines.iter_mut().skip(doc.line.saturating_sub(1) as usize);
        slots
            .zip(doc.text.lines())
            .for_each(|(slot, line)| *slot = line);
    }
    lines.join("\n")
}

pub fn is_prose(path: &Utf8Path) -> bool {
    path.extension().is_some_and(|extension| {
        ["md", "mdx", "markdown", "rst", "txt", "adoc"].contains(&extension)
    })
}

/// A README or a page under `docs`. Histories describe the past, and are no spec.
fn is_manual(path: &Utf8Path) -> bool {
    let stem = path.file_stem().unwrap_or_default().to_lowercase();
    let is_prose = is_prose(path) || path.extension().is_none() && stem == "readme";
    let under = |names: &[&str]| path.iter().any(|part| names.contains(&part));
    let is_history = ["change", "history", "news", "release", "migrat", "upgrad"]
        .iter()
        .any(|word| stem.contains(word));
    is_prose && !is_history && (stem == "readme" || under(&["doc", "docs"]))
}

fn uses_as_code(text: &str, name: &str) -> bool {
    let is_word = |c: char| c.is_alphanumeric() || c == '_';
    text.match_indices(name).any(|(start, _)| {
        let before = text[..start].chars().next_back();
        let after = text[start + name.len()..].chars().next();
        let is_whole = !before.is_some_and(is_word) && !after.is_some_and(is_word);
        let cannot_be_prose = name.contains('_') || name.chars().skip(1).any(char::is_uppercase);
        is_whole && (cannot_be_prose || matches!(after, Some('(' | '`')))
    })
}

/// The zero-based line where `quote` starts. Only the breaks between words may differ.
fn line_of_quote(text: &str, quote: &str) -> Option<u32> {
    // A docstring's source doubles the backslashes that its text has once.
    let undoubled =
        |text: &str| -> String { text.chars().dedup_by(|a, b| a == b && *a == '\\').collect() };
    let quote = undoubled(quote).split_whitespace().join(" ");
    if quote.chars().count() < MIN_QUOTE_CHARS {
        return None;
    }
    let mut flat = String::new();
    let mut line_starts = vec![];
    for line in undoubled(text).lines() {
        line_starts.push(flat.len());
        for word in line.split_whitespace() {
            flat.push_str(word);
            flat.push(' ');
        }
    }
    let offset = flat.find(&quote)?;
    u32::try_from(line_starts.partition_point(|start| *start <= offset) - 1).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_quote_is_found_across_line_breaks_and_only_word_for_word() {
        let text = "Days left.\n\n   The deadline day\n   counts too.";
        assert_eq!(line_of_quote(text, "The deadline day counts"), Some(2));
        assert_eq!(line_of_quote(text, "counts  too."), Some(3));
        assert_eq!(line_of_quote(text, "The deadline day does count"), None);
        assert_eq!(line_of_quote(text, "day"), None);
        assert_eq!(
            line_of_quote(r"It ends in a \n sign", r"It ends in a \\n sign"),
            Some(0)
        );
    }

    #[test]
    fn comments_of_an_imported_module_can_be_cited_but_not_those_in_a_body() {
        let parse = |path: &str, text: &str| {
            Module::parse(
                crate::languages::of(path.into()).unwrap().source,
                path.into(),
                text.into(),
            )
            .unwrap()
        };
        let options = "export interface Options {\n  /**\n   * Zero means no limit.\n   */\n  limit: number;\n}\nfunction f() {\n  // Always returns one.\n  return 1;\n}\n";
        let (target, mut specs) = (parse("a.ts", ""), Specs::default());
        specs.add_comments_of(&parse("options.ts", options));
        let citation = specs.cite(&target, None, "Zero means no limit.").unwrap();
        assert_eq!((citation.path.as_str(), citation.line), ("options.ts", 3));
        assert_eq!(specs.cite(&target, None, "Always returns one."), None);
    }

    #[test]
    fn manuals_are_readmes_and_docs_but_not_histories() {
        for (path, expected) in [
            ("README", true),
            ("pkg/Readme.rst", true),
            ("docs/api/usage.md", true),
            ("docs/changelog.md", false),
            ("docs/conf.py", false),
            ("notes.md", false),
        ] {
            assert_eq!(is_manual(path.into()), expected, "{path}");
        }
    }

    #[test]
    fn passages_are_those_that_use_a_name_as_code() {
        let text = "The total cost.\n\nCall `total` so:\n\n    x = 1\n\nUnrelated.".to_owned();
        let specs = Specs {
            texts: vec![SpecText {
                path: "README.md".into(),
                text,
                given: false,
            }],
            ..Specs::default()
        };
        assert_eq!(
            specs.passages(&["total"])[0].1,
            "Call `total` so:\n\n    x = 1"
        );
        assert!(specs.passages(&["cost"]).is_empty());
    }
}
