//! Runs a module on inputs of its own choosing, in warm workers. A language comes in as a `Dialect`.

pub mod application;
mod draft;
mod expr;
pub mod hunt;
mod kind;
pub mod lab;
pub mod layout;
pub mod parameters;
pub mod promises;
pub mod protocol;
pub mod read;
mod refold;
mod scenery;
pub mod search;
mod subject;

pub use draft::{Draft, Scenario, Step, Table, is_connective};
pub use expr::{Argument, Expr, ITERATOR, Spelling};
pub use kind::{Field, Kind};
pub use refold::refold;
pub use scenery::{ENTER, LEAVE, Role, Scenery};
pub use subject::{Callee, Place, Subject};

use std::collections::BTreeMap;

use camino::Utf8Path;

use crate::coverage::Branch;
use crate::journal::RepoPath;
use crate::runner::TestHome;
use crate::source::{Function, Module};

/// All that the built-in writer knows of one language.
pub struct Dialect {
    /// Of the folder that the worker is written to.
    pub name: &'static str,
    /// The worker's files, as names and texts. The first is the one to run.
    pub worker: &'static [(&'static str, &'static str)],
    /// For what only runs inside a framework.
    pub application: Option<application::Explorer>,
    /// The variable that seeds the order of hashed collections, where that order varies.
    pub hash_seed: Option<&'static str>,
    /// The source as the worker needs it to load the module, with an edit or without.
    pub variant: fn(&Module, Option<Edited>) -> serde_json::Value,
    /// What depends on the machine, where a worker has no parser to tell by itself.
    pub guards: Option<fn(&Loaded) -> protocol::Guards>,
    /// The named types that a source file defines and that a worker cannot see.
    pub aliases: fn(&str) -> Vec<(String, String)>,
    /// Whether a step from one line to another may be the coverage tool's `branch`.
    pub takes: fn(&Branch, protocol::Arc) -> bool,
    /// Whether a test of this file fails to compile when an argument has the wrong type.
    pub checks_types: fn(&Utf8Path) -> bool,
    /// A whole test file.
    pub write: fn(&Draft, &Style) -> String,
    pub spelling: Spelling,
    /// The line length where the project sets none.
    pub width: usize,
    pub scenery: Scenery,
    /// Values of the standard library's types, by the type's name, as source.
    pub samples: &'static [(&'static str, &'static [&'static str])],
    /// The numbers that are not finite, as source.
    pub non_finite: &'static [&'static str],
    pub callables: Callables,
    /// Patterns that show a parameter's type by its use, with `NAME` for the parameter.
    pub usages: &'static [(&'static str, &'static str)],
    /// Patterns that capture a key that is read from the parameter `NAME`.
    pub keys: &'static [&'static str],
    /// What those patterns also capture, but which belongs to texts and collections.
    pub not_keys: &'static [&'static str],
    pub repairs: Repairs,
    pub hunting: hunt::Hunting,
}

/// A module that a worker has loaded, and the project around it.
pub struct Loaded<'a> {
    pub module: &'a Module,
    pub touches: &'a [protocol::Touch],
    /// The committed files.
    pub files: &'a [RepoPath],
    pub set_up: &'a [RepoPath],
    pub read: &'a dyn Fn(&Utf8Path) -> Option<String>,
}

/// Functions that are simple enough to pass in a test, as source.
pub struct Callables {
    pub predicates: &'static [&'static str],
    /// By their number of parameters.
    pub by_arity: [&'static [&'static str]; 3],
    /// One that adds what it is given to the list `calls`.
    pub recorder: &'static str,
}

/// The slips that are typical of a language.
pub struct Repairs {
    /// Operators and names that get mistaken for one another.
    pub families: &'static [&'static [&'static str]],
    /// What gets forgotten around an expression `{0}`.
    pub wrappers: &'static [&'static str],
    /// A statement that does nothing.
    pub nothing: &'static str,
}

/// The whole text of a module in which one function was changed.
#[derive(Debug, Clone, Copy)]
pub struct Edited<'a> {
    pub function: &'a Function,
    pub text: &'a str,
}

/// How the project writes its tests.
pub struct Style<'a> {
    pub home: &'a TestHome,
    /// The text of the file that the test will join.
    pub existing: &'a str,
    /// The source under test.
    pub module: &'a Module,
    /// Where each name that a test may use comes from.
    pub names: &'a BTreeMap<String, protocol::Origin>,
    pub clock: &'a protocol::Clock,
    pub width: usize,
    pub quote: char,
}

#[cfg(test)]
mod tests;
