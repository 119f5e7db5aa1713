//! Java.

mod runner;
mod source;
mod testfile;

use super::{Language, Reports};

pub static LANGUAGE: Language = Language {
    name: "Java",
    extensions: &["java"],
    source: &source::SYNTAX,
    tests: &testfile::SYNTAX,
    detect: runner::detect,
    missing_package: None,
    unmeasured_programs: None,
    reports: Reports::WholeFolders,
    dialect: None,
};
