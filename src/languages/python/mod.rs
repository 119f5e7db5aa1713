//! Python.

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
};
