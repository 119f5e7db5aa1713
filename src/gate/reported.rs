//! What a red test must show to reproduce a bug report, and what may speak against that report.

use std::sync::LazyLock;

use itertools::Itertools;
use regex::Regex;

use super::documented::errors_in;
use super::{Admitted, Failure, Gate, headline};
use crate::error::Result;
use crate::journal::{Citation, Refusal, RefusalKind};
use crate::pattern::pattern;
use crate::project::{Specs, Target, cite_in};
use crate::testfile::TestFile;

impl Failure {
    /// Refuses an error other than the one that was reported: the test may just be misusing the code.
    pub fn check_reported(&self, report: &str, admitted: &Admitted) -> Result<(), Refusal> {
        let foretold = admitted
            .candidate
            .suspicion
            .as_ref()
            .map_or("", |it| &it.got);
        match self {
            Self::Raised(message) | Self::Errored(message)
                if !is_reported(&headline(message), report, &admitted.test.text, foretold) =>
            {
                let detail = format!(
                    "{}, which is not what the report describes",
                    headline(message)
                );
                Err(Refusal::new(RefusalKind::Crashed, detail))
            }
            _ => Ok(()),
        }
    }
}

fn is_reported(error: &str, report: &str, test: &str, foretold: &str) -> bool {
    static CRASH: LazyLock<Regex> = LazyLock::new(|| {
        pattern(r"(?i)crash|panic|\bthr[eo]w|\braise|exception|\berror|traceback")
    });
    // Not every type of error has a name that says so.
    let kind = error
        .split([':', ' '])
        .next()
        .and_then(|it| it.rsplit('.').next());
    let mut ours = errors_in(error);
    ours.extend(kind.filter(|it| it.starts_with(char::is_uppercase) && *it != "Error"));
    let names_it = |text: &str| {
        text.split(|c: char| !c.is_alphanumeric())
            .any(|it| ours.contains(it))
    };
    // An error that the test names is one that the report asks for.
    let names_no_other = errors_in(report).is_subset(&errors_in(test));
    let is_foretold =
        names_it(foretold) || errors_in(foretold).is_empty() && CRASH.is_match(foretold);
    names_it(report) || names_no_other && (is_foretold || CRASH.is_match(report))
}

impl Gate<'_> {
    /// Finds `quote` in the docs or in a test that passes. Such words make a report a question.
    pub fn says_otherwise(
        &self,
        target: &Target,
        specs: &Specs,
        quote: &str,
    ) -> Result<Option<Citation>> {
        if let Some(citation) = specs.cite(&target.module, None, quote) {
            return Ok(Some(citation));
        }
        let passing = &self.baseline.suites[target.unit].passing;
        for path in passing.iter().map(|id| &id.file).dedup() {
            let text = self.committed_text(path)?.unwrap_or_default();
            let Some(citation) = cite_in(path, &text, quote) else {
                continue;
            };
            let tests = TestFile::parse(target.language.tests, path, &text).tests;
            let passes =
                |name: &[String]| passing.iter().any(|id| id.file == *path && id.name == name);
            // A pin of tw-loop's own says what the code does, and not what it should.
            let mut written = tests.iter().filter(|it| passes(&it.name) && !it.is_pin());
            if written.any(|test| cite_in(path, &test.text, quote).is_some()) {
                return Ok(Some(citation));
            }
        }
        Ok(None)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_error_is_the_reported_one_by_its_name_or_where_the_report_names_none() {
        for (error, report, test, foretold, expected) in [
            ("KeyError: 1", "I get a KeyError.", "", "", true),
            (
                "shop.BadCode: 1",
                "It refuses my code.",
                "",
                "BadCode",
                true,
            ),
            ("Error: no", "It refuses my code.", "", "it throws", true),
            ("TypeError: 1", "I get a KeyError.", "", "TypeError", false),
            ("panic: index out of range", "It crashes.", "", "", true),
            ("TypeError: 1", "The total is too low.", "", "9", false),
            (
                "ValueError: 1",
                "It refuses my file.",
                "",
                "a ValueError",
                true,
            ),
            (
                "KeyError: 1",
                "It should raise ValueError.",
                "raises(ValueError)",
                "",
                true,
            ),
        ] {
            assert_eq!(
                is_reported(error, report, test, foretold),
                expected,
                "{report}"
            );
        }
    }
}
