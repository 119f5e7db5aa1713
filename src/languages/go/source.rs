//! The source syntax of Go.

use crate::source::Syntax;

pub static SYNTAX: Syntax = Syntax {
    grammar: |_| tree_sitter_go::LANGUAGE.into(),
    line_comment: "//",
};
