//! One folder for each language: its syntax, its test syntax and its runners.

mod foreign;
pub mod go;
pub mod java;
pub mod javascript;
pub mod python;
pub mod rust;

use std::sync::LazyLock;

use camino::Utf8Path;
use regex::Regex;
use std::collections::BTreeSet;

pub use foreign::{Foreign, marked};

use crate::explore::Dialect;
use crate::journal::RepoPath;
use crate::runner::Detect;
use crate::source::Syntax;
use crate::testfile::TestSyntax;

/// These hold test data, examples or other people's code, in a project of any language.
#[rustfmt::skip]
pub const SAMPLE_FOLDERS: [&str; 9] = [
    "testdata", "fixtures", "example", "examples", "bench", "benchmark", "benchmarks", "vendor", "node_modules",
];

/// Among the files below a root, the folders of the programs that tests build and run.
type FindPrograms = fn(root: &Utf8Path, files: &[RepoPath]) -> BTreeSet<RepoPath>;

pub struct Language {
    pub name: &'static str,
    pub extensions: &'static [&'static str],
    pub source: &'static Syntax,
    pub tests: &'static TestSyntax,
    pub detect: Detect,
    /// Captures the package from a failed import at run time. `None` where such code does not build.
    pub missing_package: Option<&'static LazyLock<Regex>>,
    pub reports: Reports,
    /// Where coverage does not follow a test into a program that it starts.
    pub unmeasured_programs: Option<FindPrograms>,
    /// What the built-in writer needs; `None` where only a model can write tests.
    pub dialect: Option<&'static Dialect>,
}

impl Language {
    /// Whether its code must build before any test can run.
    pub fn is_compiled(&self) -> bool {
        self.missing_package.is_none()
    }
}

/// Which files a coverage report holds although no test ran them.
#[derive(Clone, Copy)]
pub enum Reports {
    /// Perhaps none.
    WhatLoaded,
    /// All that were built in a folder, if it holds any of them.
    WholeFolders,
    AllThatWasBuilt,
}

pub static ALL: [&Language; 5] = [
    &python::LANGUAGE,
    &javascript::LANGUAGE,
    &go::LANGUAGE,
    &rust::LANGUAGE,
    &java::LANGUAGE,
];

/// The language of a file, by its extension.
pub fn of(path: &Utf8Path) -> Option<&'static Language> {
    let extension = path.extension()?;
    ALL.into_iter()
        .find(|language| language.extensions.contains(&extension))
}

#[cfg(test)]
mod source_tests;
