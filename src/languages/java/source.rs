//! The source syntax of Java.

use crate::source::Syntax;

pub static SYNTAX: Syntax = Syntax {
    grammar: |_| tree_sitter_java::LANGUAGE.into(),
    line_comment: "//",
};
