//! Python.

mod explore;
mod runner;
mod source;
mod testfile;

use super::Language;

pub static LANGUAGE: Language = Language {
    name: "Python",
    extensions: &["py"],
    source: &source::SYNTAX,
    tests: &testfile::SYNTAX,
    detect: runner::detect,
    dialect: Some(&explore::DIALECT),
};
