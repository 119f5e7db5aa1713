//! The syntax of test files: finding, isolating, inspecting and placing tests. Pure; knows no language.

use std::ops::RangeInclusive;

use camino::Utf8Path;

use crate::journal::Refusal;

/// One language's test syntax, as data.
pub struct TestSyntax {
    /// Whether a path is test code or its support (fixtures, snapshots, helpers), and not source.
    pub is_test_path: fn(&Utf8Path) -> bool,
}

pub struct TestFile {
    pub tests: Vec<Test>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Test {
    /// As in `TestId::name`.
    pub name: Vec<String>,
    /// The whole test, decorators included and the comments above it not.
    pub text: String,
    pub lines: RangeInclusive<u32>,
    /// The comment lines directly above it or opening its body, without their markers.
    pub comments: Vec<String>,
    /// The identifiers that it mentions.
    pub mentions: Vec<String>,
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

impl TestFile {
    /// Never fails: a syntax error spoils only the tests that it touches.
    pub fn parse(syntax: &'static TestSyntax, path: &Utf8Path, text: &str) -> Self {
        todo!()
    }
    /// A file that holds only `test`, with the imports, helpers, fixtures and set-up that it uses.
    pub fn isolate(&self, test: &Test) -> String {
        todo!()
    }
    /// The static guardrails: what the text of `test` alone shows to be wrong with it.
    pub fn inspect(&self, test: &Test, subject: &Subject) -> Result<(), Refusal> {
        todo!()
    }
    /// The test's set-up statements and the expressions that it checks, with no expected value and
    /// no name of the test. `None` where they cannot be told apart, as in a table.
    pub fn inputs(&self, test: &Test) -> Option<String> {
        todo!()
    }
    /// Adds the one test of `isolated` to this file, which may be empty. Imports are merged, the
    /// indentation follows the file's, and every other byte stays.
    pub fn place(&self, isolated: &str, placement: &Placement) -> Result<Placed, Refusal> {
        todo!()
    }
    /// The file's text without `test` and the comments above it.
    pub fn without(&self, test: &Test) -> String {
        todo!()
    }
}
