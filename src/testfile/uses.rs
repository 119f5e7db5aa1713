//! What a test takes from outside itself, as against the names that it makes up.

use std::collections::BTreeSet;

use super::checks::Facts;
use super::tokens::{Kind, unquoted};
use super::{Span, Test, TestFile, isolate};

#[derive(Clone, Copy)]
pub enum Extent {
    Own,
    /// With the helpers, fixtures and set-up that it uses.
    WithSupport,
}

impl TestFile {
    fn spans(&self, test: &Test, extent: Extent) -> Vec<Span> {
        let spans = self.chain(test).map(|chain| match extent {
            Extent::Own => vec![chain.test.span.clone()],
            Extent::WithSupport => isolate::reach(self, &chain),
        });
        spans.unwrap_or_default()
    }

    /// The identifiers that may name a function: no local variable, parameter or keyword.
    pub fn names_used(&self, test: &Test, extent: Extent) -> Vec<String> {
        let mut names = Vec::new();
        for span in self.spans(test, extent) {
            let facts = Facts::new(self, vec![span.clone()]);
            let parameters = facts.all("parameter").map(|it| self.slice(it)).collect();
            let members = self.tokens_in(&span).iter().filter(|it| {
                let before = self.slice(&(0..it.span.start)).trim_end();
                it.kind == Kind::Member && before.ends_with(['.', ':'])
            });
            names.extend(&self.free_names(&span) - &parameters);
            names.extend(members.map(|it| self.slice(&it.span)));
        }
        names.into_iter().map(String::from).collect()
    }

    /// As `names_used`, with keywords and strings.
    pub fn words_used(&self, test: &Test, extent: Extent) -> BTreeSet<String> {
        let spans = self.spans(test, extent);
        let words = spans.iter().flat_map(|span| {
            let strings = self.words(span, Kind::String).map(unquoted);
            strings.chain(self.words(span, Kind::Member))
        });
        let names = self.names_used(test, extent);
        words.map(String::from).chain(names).collect()
    }
}
