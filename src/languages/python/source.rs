//! The source syntax of Python.

use crate::source::Syntax;

pub static SYNTAX: Syntax = Syntax {
    grammar: |_| tree_sitter_python::LANGUAGE.into(),
    line_comment: "#",
};
