//! A subject together with the brief that it is explored for, and its tests as candidates.

use std::ops::Deref;

use super::Brief;
use crate::explore::{Draft, Style, Subject};
use crate::journal::{Candidate, Oracle};
use crate::source::Function;

pub struct Target<'a> {
    pub brief: &'a Brief<'a>,
    pub subject: Subject<'a>,
}

impl<'a> Deref for Target<'a> {
    type Target = Subject<'a>;

    fn deref(&self) -> &Subject<'a> {
        &self.subject
    }
}

impl Target<'_> {
    /// A test of the suite runs some of it.
    pub fn is_tested(&self, function: &Function) -> bool {
        let mut lines = function.body_lines.clone();
        lines.any(|line| self.brief.coverage.covers(line))
    }

    pub fn quote(&self) -> char {
        let sample = if self.existing.is_empty() {
            &self.module.text
        } else {
            &self.existing
        };
        let count = |quote: char| -> usize {
            ["(", " ", "["]
                .iter()
                .map(|before| {
                    sample
                        .replace("\"\"\"", "")
                        .matches(&format!("{before}{quote}"))
                        .count()
                })
                .sum()
        };
        if count('\'') > count('"') { '\'' } else { '"' }
    }

    pub fn code(&self, draft: &Draft) -> String {
        let style = Style {
            home: self.brief.home,
            existing: &self.existing,
            module: self.module,
            names: &self.api.names,
            clock: &self.api.clock,
            width: self.width,
            quote: self.quote(),
        };
        let code = (self.dialect.write)(draft, &style);
        if self.brief.tree.can_hold(&self.brief.home.path, &code) {
            return code;
        }
        let escaped = |c: char| match u32::from(c) {
            point @ 0x80..=0xffff => format!("\\u{point:04x}"),
            _ => c.into(),
        };
        code.chars().map(escaped).collect()
    }

    /// With a `quote`, the test transcribes what people wrote; without, it pins what was observed.
    pub fn candidate(&self, function: &Function, draft: &Draft, quote: Option<&str>) -> Candidate {
        Candidate {
            function: Some(function.qualified.clone()),
            behaviour: draft.title(100, str::to_owned),
            oracle: if quote.is_some() {
                Oracle::Spec
            } else {
                Oracle::Observed
            },
            quote: quote.map(str::to_owned),
            code: self.code(draft),
            file: None,
            support: Vec::new(),
            transcribed: quote.is_some(),
            seen_to_pass: false,
            likely_catches: Vec::new(),
            suspicion: None,
        }
    }
}
