//! Findings as SARIF 2.1.0, for code scanning.

use camino::Utf8Path;
use itertools::Itertools;
use serde_json::{Value, json};
use url::form_urlencoded::byte_serialize;

use super::{text, wording};
use crate::journal::{Finding, FindingKind, Summary};

pub fn sarif(summary: &Summary) -> Value {
    let rule = |kind, title: &str, help: &str| {
        let (id, level) = rule_of(kind);
        json!({
            "id": id,
            "shortDescription": {"text": title},
            "fullDescription": {"text": help},
            "help": {"text": help},
            "defaultConfiguration": {"level": level},
        })
    };
    let rules = [
        rule(
            FindingKind::Bug,
            "The code contradicts its documentation, breaks a law or crashes",
            "A test fails whose expectation does not come from the code. Correct the code, or the documentation.",
        ),
        rule(
            FindingKind::Question,
            "The intended behaviour is unclear",
            "Say what is intended, in the documentation or in tw-loop-answers.md.",
        ),
    ];
    json!({
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{
            "tool": {"driver": {
                "name": "tw-loop",
                "version": env!("CARGO_PKG_VERSION"),
                "rules": rules,
            }},
            "results": Value::from_iter(wording::ranked(&summary.findings).map(result)),
        }],
    })
}

fn rule_of(kind: FindingKind) -> (&'static str, &'static str) {
    match kind {
        FindingKind::Bug => ("bug", "error"),
        FindingKind::Question => ("question", "note"),
    }
}

fn result(finding: &Finding) -> Value {
    let (rule, level) = rule_of(finding.kind);
    // A `--spec` file outside the repository has no place that a viewer could open.
    let citations = finding.citation.iter().filter(|it| it.path.is_relative());
    let related = citations.map(|citation| {
        json!({
            "id": 1,
            "physicalLocation": place(&citation.path, citation.line),
            "message": message([citation.words().to_owned()]),
        })
    });
    let facts = wording::facts(finding, true).into_iter();
    let sentences = std::iter::once(format!("{}: {}", finding.function, wording::claim(finding)))
        .chain(facts.map(|(name, words)| format!("{name}: {words}")));
    json!({
        "ruleId": rule,
        "level": level,
        "message": message(sentences),
        "locations": [{
            "physicalLocation": place(&finding.path, finding.line),
            "logicalLocations": [{"fullyQualifiedName": finding.function, "kind": "function"}],
        }],
        "relatedLocations": Value::from_iter(related),
        "properties": {"basis": finding.basis, "test": finding.test, "suggestion": finding.suggestion},
    })
}

fn place(path: &Utf8Path, line: u32) -> Value {
    let encode =
        |part: &str| String::from_iter(byte_serialize(part.as_bytes())).replace('+', "%20");
    json!({
        "artifactLocation": {"uri": path.iter().map(encode).join("/"), "uriBaseId": "%SRCROOT%"},
        "region": {"startLine": line.max(1)},
    })
}

/// Brackets would make a link.
fn message(sentences: impl IntoIterator<Item = String>) -> Value {
    let words = sentences.into_iter().map(|it| text::line(&it)).join("\n");
    json!({"text": words.replace('[', r"\[").replace(']', r"\]")})
}
