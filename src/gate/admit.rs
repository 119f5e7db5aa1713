//! The first step: what a candidate's text alone shows, and what it really rests on.

use std::collections::BTreeSet;

use heck::ToSnakeCase;

use super::evidence::{Evidence, states_a_rule};
use crate::journal::{Candidate, Citation, Iteration, Oracle, Outcome, Refusal, RefusalKind};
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
    pub evidence: Evidence,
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
        super::impersonal::check_unmasked(candidate, &target.module.text)?;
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
        let evidence = match (citation, candidate.oracle) {
            (Some(citation), _) if candidate.transcribed => Evidence::Example(citation),
            (Some(citation), _) => Evidence::Quote(citation),
            (None, Oracle::Observed) => Evidence::Observed,
            (None, _) => Evidence::Inferred,
        };
        let function = function.map(|function| function.qualified.clone());
        Ok(Self {
            candidate: candidate.clone(),
            test,
            function,
            evidence,
        })
    }

    /// The function that a candidate is about, whether or not it would be admitted.
    pub fn function_of(target: &Target, candidate: &Candidate) -> Option<String> {
        let path = candidate.file.as_ref().unwrap_or(&target.home.path);
        let file = TestFile::parse(target.language.tests, path, &candidate.code);
        let function = function_under_test(target, candidate, &file, file.tests.first()?);
        function.map(|function| function.qualified.clone())
    }

    pub fn function_in<'t>(&self, target: &'t Target) -> Option<&'t Function> {
        target.module.function(self.function.as_ref()?)
    }

    /// The journal's row for it, before anything is gained or committed.
    pub fn iteration(&self, id: usize, target: &Target, outcome: Outcome) -> Iteration {
        Iteration {
            candidate: Some(id),
            function: self.function.clone(),
            oracle: Some(self.evidence.oracle()),
            basis: Some(self.evidence.basis()),
            ..Iteration::new(
                self.candidate.behaviour.clone(),
                target.path().into(),
                outcome,
            )
        }
    }

    /// With the evidence that can be held against the code, now that the test is red.
    pub fn into_claim(mut self, target: &Target, specs: &Specs) -> Self {
        let doc = (self.function_in(target)).and_then(|function| function.doc.as_ref());
        let quote = match &self.evidence {
            Evidence::Quote(citation) => Some(citation.clone()),
            Evidence::Inferred if self.candidate.oracle == Oracle::Spec => {
                self.nearest_sentence(target, specs)
            }
            _ => return self,
        };
        let rule = quote.filter(|it| {
            specs.was_given(&it.path) || states_a_rule(&it.text, doc.map_or("", |doc| &doc.text))
        });
        self.evidence = rule.map_or(Evidence::Inferred, Evidence::Quote);
        self
    }

    /// What a writer is taken to mean that worked from the docs and marked no quote.
    fn nearest_sentence(&self, target: &Target, specs: &Specs) -> Option<Citation> {
        let function = self.function_in(target)?;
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
