//! Rust.

mod alteration;
mod runner;
mod source;
mod testfile;

use super::{Language, Reports};

pub static LANGUAGE: Language = Language {
    name: "Rust",
    extensions: &["rs"],
    source: &source::SYNTAX,
    tests: &testfile::SYNTAX,
    detect: runner::detect,
    missing_package: None,
    unmeasured_programs: None,
    reports: Reports::AllThatWasBuilt,
    dialect: None,
};
