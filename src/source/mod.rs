//! The syntax of source files: functions, docs, imports and mutants. Pure; knows no language.

mod declarations;
mod docs;
mod found;
mod imports;
mod left_out;
mod lines;
mod merge;
mod merge_imports;
mod mutants;
mod outline;
mod parse;
mod reach;
mod shortcuts;
mod site;
mod structure;
mod syntax;

use std::ops::{Range, RangeInclusive};

use camino::Utf8Path;
use itertools::Itertools;

pub use declarations::Detail;
pub use imports::{FileIndex, Import};
pub use mutants::{HELPER, Mutation, PLANTED};
pub use parse::MAX_BYTES;
pub use shortcuts::{Entry, Form, Shortcuts, value_of};
pub use site::Site;
pub use syntax::{Declared, Queries, Syntax, ancestors, children};

use crate::error::Result;
use crate::journal::RepoPath;
use lines::Lines;
use structure::Structure;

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
    /// The first line that the grammar cannot read.
    pub syntax_error: Option<u32>,
    /// The line of each decision in a function: a condition, loop, case or handler.
    pub decisions: Vec<u32>,
    tree: tree_sitter::Tree,
    lines: Lines,
    structure: Structure,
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
    /// The qualified name of the function that holds it; empty outside any.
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
    /// A decorator, an annotation or a middleware is taken away.
    Guard,
    /// An operator is swapped, or a boundary moved.
    Operator,
    /// A condition is negated.
    Condition,
    /// A literal is changed within its type.
    Literal,
    /// A returned, yielded or assigned value is altered within its type.
    Result,
    /// A raise, a call or an assignment is left out.
    Statement,
}

/// The identifiers and numbers in code or prose.
pub fn words(text: &str) -> impl Iterator<Item = &str> {
    let parts = text.split(|c: char| !c.is_alphanumeric() && c != '_');
    parts.filter(|word| !word.is_empty())
}

impl Module {
    /// Fails only past the limits on size and nesting.
    pub fn parse(syntax: &'static Syntax, path: &Utf8Path, text: String) -> Result<Self> {
        let tree = syntax.tree(path, &text)?;
        let lines = Lines::new(&text);
        let mut module = Self {
            path: path.to_owned(),
            text,
            syntax,
            doc: None,
            functions: Vec::new(),
            definitions: Vec::new(),
            inline_tests: Vec::new(),
            syntax_error: parse::first_error(&tree),
            decisions: Vec::new(),
            tree,
            lines,
            structure: Structure::default(),
        };
        module.read_structure();
        Ok(module)
    }

    /// By qualified name, or else by a plain name that only one function has.
    pub fn function(&self, name: &str) -> Option<&Function> {
        // Overload stubs share a name with the function that does the work.
        let qualified = self.functions.iter().filter(|f| f.qualified == name);
        qualified.min_by_key(|f| f.trivial).or_else(|| {
            let mut plain = self.functions.iter().filter(|f| f.name == name);
            plain.next().filter(|_| plain.next().is_none())
        })
    }

    /// The function whose `body_lines` hold `line`.
    pub fn function_at(&self, line: u32) -> Option<&Function> {
        let before = self
            .functions
            .partition_point(|f| *f.body_lines.end() < line);
        self.functions
            .get(before)
            .filter(|f| f.body_lines.contains(&line))
    }

    /// The number and string literals within `bytes`, as written.
    pub fn literals(&self, bytes: Range<usize>) -> Vec<String> {
        let mut found = Vec::new();
        self.each_match(Queries::mutants, bytes.clone(), |captures| {
            let literal = captures.get("number").or_else(|| captures.get("string"));
            found.extend(literal.map(|node| node.byte_range()));
        });
        found.retain(|literal| {
            bytes.start <= literal.start
                && literal.end <= bytes.end
                && !self.structure.docstrings.contains(literal)
        });
        found.sort_by_key(|literal| literal.start);
        found.dedup();
        found
            .into_iter()
            .map(|literal| self.slice(literal).to_owned())
            .collect()
    }

    /// The names by which other code knows what the file defines: functions and their parameters,
    /// classes, constants, fields, and the strings of decorators, such as a route's path.
    pub fn declared_names(&self) -> impl Iterator<Item = &str> {
        let items = self.structure.items.iter();
        let quoted = items.clone().flat_map(|item| {
            let decorators = self.slice(item.decorated.start..item.bare.start);
            decorators.split(['"', '\'']).skip(1).step_by(2)
        });
        let parameters = self.functions.iter().flat_map(|it| &it.parameters);
        let names = items
            .map(|it| &it.name)
            .chain(parameters.map(|it| &it.name));
        names.map(String::as_str).chain(quoted)
    }

    /// The files, among the sorted `files`, that this one imports.
    pub fn imported_files(&self, files: &[RepoPath]) -> Vec<RepoPath> {
        self.imported_in(&FileIndex::new(files))
    }

    /// As `imported_files`, for callers that ask about many modules.
    pub fn imported_in(&self, index: &FileIndex) -> Vec<RepoPath> {
        let imports = self
            .structure
            .imports
            .iter()
            .unique_by(|import| (&import.module, &import.name));
        let mut files: Vec<_> = imports
            .flat_map(|import| (self.syntax.resolve)(import, &self.path, index))
            .filter(|file| *file != self.path)
            .collect();
        files.sort();
        files.dedup();
        files.into_iter().map(Utf8Path::to_owned).collect()
    }

    /// Whether it has import statements, or statements that export what another file defines.
    pub fn has_imports(&self) -> bool {
        self.structure
            .imports
            .iter()
            .any(|import| import.statement.is_some())
    }

    /// The text with a statement that fails on loading or building, and that prints `marker`.
    pub fn with_canary(&self, marker: &str) -> String {
        format!("{}\n{}\n", self.text, (self.syntax.canary)(marker))
    }

    fn slice(&self, bytes: Range<usize>) -> &str {
        self.text.get(bytes).unwrap_or_default()
    }
}
