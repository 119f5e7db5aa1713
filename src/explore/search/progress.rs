//! How the search of one callee has gone so far.

use std::collections::BTreeMap;

use super::Case;
use crate::explore::protocol::{End, Outcome, Probe};

const MAX_DEATHS: u32 = 3;
const MAX_LEADS: usize = 12;
/// Cases that may be stopped for an effect, with none that returns and no lead left.
const MAX_STOPS: u32 = 40;

#[derive(Default)]
pub struct Progress {
    /// Generations in which it had cases to try.
    pub age: u32,
    /// Generations since it last reached anything new.
    pub stale: u32,
    deaths: u32,
    pub frozen: bool,
    /// Its trials have shown what its parameters take.
    pub is_settled: bool,
    /// Cases that steering suggests.
    pub leads: Vec<Case>,
    /// How often it was steered towards each operand.
    steered: BTreeMap<String, usize>,
    effects: BTreeMap<String, u32>,
    /// How the first case ended that did not return.
    mishap: Option<String>,
    has_returned: bool,
}

impl Progress {
    /// Keeps count of what goes wrong, and says whether the outcome is worth a closer look.
    pub fn note(&mut self, probe: &Probe, outcome: &Outcome, can_freeze: bool) -> bool {
        self.deaths += u32::from(outcome.end == End::Died);
        self.has_returned |= outcome.end == End::Returned;
        if self.mishap.is_none() {
            self.mishap = match (&outcome.error, outcome.end) {
                (Some(error), _) => Some(format!("`{}` raises {}", probe.call, error.class)),
                (_, End::Stuck | End::Died) => Some(format!("`{}` does not end soon", probe.call)),
                _ => None,
            };
        }
        if outcome.reads_clock && can_freeze && !self.frozen {
            (self.frozen, self.stale, self.age) = (true, 0, 0);
            self.is_settled = false;
        }
        let is_unstoppable = outcome.reads_clock && probe.frozen == self.frozen;
        let clock = is_unstoppable.then(|| "reads the clock".to_owned());
        if let Some(effect) = outcome.effect.clone().or(clock) {
            *self.effects.entry(effect).or_default() += 1;
        }
        matches!(outcome.end, End::Returned | End::Raised) && !(outcome.reads_clock && self.frozen)
    }

    /// How many leads a comparison with `operand` is worth. One that every case meets would crowd out the rest.
    pub fn leads_for(&mut self, operand: &str) -> usize {
        let times = self.steered.entry(operand.to_owned()).or_default();
        *times += 1;
        MAX_LEADS / *times
    }

    pub fn is_hopeless(&self) -> bool {
        let is_fenced_in = self.effects.values().sum::<u32>() >= MAX_STOPS;
        self.deaths >= MAX_DEATHS || is_fenced_in && !self.has_returned && self.leads.is_empty()
    }

    pub fn usual_effect(&self) -> Option<String> {
        let (effect, _) = self.effects.iter().max_by_key(|(_, count)| **count)?;
        Some(effect.clone())
    }

    /// What kept the callee from giving a result, in words.
    pub fn obstacle(&self) -> Option<String> {
        match self.usual_effect() {
            Some(effect) => Some(format!(
                "it {effect}, which the built-in writer has no stand-in for"
            )),
            None if self.has_returned => None,
            None => Some(match &self.mishap {
                Some(mishap) => format!("it accepted no input that was tried: {mishap}"),
                None => "the built-in writer could not build what it must be called with".into(),
            }),
        }
    }
}
