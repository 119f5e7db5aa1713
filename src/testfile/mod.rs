//! The syntax of test files: finding, isolating, inspecting and placing tests. Pure; knows no language.

mod as_rows;
mod captures;
mod checks;
mod imports;
mod inputs;
mod inspect;
mod isolate;
mod labels;
mod layout;
mod outline;
mod pins;
mod place;
mod profile;
mod recover;
mod rename;
mod reshape;
mod share;
mod syntax;
mod tables;
mod tag;
#[cfg(test)]
mod tests;
mod tokens;
mod undo;
mod uses;

use std::ops::{Range, RangeInclusive};

use camino::{Utf8Path, Utf8PathBuf};

pub use as_rows::Joined;
pub use imports::{Import, ImportSyntax, Usage};
pub use outline::{Item, Role};
pub use profile::{Genre, Profile, Skipped};
pub use share::Sharing;
pub use syntax::{Join, Joining, TestSyntax};
pub use uses::Extent;

use crate::journal::Refusal;

type Span = Range<usize>;

pub struct TestFile {
    pub tests: Vec<Test>,
    pub path: Utf8PathBuf,
    pub text: String,
    syntax: &'static TestSyntax,
    tree: Option<tree_sitter::Tree>,
    tokens: Vec<tokens::Token>,
    /// The file as a whole. Its children are the top-level items.
    root: Item,
    errors: Vec<Span>,
    /// What the checks query finds, once it is asked for.
    facts: std::sync::OnceLock<Vec<captures::Match>>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Test {
    /// As in `TestId::name`.
    pub name: Vec<String>,
    /// The whole test, decorators included and the comments above it not.
    pub text: String,
    pub lines: RangeInclusive<u32>,
    /// The comment lines directly above it or opening its body, without their markers. A pin's
    /// start with that of its group.
    pub comments: Vec<String>,
    /// The identifiers that it mentions.
    pub mentions: Vec<String>,
}

impl Test {
    /// Whether tw-loop wrote it only to pin what the code did.
    pub fn is_pin(&self) -> bool {
        (self.comments.iter()).any(|it| it.trim() == crate::journal::OBSERVED_COMMENT)
    }
}

/// How a new test joins a file.
#[derive(Debug, Clone, Default)]
pub struct Placement<'a> {
    /// A one-line comment to put above the test, in place of the writer's own.
    pub comment: Option<&'a str>,
    /// Put it before this test, where the two share a scope, and not at the end.
    pub before: Option<&'a [String]>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Placed {
    pub text: String,
    /// The test's name in the file, after any renaming and nesting.
    pub name: Vec<String>,
}

/// What the test is meant to exercise.
pub struct Subject<'a> {
    pub path: &'a Utf8Path,
    /// Plain names of the functions under test.
    pub functions: &'a [String],
}

impl Subject<'_> {
    pub fn unknown() -> Self {
        Self {
            path: Utf8Path::new(""),
            functions: &[],
        }
    }
}

impl TestFile {
    /// Never fails: a syntax error spoils only the tests that it touches.
    pub fn parse(syntax: &'static TestSyntax, path: &Utf8Path, text: &str) -> Self {
        outline::parse(syntax, path, text)
    }
    /// A file that holds only `test`, with the imports, helpers, fixtures and set-up that it uses.
    pub fn isolate(&self, test: &Test) -> String {
        self.chain(test)
            .map(|chain| isolate::isolate(self, &chain))
            .unwrap_or_default()
    }
    /// The static guardrails: what the text of `test` alone shows to be wrong with it.
    pub fn inspect(&self, test: &Test, subject: &Subject) -> Result<(), Refusal> {
        self.faults(test, subject)
            .into_iter()
            .next()
            .map_or(Ok(()), Err)
    }
    /// As `inspect`, but every fault, the gravest first.
    pub fn faults(&self, test: &Test, subject: &Subject) -> Vec<Refusal> {
        inspect::faults(self, test, subject)
    }
    /// The test's set-up statements and the expressions that it checks, with no expected value and
    /// no name of the test. `None` where they cannot be told apart, as in a table.
    pub fn inputs(&self, test: &Test) -> Option<String> {
        inputs::inputs(self, &self.chain(test)?, false)
    }
    /// As `inputs`, but where a check compares two results, as a law does, both are shown.
    pub fn inputs_and_relations(&self, test: &Test) -> Option<String> {
        inputs::inputs(self, &self.chain(test)?, true)
    }
    /// Adds the one test of `isolated` to this file, which may be empty. Imports are merged, the
    /// indentation follows the file's, and every other byte stays.
    pub fn place(&self, isolated: &str, placement: &Placement) -> Result<Placed, Refusal> {
        place::place(self, isolated, placement)
    }
    /// Other forms of `isolated` to place, which use this file's namesakes of what it brings.
    pub fn sharings(&self, isolated: &str) -> Vec<Sharing> {
        place::adapted(self, isolated).map_or(Vec::new(), |new| share::sharings(self, &new))
    }
    /// With those of `imports` that it lacks.
    pub fn with_imports(self, imports: &[Import]) -> Self {
        imports::merge(self, &[], imports)
    }
    /// The file's text without `test` and the comments above it.
    pub fn without(&self, test: &Test) -> String {
        self.chain(test)
            .map_or_else(|| self.text.clone(), |chain| isolate::without(self, &chain))
    }

    /// The file's imports, helpers and set-up, with `sample` as its only test.
    pub fn set_up(&self, sample: Option<&Test>) -> String {
        let chain = sample.and_then(|test| self.chain(test));
        isolate::set_up(self, chain.as_ref())
    }

    /// The test of that name. Of several, the last, which is the one that shadows the others.
    pub fn test(&self, name: &[String]) -> Option<&Test> {
        self.tests.iter().rfind(|test| test.name == name)
    }
    pub fn has_syntax_errors(&self) -> bool {
        !self.errors.is_empty()
    }
    /// The top-level items.
    pub fn items(&self) -> &[Item] {
        &self.root.children
    }
    pub fn slice(&self, span: &Span) -> &str {
        self.text.get(span.clone()).unwrap_or_default()
    }
    /// Another text of the same file.
    pub fn reparse(&self, text: &str) -> Self {
        Self::parse(self.syntax, &self.path, text)
    }
    fn chain(&self, test: &Test) -> Option<outline::Chain<'_>> {
        let index = self.tests.iter().position(|known| known == test)?;
        self.root.chains().into_iter().nth(index)
    }
}

fn encloses(outer: &Span, inner: &Span) -> bool {
    outer.start <= inner.start && inner.end <= outer.end
}
