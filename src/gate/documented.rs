//! Whether a test checks a documented example or error that no other test does.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use itertools::Itertools;
use regex::Regex;

use super::{Admitted, Evidence, Gate};
use crate::error::Result;
use crate::journal::TestId;
use crate::pattern::pattern;
use crate::project::Target;
use crate::testfile::TestFile;

static VALUE: LazyLock<Regex> =
    LazyLock::new(|| pattern(r#""([^"\n]*)"|\B'([^'\n]*)'\B|\b(\d+(?:\.\d+)?)\b"#));
static ERROR_NAME: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"\b(?:[A-Z]\w*(?:Error|Exception)|Err[A-Z]\w*)\b"));

/// The numbers and the contents of the strings in some text.
pub fn values_in(text: &str) -> BTreeSet<&str> {
    let groups = VALUE
        .captures_iter(text)
        .filter_map(|found| found.iter().skip(1).flatten().next());
    groups.map(|group| group.as_str()).collect()
}

pub fn errors_in(text: &str) -> BTreeSet<&str> {
    ERROR_NAME
        .find_iter(text)
        .map(|name| name.as_str())
        .collect()
}

impl Gate<'_> {
    /// Whether the test is of a doctest that the project's own suite runs and passes, perhaps with
    /// options or fixtures that the test lacks.
    pub fn passes_as_doctest(&self, target: &Target, admitted: &Admitted) -> bool {
        let (Evidence::Example(citation), Some(function)) =
            (&admitted.evidence, &admitted.function)
        else {
            return false;
        };
        let record = &self.baseline.suites[target.unit];
        let holds_it = |id: &TestId| {
            let is_own = id.name.concat().ends_with(&format!(".{function}"));
            id.file == citation.path && (is_own || id.file != target.path())
        };
        citation.text.starts_with(">>>") && record.passing.iter().any(holds_it)
    }

    /// "example" or "error", if the test is the first to check one.
    pub(super) fn unchecked_documentation(
        &self,
        target: &Target,
        admitted: &Admitted,
    ) -> Result<Option<&'static str>> {
        let Some(function) = admitted.function_in(target) else {
            return Ok(None);
        };
        let quote = admitted
            .evidence
            .citation()
            .map_or("", |citation| &citation.text);
        let doc = function.doc.as_ref().map_or("", |doc| &doc.text);
        let test = &admitted.test.text;
        let errors = &(&errors_in(doc) | &errors_in(quote)) & &errors_in(test);
        let values = &values_in(quote) & &values_in(test);
        let passing = &self.baseline.suites[target.unit].passing;
        let runs_doc_tests =
            target.home.path != target.path() && passing.iter().any(|id| id.file == target.path());
        let is_example =
            !runs_doc_tests && !values.is_empty() && quote.contains(&format!("{}(", function.name));
        if errors.is_empty() && !is_example {
            return Ok(None);
        }
        let mut others = vec![];
        for path in passing.iter().map(|id| &id.file).dedup() {
            let text = self
                .project
                .tree
                .read(path)?
                .filter(|text| text.contains(&function.name));
            if text.is_some()
                && let Some(text) = self.committed_text(path)?
            {
                let tests = TestFile::parse(target.language.tests, path, &text).tests;
                others.extend(
                    tests
                        .into_iter()
                        .filter(|test| test.mentions.contains(&function.name)),
                );
            }
        }
        let is_checked = |facts: &BTreeSet<&str>, find: fn(&str) -> BTreeSet<&str>| {
            others
                .iter()
                .any(|other| find(&other.text).is_superset(facts))
        };
        Ok(if !errors.is_empty() && !is_checked(&errors, errors_in) {
            Some("error")
        } else if is_example && !is_checked(&values, values_in) {
            Some("example")
        } else {
            None
        })
    }
}
