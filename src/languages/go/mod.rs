//! Go.

mod runner;
mod source;
mod testfile;

use super::{Language, Reports};

pub static LANGUAGE: Language = Language {
    name: "Go",
    extensions: &["go"],
    source: &source::SYNTAX,
    tests: &testfile::SYNTAX,
    detect: runner::detect,
    missing_package: None,
    reports: Reports::WholeFolders,
    dialect: None,
};
