//! What a language says about its test files.

use camino::Utf8Path;

use super::{ImportSyntax, Role, TestFile};

/// One language's test syntax, as data.
pub struct TestSyntax {
    /// Whether a path is test code or its support (fixtures, snapshots, helpers), and not source.
    pub is_test_path: fn(&Utf8Path) -> bool,
    /// Globs of the files that configure the runner, the coverage tool or the build.
    pub configuration: &'static [&'static str],
    /// For a test file that can steer other files' tests, a regular expression for the code that does.
    pub hooks: fn(&Utf8Path) -> Option<&'static str>,
    pub grammar: fn(&Utf8Path) -> tree_sitter::Language,
    /// The query for the parts of a file. `outline.rs` lists its captures.
    pub outline: &'static str,
    /// The query for assertions and for what undermines them. `checks.rs` lists its captures.
    pub checks: &'static str,
    /// The query for table-driven tests that can take more rows. `tables.rs` lists its captures.
    pub tables: Option<&'static str>,
    /// What a `@function` is, by the text before its name and by its name.
    pub role: fn(head: &str, name: &str) -> Role,
    pub imports: ImportSyntax,
    /// One after the other, these give a file of one test the shape that its new file calls for.
    pub adapt: &'static [Adaptation],
    pub join: fn(&Joining) -> Join,
    /// Tests may live in a source file, inside a suite.
    pub inline_tests: bool,
    /// A second definition of a name silently replaces the first.
    pub later_names_shadow: bool,
    pub line_comment: &'static str,
    /// One level of indentation, where no file shows a habit.
    pub indent: &'static str,
    /// Blank lines between top-level definitions.
    pub blank_lines: usize,
    /// What stands between the words of a name: `_`, or nothing for camel case.
    pub word_separator: &'static str,
    /// A regular expression for the line that opens a test, to find one that does not parse.
    pub test_opening: &'static str,
    /// The shortest text that completes such a line.
    pub test_closing: &'static str,
}

/// The text of `new`, rewritten for `file`; `None` if it stays as it is.
pub type Adaptation = fn(file: &TestFile, new: &TestFile) -> Option<String>;

/// A new test whose suite has a namesake in the file.
pub struct Joining<'a> {
    /// Each suite's text up to its body.
    pub old_head: &'a str,
    pub new_head: &'a str,
    /// The test's text up to its body.
    pub test_head: &'a str,
    pub outermost: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Join {
    Never,
    IfSetUpAgrees,
    /// The file can hold no second suite, so the test brings its own set-up along.
    Always,
}
