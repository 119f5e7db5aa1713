//! The work on one target: screen what was proposed, look into red tests, keep the best green one.

use std::collections::{BTreeMap, BTreeSet};

use super::pool::{Entry, Pool};
use super::rounds::Rounds;
use super::{Session, stop};
use crate::error::{ErrorKind, Result};
use crate::gate::{Admitted, Failure, Gain, Grounds, KnownCaught, Sealed, Trial, Verdict, decided};
use crate::journal::{
    Candidate, Deferral, Event, FindingKind, Oracle, RankedTarget, Refusal, RefusalKind, TargetEnd,
};
use crate::project::Target;
use crate::settings::Aim;
use crate::source::Function;
use crate::writer::Writer;

pub struct Work<'s> {
    pub session: &'s mut Session,
    pub writer: &'s mut dyn Writer,
    pub target: Target,
    pub pool: Pool,
    /// Candidates that did not pass alone, by id.
    pub suspects: BTreeMap<usize, (Admitted, Failure)>,
    pub rounds: Rounds,
    known_caught: KnownCaught,
    /// Tests in a row that were searched in vain for a mutant that the suite misses.
    redundant: u32,
}

impl<'s> Work<'s> {
    /// `None` if the file turns out to be unusable; it is then deferred.
    pub fn begin(
        session: &'s mut Session,
        writer: &'s mut dyn Writer,
        ranked: &RankedTarget,
    ) -> Result<Option<Self>> {
        let (journal, path) = (&session.journal, ranked.path.clone());
        if journal.read(|summary| summary.targets.last().is_none_or(|last| last.path != path)) {
            let before =
                journal.read(|summary| summary.files.get(&path).copied().unwrap_or_default());
            journal.record(Event::TargetStarted {
                path: path.clone(),
                reason: ranked.reason.clone(),
                before,
            })?;
        }
        let target = match session.project.target(&path, &session.baseline.coverage) {
            Err(error) if error.kind == ErrorKind::Unmeasurable => {
                journal.record(Event::Deferred(Deferral {
                    path: path.clone(),
                    function: "*".into(),
                    reason: error.message,
                }))?;
                journal.record(Event::TargetEnded {
                    path,
                    end: TargetEnd::Exhausted,
                })?;
                return Ok(None);
            }
            target => target?,
        };
        let (pool, suspects, rounds, known_caught) = Default::default();
        let mut work = Self {
            session,
            writer,
            target,
            pool,
            suspects,
            rounds,
            known_caught,
            redundant: 0,
        };
        work.sample_mutants()?;
        Ok(Some(work))
    }

    /// Returns when the target has ended, or the session must stop.
    pub fn run(mut self) -> Result<()> {
        while self.session.ending()?.is_none() {
            if let Some(end) = self.step()? {
                return self.session.journal.record(Event::TargetEnded {
                    path: self.target.path().into(),
                    end,
                });
            }
        }
        Ok(())
    }

    /// Does the most pressing thing. Small gains wait until the writer has nothing better,
    /// since two of them in a row would end the target.
    fn step(&mut self) -> Result<Option<TargetEnd>> {
        let settings = self.session.settings();
        let best = self.pool.best(&self.target);
        if self
            .session
            .journal
            .read(|summary| stop::has_plateaued(summary, settings))
        {
            return Ok(Some(TargetEnd::Plateau));
        } else if let Some((id, candidate)) = self.next_unscreened() {
            self.screen(id, &candidate)?;
        } else if let Some(id) = self.next_suspect() {
            self.investigate(id)?;
        } else if let Some((id, _)) =
            best.filter(|(_, gain)| *gain > 0.0 && *gain >= settings.min_gain)
        {
            self.keep(id)?;
        } else if !self.ask_writer()? {
            let Some((id, _)) = best else {
                return Ok(Some(self.rounds.end(self.session.settings())));
            };
            self.keep(id)?;
        }
        Ok(None)
    }

    fn next_unscreened(&self) -> Option<(usize, Candidate)> {
        let is_new =
            |id: &usize| !self.pool.entries.contains_key(id) && !self.suspects.contains_key(id);
        self.session.journal.read(|summary| {
            summary
                .pending
                .iter()
                .find(|(id, _)| is_new(id))
                .map(|(id, candidate)| (*id, candidate.clone()))
        })
    }

    /// Those with a citation first: a fix may turn the others green.
    fn next_suspect(&self) -> Option<usize> {
        let suspects = self.suspects.iter();
        suspects
            .min_by_key(|(_, (admitted, _))| admitted.oracle)
            .map(|(id, _)| *id)
    }

    /// Admits a candidate and runs it alone.
    fn screen(&mut self, id: usize, candidate: &Candidate) -> Result<()> {
        let gate = self.session.gate();
        let screen = || -> Verdict<_> {
            let admitted = Admitted::new(&self.target, &self.session.specs, candidate)?;
            let staged = gate.stage(&self.target, &admitted)?;
            let trial = gate.trial(&self.target, &staged)?;
            let catches = match (&trial, &self.pool.sample) {
                (Trial::Green(green), Some(sample)) => {
                    gate.catches(&self.target, &staged, &admitted, green, sample)?
                }
                _ => vec![],
            };
            Ok((admitted, trial, catches))
        };
        match decided(screen())? {
            Ok((admitted, Trial::Green(green), catches)) => {
                self.rounds.note_survivor();
                self.pool.entries.insert(
                    id,
                    Entry {
                        admitted,
                        green,
                        catches,
                    },
                );
            }
            Ok((admitted, Trial::NotGreen(failure), _)) => {
                _ = self.suspects.insert(id, (admitted, failure))
            }
            Err(refusal) => self.reject(id, candidate, refusal)?,
        }
        Ok(())
    }

