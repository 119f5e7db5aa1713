//! Runs a tree-sitter query, compiled once, and returns its captures as byte ranges.

use std::collections::HashMap;
use std::sync::LazyLock;

use parking_lot::Mutex;
use tree_sitter::{Language, Query, QueryCursor, StreamingIterator, Tree};

use super::Span;

/// Deeper nodes start no match, which keeps pathological nesting cheap.
const MAX_DEPTH: u32 = 200;

pub struct Match(Vec<(&'static str, Span)>);

impl Match {
    pub fn get(&self, name: &str) -> Option<&Span> {
        let found = self.0.iter().find(|(capture, _)| *capture == name);
        found.map(|(_, span)| span)
    }

    pub fn iter(&self) -> impl Iterator<Item = (&'static str, &Span)> {
        self.0.iter().map(|(name, span)| (*name, span))
    }
}

pub fn run(source: &'static str, tree: &Tree, text: &str) -> Vec<Match> {
    let query = compiled(&tree.language(), source);
    let names = query.capture_names();
    let mut cursor = QueryCursor::new();
    cursor.set_max_start_depth(Some(MAX_DEPTH));
    let mut matches = cursor.matches(query, tree.root_node(), text.as_bytes());
    let mut found = Vec::new();
    while let Some(one) = matches.next() {
        let captures = one.captures().iter();
        let named = captures.map(|it| (names[it.index as usize], it.node.byte_range()));
        found.push(Match(named.collect()));
    }
    found
}

fn compiled(language: &Language, source: &'static str) -> &'static Query {
    type Cache = HashMap<(Language, &'static str), &'static Query>;
    static CACHE: LazyLock<Mutex<Cache>> = LazyLock::new(Mutex::default);
    let mut cache = CACHE.lock();
    cache.entry((language.clone(), source)).or_insert_with(|| {
        let query = Query::new(language, source).expect("a compiled-in query is valid");
        Box::leak(Box::new(query))
    })
}
