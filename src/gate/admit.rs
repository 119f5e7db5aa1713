//! The first step: what a candidate's text alone shows, and what it really rests on.

use std::collections::BTreeSet;

use heck::ToSnakeCase;

use super::evidence::{Evidence, states_a_rule};
use crate::journal::{
    Candidate, Citation, Ground, Iteration, Oracle, Outcome, Refusal, RefusalKind,
};
use crate::project::{Specs, Target};
use crate::source::{Function, Module};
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
        let evidence = evidence_of(candidate, specs, |quote| {
            specs.cite(&target.module, function, quote)
        });
        let subject = Subject {
            path: target.path(),
            functions: &functions,
        };
        // A report's own code need check nothing to show a crash. It is never committed.
        let is_snippet = matches!(evidence, Ok(Evidence::Report(_)))
            && candidate.suspicion.as_ref().is_some_and(|it| it.by_rule);
        let counts = |fault: &Refusal| match fault.kind {
            // A suspicion is kept only if it is red, and then its check was strong enough.
            RefusalKind::WeakAssertion => candidate.suspicion.is_none(),
            RefusalKind::NoAssertion => !is_snippet,
            _ => true,
        };
        if let Some(fault) = file.faults(&test, &subject).into_iter().find(counts) {
            return Err(fault);
        }
        let evidence = evidence?;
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
            Evidence::Inferred
                if self.candidate.oracle == Oracle::Spec && self.candidate.suspicion.is_none() =>
            {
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

fn evidence_of(
    candidate: &Candidate,
    specs: &Specs,
    cite: impl Fn(&str) -> Option<Citation>,
) -> Result<Evidence, Refusal> {
    let quote = candidate.quote.as_deref();
    // A suspicion gets no second try, and may be right although its quote is not.
    if let Some(suspicion) = &candidate.suspicion {
        let citation = match suspicion.ground {
            Ground::Report { .. } => specs.cite_report(quote),
            _ => quote.and_then(cite),
        };
        return Ok(Evidence::of_suspicion(suspicion, citation));
    }
    match (quote, candidate.oracle) {
        (Some(quote), Oracle::Spec) => match cite(quote) {
            Some(citation) if candidate.transcribed => Ok(Evidence::Example(citation)),
            Some(citation) => Ok(Evidence::Quote(citation)),
            None => Err(Refusal::new(
                RefusalKind::InventedCitation,
                format!(
                    "\"{quote}\" is not in the docs word for word; quote them exactly, or say `spec: none`"
                ),
            )),
        },
        (_, Oracle::Observed) => Ok(Evidence::Observed),
        _ => Ok(Evidence::Inferred),
    }
}

/// The function that a suspicion is held against. Its `name` may begin with the module's, and may
/// be that of a class, or of a method that a class lacks: then the class's first method stands in.
fn accused<'a>(module: &'a Module, name: &str) -> Option<&'a Function> {
    let parts: Vec<&str> = name.split(['.', ':']).filter(|it| !it.is_empty()).collect();
    let is_named = |function: &&Function, tail: &[&str]| {
        let own = function.qualified.split(['.', ':']);
        own.filter(|it| !it.is_empty()).eq(tail.iter().copied())
    };
    let by_tail = (0..parts.len()).find_map(|skipped| {
        let mut functions = module.functions.iter();
        module.function(
            &functions
                .find(|it| is_named(it, &parts[skipped..]))?
                .qualified,
        )
    });
    by_tail.or_else(|| {
        parts.iter().rev().find_map(|class| {
            let is_member = |it: &&Function| it.qualified.split(['.', ':']).next() == Some(class);
            module.functions.iter().find(is_member)
        })
    })
}

/// The one that the writer names, else the one that the test is named after, else any that it calls.
fn function_under_test<'a>(
    target: &'a Target,
    candidate: &Candidate,
    file: &TestFile,
    test: &Test,
) -> Option<&'a Function> {
    let declared = candidate.function.as_ref().and_then(|name| {
        let suspected = || {
            candidate
                .suspicion
                .as_ref()
                .and_then(|_| accused(&target.module, name))
        };
        target.module.function(name).or_else(suspected)
    });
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_suspicion_may_name_a_class_or_a_method_that_it_lacks() {
        let text = "def _pad(a):\n    return a\n\nclass Bag:\n    def __init__(self):\n        self.n = 0\n\n    def __eq__(self, other):\n        return True\n";
        let python = crate::languages::of("bag.py".into()).unwrap();
        let module = Module::parse(python.source, "bag.py".into(), text.to_owned()).unwrap();
        for (name, expected) in [
            ("shop.bag._pad", Some("_pad")),
            ("bag.Bag.__eq__", Some("Bag.__eq__")),
            ("Bag", Some("Bag.__init__")),
            ("Bag.__copy__", Some("Bag.__init__")),
            ("Box.__copy__", None),
        ] {
            let found = accused(&module, name).map(|it| it.qualified.as_str());
            assert_eq!(found, expected, "{name}");
        }
    }
}
