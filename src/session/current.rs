//! The session with the target in hand, and what the journal says of that target.

use std::collections::BTreeSet;

use super::{Session, stop};
use crate::error::Result;
use crate::gate::Gate;
use crate::journal::{Deferral, Event, Finding, FindingKind, Summary, TargetSummary};
use crate::project::Target;
use crate::settings::Settings;

#[derive(Clone, Copy)]
pub struct Current<'a> {
    pub session: &'a Session,
    pub target: &'a Target,
}

impl<'a> Current<'a> {
    pub fn gate(self) -> Gate<'a> {
        self.session.gate()
    }

    pub fn settings(self) -> &'a Settings {
        self.session.settings()
    }

    pub fn read<T>(self, read: impl FnOnce(&Summary) -> T) -> T {
        self.session.journal.read(read)
    }

    pub fn record(self, event: Event) -> Result<()> {
        self.session.journal.record(event)
    }

    pub fn has_plateaued(self) -> bool {
        self.read(|summary| stop::has_plateaued(summary, self.settings()))
    }

    /// Whether the examples have been asked for, and the hunt has not.
    pub fn is_hunt_due(self) -> bool {
        let is_due = |it: &TargetSummary| it.rounds > 0 && !it.hunted;
        (self.settings().only_hunts() || !self.settings().no_hunt)
            && self.read(|summary| summary.targets.last().is_some_and(is_due))
    }

    pub fn iterations_left(self) -> Option<usize> {
        self.read(|summary| stop::iterations_left(summary, self.settings()))
    }

    /// Whether a gain of so many points reaches `--min-gain`.
    pub fn is_large(self, gain: f64) -> bool {
        gain > 0.0 && gain >= self.settings().min_gain
    }

    pub fn findings(self) -> Vec<Finding> {
        self.read(|summary| {
            let findings = summary.findings.iter();
            findings
                .filter(|it| it.path == self.target.path())
                .cloned()
                .collect()
        })
    }

    /// The qualified names of the functions that the writer should leave alone.
    pub fn left_alone(self) -> BTreeSet<String> {
        self.left_alone_for(&self.findings())
    }

    /// The same, were these the only findings.
    pub fn left_alone_for(self, findings: &[Finding]) -> BTreeSet<String> {
        let mut names = self.out_of_reach();
        names.extend(findings.iter().flat_map(Finding::functions).cloned());
        names
    }

    /// The functions that not even a hunt takes. One with a finding may well have another bug.
    pub fn out_of_reach(self) -> BTreeSet<String> {
        let path = self.target.path();
        let mut names = self.session.scope.untouched_functions(&self.target.module);
        names.extend(self.session.recalled.functions(path));
        self.read(|summary| {
            let deferred = summary.deferred.iter().filter(|it| it.path == path);
            names.extend(deferred.map(|it| it.function.clone()));
        });
        names
    }

    /// Journals a deferral, unless its function is left alone already.
    pub fn defer(self, deferral: Deferral) -> Result<()> {
        match self.left_alone().contains(&deferral.function) {
            true => Ok(()),
            false => self.record(Event::Deferred(deferral)),
        }
    }

    /// A finding with no test.
    pub fn finding(self, kind: FindingKind, function: &str, summary: String) -> Finding {
        let line = (self.target.module.function(function)).map_or(1, |it| *it.lines.start());
        Finding {
            kind,
            path: self.target.path().into(),
            function: function.into(),
            line,
            summary,
            basis: None,
            citation: None,
            test: None,
            suggestion: None,
            account: None,
        }
    }
}
