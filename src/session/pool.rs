//! The candidates of one target that were run alone: the red ones, and the green ones by their gain.

use std::collections::{BTreeMap, BTreeSet};

use super::ahead::{Ahead, Early};
use super::commit::Ready;
use super::current::Current;
use super::rounds::Rounds;
use crate::coverage::FileCoverage;
use crate::error::Result;
use crate::gate::{
    Admitted, Failure, Gain, Gate, Green, Grounds, KnownCaught, MutationSample, Sealed, Staged,
    Trial, Verdict, check_pin, decided,
};
use crate::journal::{Candidate, Edit, Event, Finding, Oracle, Refusal, RefusalKind};
use crate::project::Target;
use crate::settings::Aim;
use crate::source::Mutant;
use crate::writer::Claim;

/// Candidates screened between two looks at the stop conditions.
const BATCH: usize = 8;

/// A candidate that passes alone.
pub struct Entry {
    pub id: usize,
    pub admitted: Admitted,
    pub green: Green,
    /// With `--aim mutants`, the survivors that it catches.
    pub catches: Vec<Mutant>,
}

impl Entry {
    pub fn grounds<'a>(&'a self, known_caught: Option<&'a KnownCaught>) -> Grounds<'a> {
        Grounds {
            admitted: &self.admitted,
            green: &self.green,
            catches: &self.catches,
            known_caught,
        }
    }

    /// In the form in which it would be committed now.
    pub fn finished(&self, gate: Gate, target: &Target) -> Verdict<Staged> {
        let staged = gate.stage(target, &self.admitted)?;
        Ok(gate.finish(target, staged, &Trial::Green(self.green.clone()))?)
    }

    /// Keeps it from pinning what may be a bug, from repeating what was dropped, and within `--since`.
    pub fn check_open(&self, now: Current, pool: &Pool) -> Result<(), Refusal> {
        let covered = &self.green.covered;
        check_pin(
            now.target,
            &self.admitted,
            Some(covered),
            &pool.barring(now),
        )?;
        let gain = Gain::between(&now.target.coverage, covered);
        if (now.session.recalled.unwanted).holds(now.target, &self.admitted, &gain) {
            let detail = "a test like it was dropped, and its code has not changed since";
            return Err(Refusal::new(RefusalKind::Dropped, detail));
        }
        let untouched = now.session.scope.untouched_functions(&now.target.module);
        let mut changed = (now.target.module.functions.iter())
            .filter(|function| !untouched.contains(&function.qualified));
        if untouched.is_empty()
            || changed.any(|it| it.body_lines.clone().any(|line| covered.covers(line)))
        {
            return Ok(());
        }
        let detail = "it runs no function that changed since --since";
        Err(Refusal::new(RefusalKind::NoGain, detail))
    }
}

/// A candidate that does not.
pub struct Suspect {
    pub id: usize,
    pub admitted: Admitted,
    pub failure: Failure,
}

/// The patch beside a finding.
pub struct Suggested {
    pub cause: String,
    pub patch: Vec<Edit>,
    /// A hunt found the bug. A test that passes under the patch too does not pin it.
    pub allows_pins: bool,
}

/// It holds for one text of the target. After a fix, every candidate is screened anew.
#[derive(Default)]
pub struct Pool {
    /// By candidate id.
    pub entries: BTreeMap<usize, Entry>,
    suspects: BTreeMap<usize, Suspect>,
    /// With `--aim mutants`, gain is counted over this.
    pub sample: Option<MutationSample>,
    pub known_caught: KnownCaught,
    /// Tests in a row that were searched in vain for a mutant that the suite misses.
    redundant: u32,
    pub early: Early,
    pub suggested: Vec<Suggested>,
    /// The causes of findings that leave the rest of their functions in no doubt.
    pub confined: Vec<String>,
    /// Once the session has stopped, the candidates that are still looked into.
    only: Option<fn(&Candidate) -> bool>,
}

impl Pool {
    pub fn new(now: Current) -> Result<Self> {
        let mut pool = Self::default();
        if now.settings().aim == Aim::Mutants {
            let sample = now.gate().sample_mutants(now.target, &pool.known_caught)?;
            let (missed, size, path) = (sample.survivors.len(), sample.size, now.target.path());
            let notice = format!("the suite misses {missed} of {size} sampled mutants of {path}");
            now.session.journal.notice(notice)?;
            pool.sample = Some(sample);
        }
        Ok(pool)
    }

    /// Whether anything waits to be screened, triaged or, for a large gain, proven.
    pub fn has_work(&self, now: Current) -> bool {
        let has_large_gain = (self.best(now.target)).is_some_and(|(_, gain)| now.is_large(gain));
        has_large_gain && !now.settings().only_hunts() || self.may_show_a_bug(now)
    }

