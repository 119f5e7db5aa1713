//! Reads JUnit XML, in the dialects of Surefire, Gradle, pytest, nextest and others.

use std::io::BufRead;

use camino::Utf8Path;

use crate::coverage::stream::{self, Parsed};
use crate::coverage::xml::{self, Element, Node};
use crate::error::{Error, Result};

/// How much of one failure's text is kept.
const MAX_TEXT_BYTES: usize = 64 * 1024;

/// One `<testcase>`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Case {
    /// The name of the innermost `<testsuite>`.
    pub suite: String,
    pub class: String,
    pub name: String,
    /// The case's own `file`, or else its suite's.
    pub file: Option<String>,
    pub outcome: Outcome,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Outcome {
    Passed,
    /// Also a test that passed only on a rerun.
    Failure(Detail),
    Error(Detail),
    Skipped(Detail),
}

/// Each field is empty where the report has none.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Detail {
    /// The `type` attribute: usually the class of the exception.
    pub kind: String,
    pub message: String,
    /// The element's text: usually a stack trace.
    pub text: String,
}

pub fn read(path: &Utf8Path) -> Result<Vec<Case>> {
    stream::open(path)
        .and_then(cases)
        .map_err(|fault| Error::unmeasurable(format!("the test report {path} {fault}")))
}

pub fn parse(text: &str) -> Result<Vec<Case>> {
    cases(text.as_bytes()).map_err(|fault| Error::unmeasurable(format!("the test report {fault}")))
}

fn cases(input: impl BufRead) -> Parsed<Vec<Case>> {
    let mut reader = Reader::default();
    xml::walk(input, |node| {
        reader.visit(node);
        Ok(())
    })?;
    Ok(reader.cases)
}

#[derive(Default)]
struct Reader {
    cases: Vec<Case>,
    /// The name and file of each open suite.
    suites: Vec<(String, Option<String>)>,
    open: Option<Case>,
    /// The element whose text is the open case's detail.
    detail_element: Option<String>,
}

impl Reader {
    fn visit(&mut self, node: Node) {
        match node {
            Node::Open(element) => self.open(&element),
            Node::Text(text) if self.detail_element.is_some() => {
                if let Some(Outcome::Failure(it) | Outcome::Error(it) | Outcome::Skipped(it)) =
                    self.open.as_mut().map(|case| &mut case.outcome)
                {
                    let room = MAX_TEXT_BYTES.saturating_sub(it.text.len());
                    it.text.push_str(&text[..text.floor_char_boundary(room)]);
                }
            }
            Node::Text(_) => {}
            Node::Close("testcase") => self.cases.extend(self.open.take()),
            Node::Close("testsuite") => drop(self.suites.pop()),
            Node::Close(name) => drop(self.detail_element.take_if(|open| open == name)),
        }
    }

    fn open(&mut self, element: &Element) {
        let text = |name| element.attribute(name).unwrap_or_default();
        let outcome = match element.name() {
            "testsuite" => return self.suites.push((text("name"), element.attribute("file"))),
            "testcase" => {
                let (suite, file) = self.suites.last().cloned().unwrap_or_default();
                let not_run = matches!(text("status").as_str(), "notrun" | "disabled" | "skipped");
                self.open = Some(Case {
                    suite,
                    class: text("classname"),
                    name: text("name"),
                    file: element.attribute("file").or(file),
                    outcome: match not_run {
                        true => Outcome::Skipped(Detail::default()),
                        false => Outcome::Passed,
                    },
                });
                return;
            }
            "failure" | "flakyFailure" => Outcome::Failure,
            "error" | "flakyError" => Outcome::Error,
            "skipped" => Outcome::Skipped,
            _ => return,
        };
        // The first failure is the test's own; a later one comes from its tear-down or a rerun.
        if let Some(case) = &mut self.open
            && matches!(case.outcome, Outcome::Passed | Outcome::Skipped(_))
        {
            case.outcome = outcome(Detail {
                kind: text("type"),
                message: text("message"),
                text: String::new(),
            });
            self.detail_element = Some(element.name().to_owned());
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn outcome(children: &str) -> Outcome {
        let report = format!("<testsuite><testcase name='a'>{children}</testcase></testsuite>");
        parse(&report).unwrap().remove(0).outcome
    }

    fn detail(kind: &str, message: &str, text: &str) -> Detail {
        let [kind, message, text] = [kind, message, text].map(String::from);
        Detail {
            kind,
            message,
            text,
        }
    }

    #[test]
    fn a_case_takes_what_it_lacks_from_its_suite() {
        let report = r#"<testsuites><testsuite name="outer" file="a.js"><testsuite name="inner"/>
            <testcase classname="C" name="x &amp; y"/></testsuite></testsuites>"#;
        let expected = Case {
            suite: "outer".into(),
            class: "C".into(),
            name: "x & y".into(),
            file: Some("a.js".into()),
            outcome: Outcome::Passed,
        };
        assert_eq!(parse(report).unwrap(), [expected]);
    }

    #[test]
    fn the_first_failure_is_kept_with_its_own_text() {
        let children = "<failure type='T' message='1&#10;2'>a &lt; <![CDATA[<b>]]></failure>\
            <error>later</error><system-out>noise</system-out>";
        assert_eq!(
            outcome(children),
            Outcome::Failure(detail("T", "1\n2", "a < <b>"))
        );
    }

    #[test]
    fn a_test_that_needed_a_rerun_did_not_pass() {
        assert_eq!(
            outcome("<flakyError type='E'/>"),
            Outcome::Error(detail("E", "", ""))
        );
        assert_eq!(
            outcome("<skipped message='m'/>"),
            Outcome::Skipped(detail("", "m", ""))
        );
    }

    #[test]
    fn a_report_that_stops_short_is_an_error() {
        let error = parse("<testsuite><testcase name='a'/>").unwrap_err();
        assert_eq!(error.message, "the test report is cut off");
    }
}
