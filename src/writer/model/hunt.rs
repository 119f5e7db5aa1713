//! The requests of a hunt: the file with its bodies and docs, in as many parts as it takes.

use std::cmp::Reverse;

use itertools::Itertools;
use serde_json::json;

use super::compose::{Composer, Purpose, Request};
use super::context::fit;
use super::excerpt::{gaps_in, is_constructor};
use crate::error::Result;
use crate::journal::Oracle;
use crate::llm::estimate_tokens;
use crate::source::Function;

/// What a session that is mainly for tests spends on one file's hunt.
const PARTS_IN_PASSING: usize = 2;
const CALLS_IN_PASSING: usize = 2;
const MOST_SUSPICIONS: usize = 12;

impl<'a> Composer<'a> {
    /// Runs of neighbouring functions. In passing, only those that could get a pin, the least tested first.
    pub fn hunt_parts(&self) -> Vec<Vec<&'a Function>> {
        let (brief, limit) = (self.brief, self.room * 2 / 5);
        let open = (brief.module.functions.iter())
            .filter(|it| self.is_open(it))
            .collect_vec();
        let size = |it: &Function| {
            let doc = it.doc.as_ref().filter(|doc| doc.line < *it.lines.start());
            estimate_tokens(&brief.module.text[it.bytes.clone()])
                + doc.map_or(0, |doc| estimate_tokens(&doc.text))
        };
        // Parts of one size, so that the last is no scrap.
        let total: usize = open.iter().map(|it| size(it)).sum();
        let even = total / total.div_ceil(limit).max(1) + 1;
        let mut used = 0;
        let by_part = open.into_iter().chunk_by(|it| {
            used += size(it);
            (used - size(it) / 2) / even
        });
        let mut parts = by_part
            .into_iter()
            .map(|(_, part)| part.collect_vec())
            .collect_vec();
        parts.retain(|part| part.iter().any(|it| !it.trivial));
        if !brief.settings.only_hunts() {
            parts.sort_by_key(|part| {
                Reverse(part.iter().map(|it| gaps_in(brief, it)).sum::<usize>())
            });
            parts.truncate(PARTS_IN_PASSING);
        }
        parts
    }

    pub fn hunt(&self, part: &[&Function]) -> Result<Request> {
        let builds_one =
            |it: &Function| is_constructor(it) && part.iter().any(|own| own.owner == it.owner);
        let source = self
            .brief
            .module
            .with_only(|it| part.contains(&it) || builds_one(it));
        let variables = json!({
            "source": fit(source.trim(), self.room * 2 / 3),
            "passages": self.passages(part, self.room / 16),
            "most_tests": MOST_SUSPICIONS,
        });
        let mut request = self.request(Purpose::Hunt, Oracle::Observed, [variables])?;
        if !self.brief.settings.only_hunts() {
            request.most_calls = request.most_calls.min(CALLS_IN_PASSING);
        }
        Ok(request)
    }
}