    /// Whether anything waits to be screened or triaged.
    pub fn may_show_a_bug(&self, now: Current) -> bool {
        !self.suspects.is_empty() || !self.unscreened(now).is_empty()
    }

    fn unscreened(&self, now: Current) -> Vec<(usize, Candidate)> {
        let is_new = |id: &usize| !self.entries.contains_key(id) && !self.suspects.contains_key(id);
        now.read(|summary| {
            let pending = summary.pending.iter();
            let due =
                pending.filter(|(id, it)| is_new(id) && self.only.is_none_or(|only| only(it)));
            due.take(BATCH).map(|(id, it)| (*id, it.clone())).collect()
        })
    }

    /// Sets aside all other candidates. They stay in the journal, for `resume`.
    pub fn keep_only(&mut self, only: fn(&Candidate) -> bool) {
        self.only = Some(only);
        self.suspects.retain(|_, it| only(&it.admitted.candidate));
    }

    /// Admits a batch of new candidates, and runs each alone. False if there was none.
    pub fn screen(&mut self, now: Current, ahead: &mut Ahead, rounds: &mut Rounds) -> Result<bool> {
        let (batch, findings) = (self.unscreened(now), self.barring(now));
        let (target, specs, sample) = (now.target, &now.session.specs, &self.sample);
        let screen = |gate: Gate, (_, candidate): &(usize, Candidate)| -> Verdict<_> {
            let admitted = Admitted::new(target, specs, candidate)?;
            check_pin(target, &admitted, None, &findings)?;
            let staged = gate.stage(target, &admitted)?;
            let trial = gate.trial(target, &staged)?;
            let catches = match (&trial, sample) {
                (Trial::Green(green), Some(sample)) if candidate.suspicion.is_none() => {
                    gate.catches(target, &staged, &admitted, green, sample)?
                }
                _ => vec![],
            };
            Ok((admitted, trial, catches))
        };
        let verdicts = ahead.map(now, &batch, screen)?;
        for (&(id, ref candidate), verdict) in batch.iter().zip(verdicts) {
            match decided(verdict)? {
                Ok((admitted, Trial::Green(_), _)) if admitted.evidence.is_report() => {
                    let detail = "it passes on today's code, so it does not show the bug";
                    let refusal = Refusal::new(RefusalKind::NoGain, detail);
                    rounds.reject(now, id, candidate, refusal)?;
                }
                Ok((_, Trial::Green(_), _)) if candidate.suspicion.is_some() => {
                    now.record(Event::Settled { candidate: id })?;
                }
                Ok((admitted, Trial::Green(green), catches)) => {
                    rounds.note_survivor();
                    self.entries.insert(
                        id,
                        Entry {
                            id,
                            admitted,
                            green,
                            catches,
                        },
                    );
                }
                Ok((admitted, Trial::NotGreen(failure), _)) => {
                    self.suspects.insert(
                        id,
                        Suspect {
                            id,
                            admitted,
                            failure,
                        },
                    );
                }
                Err(refusal) => rounds.reject(now, id, candidate, refusal)?,
            }
        }
        Ok(!batch.is_empty())
    }

    /// The best grounded first: the others may have its cause, and a fix may turn them green.
    pub fn take_suspect(&mut self) -> Option<Suspect> {
        let first = (self.suspects.values()).min_by_key(|it| {
            let evidence = &it.admitted.evidence;
            (evidence.oracle(), !evidence.is_firm())
        })?;
        self.suspects.remove(&{ first.id })
    }

    fn allowing_pins(&self) -> impl Iterator<Item = &Suggested> {
        self.suggested.iter().filter(|it| it.allows_pins)
    }

    /// The findings whose functions get no pin at all.
    fn barring(&self, now: Current) -> Vec<Finding> {
        let mut findings = now.findings();
        let patched = self.allowing_pins().map(|it| &it.cause);
        let harmless: Vec<_> = patched.chain(&self.confined).collect();
        findings.retain(|it| !harmless.iter().any(|cause| it.has_cause(cause)));
        findings
    }

    /// As `Current::left_alone`, less the functions that may still get pins.
    pub fn left_alone(&self, now: Current) -> BTreeSet<String> {
        now.left_alone_for(&self.barring(now))
    }

    /// Refuses a pin of a result that a suggested patch would change.
    pub fn check_under_patches(&self, now: Current, entry: &Entry) -> Verdict<()> {
        let is_pin = entry.admitted.evidence.oracle() == Oracle::Observed;
        for Suggested { patch, .. } in self.allowing_pins().filter(|_| is_pin) {
            if !now.gate().passes_with(now.target, &entry.admitted, patch)? {
                let detail = "it would pin a result that the patch for an open finding changes";
                return Err(Refusal::new(RefusalKind::OpenFinding, detail).into());
            }
        }
        Ok(())
    }

