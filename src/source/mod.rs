//! The syntax of source files: functions, docs, imports and mutants. Pure; knows no language.

use std::ops::{Range, RangeInclusive};

use camino::Utf8Path;

use crate::error::Result;
use crate::journal::RepoPath;

/// One language's source syntax, as data.
pub struct Syntax {
    /// The grammar for a file, by its name.
    pub grammar: fn(&Utf8Path) -> tree_sitter::Language,
    pub line_comment: &'static str,
}

pub struct Module {
    pub path: RepoPath,
    pub text: String,
    pub syntax: &'static Syntax,
    pub doc: Option<Doc>,
    /// Functions and methods, in order. Nested functions and inline tests are left out.
    pub functions: Vec<Function>,
    /// Top-level classes, types and constants.
    pub definitions: Vec<Definition>,
    /// Lines of tests inside the source file, which count neither as source nor as covered.
    pub inline_tests: Vec<RangeInclusive<u32>>,
    pub has_syntax_errors: bool,
}

/// A docstring or doc comment without its markers. Line `n` of `text` is line `line + n` of the file.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Doc {
    pub line: u32,
    pub text: String,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Function {
    pub name: String,
    /// The class or type that it belongs to.
    pub owner: Option<String>,
    /// `Owner.name`, or `name`.
    pub qualified: String,
    /// The header as written, with decorators and modifiers.
    pub signature: String,
    /// Without the receiver.
    pub parameters: Vec<Parameter>,
    pub returns: Option<String>,
    pub doc: Option<Doc>,
    /// The whole definition, decorators included and a doc comment above it not.
    pub bytes: Range<usize>,
    pub lines: RangeInclusive<u32>,
    /// The lines that run only when it is called; a docstring is not among them.
    pub body_lines: RangeInclusive<u32>,
    /// Callers outside the module are meant to use it.
    pub public: bool,
    /// A plain accessor, or a body that does nothing.
    pub trivial: bool,
    /// The callees in its body as written, such as `os.path.join`.
    pub calls: Vec<String>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Parameter {
    pub name: String,
    pub annotation: Option<String>,
    pub default: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Definition {
    pub name: String,
    pub doc: Option<Doc>,
    pub bytes: Range<usize>,
    pub lines: RangeInclusive<u32>,
}

/// One deliberate break of one line.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Mutant {
    /// The qualified name of the function that holds it.
    pub function: String,
    pub line: u32,
    /// The first line of the enclosing statement, which is the one that coverage tools report.
    pub statement_line: u32,
    pub bytes: Range<usize>,
    pub replacement: String,
    /// The line as it was and as it becomes, trimmed, for people.
    pub before: String,
    pub after: String,
    pub kind: MutantKind,
}

/// In the order in which they are worth trying.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum MutantKind {
    /// An operator is swapped, or a boundary moved.
    Operator,
    /// A condition is negated.
    Condition,
    /// A literal is changed within its type.
    Literal,
    /// A returned or yielded value is altered within its type.
    Result,
    /// A raise, a call or an assignment is left out.
    Statement,
}

impl Module {
    /// Fails only past the limits on size and nesting.
    pub fn parse(syntax: &'static Syntax, path: &Utf8Path, text: String) -> Result<Self> {
        todo!()
    }
    /// By qualified name, or else by a plain name that only one function has.
    pub fn function(&self, name: &str) -> Option<&Function> {
        todo!()
    }
    /// The function whose `body_lines` hold `line`.
    pub fn function_at(&self, line: u32) -> Option<&Function> {
        todo!()
    }
    /// The file with every function body withheld. Imports, types, constants, signatures and docs
    /// stay; functions that `keep` turns down are left out whole.
    pub fn outline(&self, keep: impl Fn(&Function) -> bool) -> String {
        todo!()
    }
    /// All mutants in function bodies, in order. None empties a body, returns nothing, or lies in
    /// logging or in the message of an error.
    pub fn mutants(&self) -> Vec<Mutant> {
        todo!()
    }
    /// The file's text with one mutant in it. Existing lines keep their numbers.
    pub fn mutated(&self, mutant: &Mutant) -> String {
        todo!()
    }
    /// The number and string literals within `bytes`, as written.
    pub fn literals(&self, bytes: Range<usize>) -> Vec<String> {
        todo!()
    }
    /// The files, among the sorted `files`, that this one imports.
    pub fn imported_files(&self, files: &[RepoPath]) -> Vec<RepoPath> {
        todo!()
    }
    /// The text with a statement that fails on loading or building, and that prints `marker`.
    pub fn with_canary(&self, marker: &str) -> String {
        todo!()
    }
    /// The text with `code` merged in: a function or definition replaces its namesake (a method may
    /// come bare or in its class), and new imports and definitions go where they belong.
    pub fn with_definitions(&self, code: &str) -> Option<String> {
        todo!()
    }
}
