//! The source syntax of Rust.

use crate::source::Syntax;

pub static SYNTAX: Syntax = Syntax {
    grammar: |_| tree_sitter_rust::LANGUAGE.into(),
    line_comment: "//",
};
