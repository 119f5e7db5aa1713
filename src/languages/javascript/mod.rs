//! JavaScript and TypeScript.

mod application;
mod explore;
mod runner;
mod source;
mod testfile;

use std::sync::LazyLock;

use regex::Regex;

use super::{Language, Reports};
use crate::pattern::pattern;

/// A path names a file of the project's own, whose absence is a bug.
static MISSING_PACKAGE: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"Cannot find (?:module|package) '([\w-]+|@[\w./-]+)'"));

pub static LANGUAGE: Language = Language {
    name: "JavaScript",
    extensions: &["js", "mjs", "cjs", "jsx", "ts", "mts", "cts", "tsx"],
    source: &source::SYNTAX,
    tests: &testfile::SYNTAX,
    detect: runner::detect,
    missing_package: Some(&MISSING_PACKAGE),
    unmeasured_programs: None,
    reports: Reports::WhatLoaded,
    dialect: Some(&explore::DIALECT),
};
