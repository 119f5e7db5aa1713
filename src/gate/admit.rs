//! The first step: what a candidate's text alone shows, and what it really rests on.

use std::collections::BTreeSet;

use heck::ToSnakeCase;

use crate::journal::{Candidate, Citation, Oracle, Refusal, RefusalKind};
use crate::project::{Specs, Target};
use crate::source::Function;
use crate::testfile::{Extent, Subject, Test, TestFile};

/// A candidate that passed the static guardrails.
#[derive(Debug, Clone)]
pub struct Admitted {
    pub candidate: Candidate,
    pub test: Test,
    /// The qualified name of the function under test, where one can be told.
    pub function: Option<String>,
    /// `Spec` only with a citation.
    pub oracle: Oracle,
    pub citation: Option<Citation>,
}

impl Admitted {
    pub fn new(target: &Target, specs: &Specs, candidate: &Candidate) -> Result<Self, Refusal> {
        let path = candidate.file.as_ref().unwrap_or(&target.home.path);
        let file = TestFile::parse(target.language.tests, path, &candidate.code);
        let Some(test) = file.tests.first().cloned() else {
            return Err(Refusal::new(
                RefusalKind::NoTest,
                "it holds no test that the runner would collect",
            ));
        };
        let function = function_under_test(target, candidate, &file, &test);
        let functions: Vec<String> = function
            .iter()
            .map(|function| function.name.clone())
            .collect();
        file.inspect(
            &test,
            &Subject {
                path: target.path(),
                functions: &functions,
            },
        )?;
        let citation = match (&candidate.quote, candidate.oracle) {
            (Some(quote), Oracle::Spec) => Some(specs.cite(&target.module, function, quote).ok_or_else(|| {
                let detail = format!("\"{quote}\" is not in the docs word for word; quote them exactly, or say `spec: none`");
                Refusal::new(RefusalKind::InventedCitation, detail)
            })?),
            _ => None,
        };
        let oracle = match candidate.oracle {
            Oracle::Spec if citation.is_none() => Oracle::Inferred,
            oracle => oracle,
        };
        let function = function.map(|function| function.qualified.clone());
        Ok(Self {
            candidate: candidate.clone(),
            test,
            function,
            oracle,
            citation,
        })
    }

    /// What a witness is asked about if the test is red. A writer that worked from the docs but
    /// marked no quote is taken to mean the sentence of the doc comment nearest to its test.
    pub fn claimed_citation(&self, target: &Target, specs: &Specs) -> Option<Citation> {
        if self.citation.is_some() || self.candidate.oracle != Oracle::Spec {
            return self.citation.clone();
        }
        let function = target.module.function(self.function.as_ref()?)?;
        let own_name = word_stems(&function.name);
        let wanted = &word_stems(&self.test.text) - &own_name;
        let paragraphs = function.doc.as_ref()?.text.split("\n\n");
        let sentences = paragraphs.flat_map(|paragraph| {
            paragraph
                .split_inclusive(". ")
                .flat_map(|part| part.split_inclusive(".\n"))
        });
        let cited =
            sentences.filter_map(|sentence| specs.cite(&target.module, Some(function), sentence));
        cited.min_by_key(|citation| {
            std::cmp::Reverse(word_stems(&citation.text).intersection(&wanted).count())
        })
    }
}

/// The one that the writer names, else the one that the test is named after, else any that it calls.
fn function_under_test<'a>(
    target: &'a Target,
    candidate: &Candidate,
    file: &TestFile,
    test: &Test,
) -> Option<&'a Function> {
    let declared = candidate
        .function
        .as_ref()
        .and_then(|name| target.module.function(name));
    let title = test.name.join("_").to_snake_case();
    let namesake = |functions: &[&'a Function]| {
        let namesakes = functions
            .iter()
            .rev()
            .filter(|function| title.contains(&function.name.to_snake_case()));
        namesakes
            .max_by_key(|function| function.name.len())
            .copied()
    };
    let called = target.functions_among(&file.names_used(test, Extent::Own));
    let through_helpers = target.functions_among(&file.names_used(test, Extent::WithSupport));
    // A helper that the test file has already is not in the candidate's text.
    let words = format!("_{title}_");
    let in_title = target.module.functions.iter().filter(|function| {
        function.public && words.contains(&format!("_{}_", function.name.to_snake_case()))
    });
    declared
        .or_else(|| namesake(&called))
        .or_else(|| namesake(&through_helpers))
        .or(called.first().copied())
        .or_else(|| in_title.max_by_key(|function| function.name.len()))
        .or(through_helpers.first().copied())
}

/// Word beginnings, so that "rounded" meets "rounds".
fn word_stems(text: &str) -> BTreeSet<String> {
    let snake = text.to_snake_case();
    snake
        .split('_')
        .filter(|word| word.len() > 3)
        .map(|word| word.chars().take(5).collect())
        .collect()
}