    /// Those that wait for a witness.
    pub fn red_suspicions<'p>(&'p self, target: &'p Target) -> impl Iterator<Item = Claim<'p>> {
        self.suspects.values().filter_map(
            move |Suspect {
                      admitted, failure, ..
                  }| {
                let is_due = admitted.candidate.suspicion.is_some()
                    && failure.counts_against(target, admitted);
                Some(Claim {
                    candidate: &admitted.candidate,
                    function: admitted.function_in(target).filter(|_| is_due)?,
                    citation: admitted.evidence.citation(),
                    failure: failure.message(),
                })
            },
        )
    }

    pub fn take_best(&mut self, now: Current) -> Option<Entry> {
        let (id, _) = self.best(now.target)?;
        self.entries.remove(&id)
    }

    /// Given where a test with no other gain is to be searched for a mutant that the suite misses.
    /// That search costs many runs and seldom pays, so it is given up after `patience` failures.
    pub fn worth_searching(&self, now: Current) -> Option<&KnownCaught> {
        let settings = now.settings();
        let goes_on = self.redundant < settings.patience || settings.min_gain == 0.0;
        goes_on.then_some(&self.known_caught)
    }

    /// Notes the gate's last word on an entry that was taken.
    pub fn conclude(
        &mut self,
        now: Current,
        rounds: &mut Rounds,
        entry: Entry,
        verdict: Result<Sealed, Refusal>,
    ) -> Result<Option<Ready>> {
        let sealed = match verdict {
            Ok(sealed) => sealed,
            Err(refusal) => {
                self.redundant += u32::from(refusal.kind == RefusalKind::NoGain);
                rounds.reject(now, entry.id, &entry.admitted.candidate, refusal)?;
                return Ok(None);
            }
        };
        self.redundant = 0;
        let mutation_gain = self.sample.is_some().then(|| self.gain(now.target, &entry));
        let survivors = self.sample.iter_mut().map(|sample| &mut sample.survivors);
        for mutants in survivors.chain(self.entries.values_mut().map(|other| &mut other.catches)) {
            mutants.retain(|mutant| !entry.catches.contains(mutant));
        }
        Ok(Some(Ready {
            id: entry.id,
            admitted: entry.admitted,
            sealed,
            covered: Some(entry.green.covered),
            elsewhere: entry.green.elsewhere,
            mutation_gain,
        }))
    }

    /// The points that `entry` would gain now.
    pub fn gain(&self, target: &Target, entry: &Entry) -> f64 {
        if let Some(sample) = &self.sample {
            return sample.points(entry.catches.len());
        }
        let gain = Gain::between(&target.coverage, &entry.green.covered);
        match gain.reaches_function(&target.module) {
            true => gain.points,
            false => 0.0,
        }
    }

    /// The id and gain of the best entry. On a tie, the better oracle wins, then the earlier test.
    pub fn best(&self, target: &Target) -> Option<(usize, f64)> {
        let scored = (self.entries.values())
            .map(|it| (self.gain(target, it), it.admitted.evidence.oracle(), it.id));
        let best = scored.min_by(|a, b| b.0.total_cmp(&a.0).then((a.1, a.2).cmp(&(b.1, b.2))));
        best.map(|(gain, _, id)| (id, gain))
    }

    /// What the writer need not aim at: all that would be covered if every entry were kept.
    pub fn expected_coverage(&self, target: &Target) -> FileCoverage {
        let mut coverage = target.coverage.clone();
        (self.entries.values()).for_each(|entry| coverage.merge(&entry.green.covered));
        coverage
    }

    /// The survivors that no entry catches.
    pub fn open_survivors(&self) -> Vec<Mutant> {
        let survivors = self.sample.iter().flat_map(|sample| &sample.survivors);
        let is_caught = |mutant| self.entries.values().any(|it| it.catches.contains(mutant));
        survivors.filter(|it| !is_caught(*it)).cloned().collect()
    }

    /// The cited tests that run `lines`: a patch of those lines must keep them green.
    pub fn guards(&self, lines: &std::ops::RangeInclusive<u32>) -> Vec<&Admitted> {
        let runs_lines = |it: &&Entry| lines.clone().any(|line| it.green.covered.covers(line));
        let admitted = self
            .entries
            .values()
            .filter(runs_lines)
            .map(|it| &it.admitted);
        admitted
            .filter(|it| it.evidence.oracle() == Oracle::Spec)
            .collect()
    }
}
