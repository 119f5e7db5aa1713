//! The source syntax of Java.

use crate::source::{Mutation, Queries, Syntax};

static QUERIES: Queries = Queries::new("", "");

pub static SYNTAX: Syntax = Syntax {
    grammar: |_| tree_sitter_java::LANGUAGE.into(),
    queries: |_| &QUERIES,
    line_comment: "//",
    is_public: |_| true,
    resolve: |_, _, _| Vec::new(),
    import_statement: |_| String::new(),
    canary: |marker| format!("{marker} {marker}"),
    around_method: ("", ""),
    only_methods: false,
    blank_lines: 1,
    mutation: Mutation {
        swaps: &[],
        not: "!",
        replacements: |site| site.usual(),
        define_helper: |_, text| text,
    },
};
