//! The requests to a witness, who is told a test's inputs and sees no body, result or expected value.

use itertools::Itertools;
use serde_json::json;

use super::compose::{Composer, Purpose, Request};
use super::excerpt::calls;
use crate::error::Result;
use crate::journal::Oracle;
use crate::settings::FixPolicy;
use crate::source::{Function, words};
use crate::testfile::TestFile;
use crate::writer::Claim;

const MOST_CALLS: usize = 3;

impl<'a> Composer<'a> {
    pub fn witness(&self, claim: &Claim) -> Result<Request> {
        let inputs = self.inputs_of(claim).unwrap_or_default();
        let variables = json!({
            "inputs": inputs,
            "function": claim.function.qualified,
            "quote": claim.quote(),
            "suspected": claim.candidate.suspicion.is_some(),
        });
        let spec = self.spec_of(&self.bearing_on(claim, &inputs).collect_vec());
        self.request(Purpose::Witness, Oracle::Spec, [spec, variables])
    }

    /// One request for several suspicions, which share most of what a witness must read.
    pub fn witnesses(&self, claims: &[&Claim]) -> Result<Request> {
        let cases = claims
            .iter()
            .map(|it| self.inputs_of(it).unwrap_or_default())
            .collect_vec();
        let functions =
            (claims.iter().zip(&cases)).flat_map(|(claim, inputs)| self.bearing_on(claim, inputs));
        let spec = self.spec_of(&functions.collect_vec());
        let variables =
            json!({"cases": cases, "patches": self.brief.settings.fix != FixPolicy::Never});
        let request = self.request(Purpose::Witnesses, Oracle::Spec, [spec, variables])?;
        Ok(Request {
            most_calls: request.most_calls.min(MOST_CALLS),
            ..request
        })
    }

    /// Read from the test where its syntax tells inputs from answers, and else in its writer's words.
    pub fn inputs_of(&self, claim: &Claim) -> Option<String> {
        let file = TestFile::parse(
            self.brief.language.tests,
            &self.brief.home.path,
            &claim.candidate.code,
        );
        let test = file.tests.first()?;
        let inputs = match &claim.candidate.suspicion {
            Some(suspicion) => file
                .inputs_and_relations(test)
                .or_else(|| suspicion.given.clone()),
            None => file.inputs(test),
        };
        inputs.map(|text| text.trim().to_owned())
    }

    /// One function is often specified by way of another: "the inverse of `encode`".
    fn bearing_on(&self, claim: &Claim, inputs: &str) -> impl Iterator<Item = &'a Function> {
        let doc = claim.function.doc.as_ref().map_or("", |doc| &doc.text);
        let is_named = move |name: &str| words(doc).contains(name);
        self.brief.module.functions.iter().filter(move |function| {
            *function == claim.function
                || inputs.contains(&format!("{}(", function.name))
                || !claim.function.public && calls(function, claim.function)
                || is_named(&function.name)
        })
    }
}
