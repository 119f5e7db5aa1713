//! One file of Istanbul's `coverage-final.json`, counted as Istanbul's own reporters count it.

use std::collections::HashMap;

use serde::Deserialize;

use crate::coverage::report::Section;

/// A count that overflowed, or was not a number, is saved as `null`.
type Count = Option<f64>;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct File {
    /// Some versions of jest wrap each file in this.
    data: Option<Box<File>>,
    statement_map: Option<HashMap<String, Span>>,
    #[serde(default)]
    branch_map: HashMap<String, Decision>,
    #[serde(default)]
    s: HashMap<String, Count>,
    #[serde(default)]
    b: HashMap<String, Vec<Count>>,
}

#[derive(Deserialize)]
struct Span {
    start: Option<Position>,
}

#[derive(Deserialize)]
struct Position {
    line: Option<i64>,
}

#[derive(Deserialize)]
struct Decision {
    loc: Option<Span>,
    line: Option<i64>,
}

impl Span {
    fn line(&self) -> Option<i64> {
        self.start.as_ref()?.line
    }
}

impl File {
    /// `None` if this is some other JSON.
    pub fn into_section(self) -> Option<Section> {
        if let Some(wrapped) = self.data {
            return wrapped.into_section();
        }
        let number = |line: Option<i64>| line.and_then(|line| line.try_into().ok()).unwrap_or(0);
        let mut section = Section::default();
        for (id, span) in &self.statement_map? {
            let count = self.s.get(id).copied().flatten();
            section.line(number(span.line()), count > Some(0.0));
        }
        for (id, decision) in &self.branch_map {
            let line = decision.loc.as_ref().and_then(Span::line).or(decision.line);
            for (way, count) in self.b.get(id).into_iter().flatten().enumerate() {
                section.branch(number(line), format!("{id}.{way}"), *count > Some(0.0));
            }
        }
        Some(section)
    }
}
