//! Looks for bugs with no spec to go by: inputs that break a law, and valid ones that crash.

mod calls;
mod crashes;
mod edges;
mod inquiry;
mod law;
mod objects;
mod options;
mod samples;
mod template;
mod trial;

use std::collections::BTreeSet;

use itertools::Itertools;

use self::law::Law;
use self::samples::Samples;
use self::trial::Bench;
use super::lab::Lab;
use super::protocol::{Detail, Probe};
use super::search::{Case, STEPS};
use super::{Expr, Scenario, Step, Subject};
use crate::error::Result;
use crate::source::Function;

/// What a hunt needs to know of a language.
pub struct Hunting {
    /// Entries like those of `laws.yaml`.
    pub laws: &'static str,
    /// Matches `Class: message` of the errors that code raises by mistake.
    pub accidents: &'static str,
    /// A word that every object has as a key.
    pub inherited_key: Option<&'static str>,
    pub contents: &'static [Contents],
    /// A check that a call gives the same type of result as it usually does.
    pub is_like: fn(Expr, Option<&Expr>) -> Step,
}

/// What to make a container from, as source.
pub struct Contents {
    /// The member that marks this kind of container.
    pub member: &'static str,
    pub numbers: &'static [&'static str],
    pub texts: &'static [&'static str],
    /// Whether the container `{0}` holds the contents `{1}`.
    pub holds: &'static str,
}

pub struct Hunt<'a> {
    /// The callees to examine.
    pub wanted: &'a BTreeSet<usize>,
    /// The texts of the module's tests.
    pub tests: &'a [String],
    /// Cases to try besides its own.
    pub also: &'a [Case],
    /// In probes.
    pub budget: usize,
}

/// A test that fails today, and why it should not.
pub struct Breach {
    /// The function at fault.
    pub function: Function,
    /// The one that the test is of.
    pub entry: Function,
    /// For a law of objects, the class that it is of.
    pub class: Option<String>,
    pub behaviour: String,
    pub footing: Footing,
    pub cause: String,
    pub expected: String,
    pub got: String,
    pub scenario: Scenario,
    probe: Probe,
}

#[derive(Clone)]
pub enum Footing {
    Law {
        law: String,
        /// Only a name suggests it.
        guessed: bool,
        /// The line of the doc that promises it.
        quote: Option<String>,
    },
    /// Why the input is valid.
    Crash(String),
}

/// No callee needs more samples than this.
const MAX_SHARE: usize = 6_000;

impl Hunt<'_> {
    /// One breach for each cause.
    pub fn run(&self, subject: &Subject, lab: &mut Lab) -> Result<Vec<Breach>> {
        let laws = Law::all(subject.dialect)?;
        let is_needed = |at: &usize| {
            let entry = &subject.callees[*at].entry;
            let builds = |it: &usize| {
                entry.constructs.is_some()
                    && subject.callees[*it].entry.receiver == entry.constructs
            };
            self.wanted.contains(at) || self.wanted.iter().any(builds)
        };
        let callees: BTreeSet<usize> = (0..subject.callees.len()).filter(is_needed).collect();
        let mut bench = Bench::new(subject, lab);
        let mut samples = Samples::new(subject, self.tests);
        let share = (self.budget / 3 / callees.len().max(1)).min(MAX_SHARE);
        samples.gather(&mut bench, &callees, self.also, share)?;
        let mut breaches = crashes::find(&mut bench, &samples, self.tests)?;
        breaches.extend(inquiry::hold(&mut bench, &mut samples, &laws, self)?);
        tracing::debug!(samples = samples.all.len(), spent = bench.spent, "hunted");
        pure(bench.lab, breaches)
    }
}

/// Those that touch nothing. Only a traced run sees the clock or chance being asked.
fn pure(lab: &mut Lab, mut breaches: Vec<Breach>) -> Result<Vec<Breach>> {
    let probes = breaches.iter().map(|it| it.probe.clone()).collect_vec();
    let traced = lab.probe(probes, Detail::Trace, STEPS)?;
    let mut is_pure = traced
        .iter()
        .map(|it| it.effect.is_none() && !it.reads_clock);
    breaches.retain(|_| is_pure.next().unwrap_or_default());
    Ok(breaches)
}
