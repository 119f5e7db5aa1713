//! What `verify` found, as text, JSON and annotations.

use itertools::Itertools;
use serde_json::{Value, json};

use super::mend::mend;
use crate::gate::range::{Judged, Range, Standing, Verification};
use crate::guardrails::Breach;
use crate::report::wording::count;

/// The proof, or the refusal, in one word.
fn label(test: &Judged) -> String {
    match test.standing {
        Standing::ProvenByFix => "fix".into(),
        Standing::ProvenByMutant => "mutant".into(),
        Standing::ProvenByCrash => "crash".into(),
        Standing::Benchmark => "benchmark".into(),
        Standing::Refused(kind) | Standing::Undecided(kind) => kind.to_string(),
    }
}

fn advice(test: &Judged) -> Option<&'static str> {
    match test.standing {
        Standing::Refused(kind) | Standing::Undecided(kind) => Some(mend(kind)),
        _ => None,
    }
}

fn is_proven(test: &Judged) -> bool {
    test.standing.is_proven()
}

pub fn document(range: &Range, found: &Verification, strict: bool) -> Value {
    let tests = found.tests.iter().map(|test| {
        json!({
            "id": test.case.to_string(),
            "proven": is_proven(test),
            "reason": format!("{}: {}", label(test), test.reason),
            "proof": is_proven(test).then(|| label(test)),
            "refusal": (!is_proven(test)).then(|| label(test)),
            "mend": advice(test),
            "fails": test.standing.fails(strict),
            "line": test.line.unwrap_or(1),
        })
    });
    let violations = found.violations.iter().map(|it| {
        let mut violation = json!(it);
        violation["mend"] = mend(it.kind).into();
        violation
    });
    json!({
        "base": range.base,
        "head": range.head,
        "passed": found.passes(strict),
        "tests": tests.collect_vec(),
        "benchmarks": found.benchmarks.iter().map(ToString::to_string).collect_vec(),
        "violations": violations.collect_vec(),
        "notices": found.notices,
    })
}

/// A finding: a word and its subject, and under them why, and what would mend it.
fn entry(word: &str, subject: String, why: String, mend: Option<&str>) -> String {
    let notes = std::iter::once(why).chain(mend.map(|it| format!("to mend it: {it}")));
    let notes = notes.map(|note| format!("{:<10} {note}\n", "")).join("");
    format!("{word:<10} {subject}\n{notes}")
}

fn test_entry(test: &Judged, strict: bool) -> String {
    let word = match test.standing.fails(strict) {
        true => "refused",
        false if is_proven(test) => "proven",
        false => "unproven",
    };
    let why = format!("{}: {}", label(test), test.reason);
    entry(word, test.case.to_string(), why, advice(test))
}

fn breach_entry(word: &str, it: &Breach, mend: Option<&str>) -> String {
    let line = it.line.map(|line| format!(":{line}")).unwrap_or_default();
    entry(
        word,
        format!("{}{line}", it.path),
        format!("{}: {}", it.kind, it.detail),
        mend,
    )
}

fn violation_entry(it: &Breach) -> String {
    breach_entry("violation", it, Some(mend(it.kind)))
}

/// The text of just what fails the range.
pub fn refusals(found: &Verification, strict: bool) -> Vec<String> {
    let tests = found.tests.iter().filter(|it| it.standing.fails(strict));
    let violations = found.violations.iter().map(violation_entry);
    tests
        .map(|it| test_entry(it, strict))
        .chain(violations)
        .collect()
}

pub fn text(found: &Verification, strict: bool) -> String {
    let tests = found.tests.iter().map(|it| test_entry(it, strict));
    let notices = found
        .notices
        .iter()
        .map(|it| breach_entry("notice", it, None));
    let violations = found.violations.iter().map(violation_entry);
    let summary = format!(
        "{}: {} of {} proven, {}, {}",
        if found.passes(strict) {
            "Passed"
        } else {
            "Failed"
        },
        found.tests.iter().filter(|it| is_proven(it)).count(),
        count(found.tests.len(), "new test"),
        count(found.violations.len(), "violation"),
        count(found.notices.len(), "notice"),
    );
    let benchmarks = found
        .benchmarks
        .iter()
        .map(|it| format!("benchmark  {it}\n"));
    let details: String = tests
        .chain(benchmarks)
        .chain(notices)
        .chain(violations)
        .collect();
    format!("{details}\n{summary}").trim_start().to_owned()
}

pub fn annotations(found: &Verification, strict: bool) -> String {
    let tests = found.tests.iter().filter(|it| !is_proven(it)).map(|test| {
        let level = if test.standing.fails(strict) {
            "error"
        } else {
            "warning"
        };
        let message = format!("{} is not proven: {}", test.case.title(), test.reason);
        annotation(
            level,
            test.case.test.file.as_str(),
            test.line,
            &label(test),
            &message,
        )
    });
    let levels = [("error", &found.violations), ("notice", &found.notices)];
    let breaches = levels.into_iter().flat_map(|(level, breaches)| {
        breaches.iter().map(move |it| {
            annotation(
                level,
                it.path.as_str(),
                it.line,
                &it.kind.to_string(),
                &it.detail,
            )
        })
    });
    tests.chain(breaches).collect()
}

fn annotation(level: &str, file: &str, line: Option<u32>, title: &str, message: &str) -> String {
    let data = |text: &str| {
        text.replace('%', "%25")
            .replace('\n', "%0A")
            .replace(char::is_control, "")
    };
    let file = data(file).replace(':', "%3A").replace(',', "%2C");
    let line = line.map(|line| format!(",line={line}")).unwrap_or_default();
    format!(
        "::{level} file={file}{line},title={title}::{}\n",
        data(message)
    )
}

#[cfg(test)]
mod tests {
    #[test]
    fn an_annotation_is_one_command_whatever_it_quotes() {
        let line = super::annotation(
            "error",
            "a,b:c.py",
            Some(3),
            "flaky",
            "50%\r\n::stop-commands::x",
        );
        assert_eq!(
            line,
            "::error file=a%2Cb%3Ac.py,line=3,title=flaky::50%25%0A::stop-commands::x\n"
        );
    }
}
