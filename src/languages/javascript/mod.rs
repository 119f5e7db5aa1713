//! JavaScript and TypeScript.

mod explore;
mod runner;
mod source;
mod testfile;

use super::Language;

pub static LANGUAGE: Language = Language {
    name: "JavaScript",
    extensions: &["js", "mjs", "cjs", "jsx", "ts", "mts", "cts", "tsx"],
    source: &source::SYNTAX,
    tests: &testfile::SYNTAX,
    detect: runner::detect,
    dialect: Some(&explore::DIALECT),
};
