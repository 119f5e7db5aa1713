//! The source syntax of JavaScript and TypeScript.

use crate::source::Syntax;

pub static SYNTAX: Syntax = Syntax {
    grammar: |_| tree_sitter_javascript::LANGUAGE.into(),
    line_comment: "//",
};