    /// Proves a green test, and commits it.
    fn keep(&mut self, id: usize) -> Result<()> {
        let Some(entry) = self.pool.entries.remove(&id) else {
            return Ok(());
        };
        let gain = self.pool.gain(&self.target, &entry);
        match decided(self.prove(&entry, gain))? {
            Ok(sealed) => {
                self.redundant = 0;
                self.pool.mark_caught(&entry.catches);
                self.commit(id, &entry.admitted, &sealed, Some((&entry.green, gain)))
            }
            Err(refusal) => {
                self.redundant += u32::from(refusal.kind == RefusalKind::NoGain);
                self.reject(id, &entry.admitted.candidate, refusal)
            }
        }
    }

    fn prove(&self, entry: &Entry, gain: f64) -> Verdict<Sealed> {
        let Entry {
            admitted,
            green,
            catches,
        } = entry;
        self.check_open(entry)?;
        let settings = self.session.settings();
        // Such a search is the dearest thing that the gate does, and the least likely to pay.
        let search = settings.aim == Aim::Coverage
            && (self.redundant < settings.patience || settings.min_gain == 0.0);
        if gain == 0.0 && settings.aim == Aim::Mutants {
            return Err(Refusal::new(
                RefusalKind::NoGain,
                "it catches none of the sampled mutants that the suite misses",
            )
            .into());
        }
        let gate = self.session.gate();
        let staged = gate.format(&self.target, gate.stage(&self.target, admitted)?)?;
        let grounds = Grounds {
            admitted,
            green,
            catches,
            known_caught: search.then_some(&self.known_caught),
        };
        let proven = gate.prove(&self.target, staged, &grounds)?;
        let is_last = self
            .session
            .journal
            .read(|summary| stop::iterations_left(summary, settings))
            == Some(1);
        gate.seal(&self.target, proven, is_last)
    }

    /// Keeps observed tests from pinning what may be a bug, and all tests within `--since`.
    fn check_open(&self, entry: &Entry) -> Result<(), Refusal> {
        let module = &self.target.module;
        let gain = Gain::between(&self.target.coverage, &entry.green.covered);
        let is_about = |function: &Function| {
            entry.admitted.function.as_ref() == Some(&function.qualified)
                || gain
                    .all_lines()
                    .any(|line| function.body_lines.contains(&line))
        };
        let runs = |function: &Function| {
            function
                .body_lines
                .clone()
                .any(|line| entry.green.covered.covers(line))
        };
        let findings = self
            .session
            .journal
            .read(|summary| summary.findings.clone());
        let pinned = findings
            .iter()
            .filter(|finding| finding.path == module.path)
            .find(|finding| {
                module.function(&finding.function).is_some_and(|function| {
                    is_about(function) || finding.kind == FindingKind::Bug && runs(function)
                })
            });
        if let Some(finding) = pinned.filter(|_| entry.admitted.oracle == Oracle::Observed) {
            return Err(Refusal::new(
                RefusalKind::OpenFinding,
                format!(
                    "it would pin {}, which has an open finding",
                    finding.function
                ),
            ));
        }
        let untouched = self.session.scope.untouched_functions(module);
        if !untouched.is_empty()
            && !module
                .functions
                .iter()
                .any(|function| !untouched.contains(&function.qualified) && runs(function))
        {
            return Err(Refusal::new(
                RefusalKind::NoGain,
                "it runs no function that changed since --since",
            ));
        }
        Ok(())
    }

    /// The qualified names of the functions that the writer should leave alone.
    pub fn left_alone(&self) -> BTreeSet<String> {
        let path = self.target.path();
        let mut names = self.session.scope.untouched_functions(&self.target.module);
        names.extend(self.session.recalled.functions(path));
        self.session.journal.read(|summary| {
            names.extend(
                summary
                    .findings
                    .iter()
                    .filter(|finding| finding.path == path)
                    .map(|finding| finding.function.clone()),
            );
            names.extend(
                summary
                    .deferred
                    .iter()
                    .filter(|deferral| deferral.path == path)
                    .map(|deferral| deferral.function.clone()),
            );
        });
        names
    }

    /// Reads the target again after a commit. If its code changed, every candidate is screened anew.
    pub fn refresh(&mut self) -> Result<()> {
        let session = &self.session;
        let fresh = session
            .project
            .target(self.target.path(), &session.baseline.coverage)?;
        let same_code = fresh.module.functions == self.target.module.functions
            && fresh.mutants == self.target.mutants;
        self.target = fresh;
        if !same_code {
            self.forget_trials()?;
        }
        Ok(())
    }

    pub fn forget_trials(&mut self) -> Result<()> {
        (self.pool, self.suspects, self.known_caught) = Default::default();
        self.sample_mutants()
    }

    fn sample_mutants(&mut self) -> Result<()> {
        if self.session.settings().aim == Aim::Mutants {
            let sample = self
                .session
                .gate()
                .sample_mutants(&self.target, &self.known_caught)?;
            let (missed, size) = (sample.survivors.len(), sample.size);
            self.session.journal.notice(format!(
                "the suite misses {missed} of {size} sampled mutants of {}",
                self.target.path()
            ))?;
            self.pool.sample = Some(sample);
        }
        Ok(())
    }
}
