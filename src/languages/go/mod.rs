//! Go.

mod programs;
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
    unmeasured_programs: Some(programs::run_by_tests),
    reports: Reports::WholeFolders,
    dialect: None,
};
