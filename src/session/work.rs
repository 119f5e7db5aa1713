//! The work on one target: screen what was proposed, look into red tests, keep the best green one.

use std::collections::{BTreeMap, BTreeSet};

use super::ahead::Ahead;
use super::keep::would_pin;
use super::pool::{Entry, Pool};
use super::rounds::Rounds;
use super::{Session, stop};
use crate::error::{ErrorKind, Result};
use crate::gate::{Admitted, Failure, Gate, KnownCaught, Trial, Verdict, decided};
use crate::journal::{Candidate, Deferral, Event, Finding, Oracle, RankedTarget, TargetEnd};
use crate::project::{Project, Target};
use crate::settings::Aim;
use crate::writer::Writer;

/// Candidates screened between two looks at the stop conditions.
const BATCH: usize = 8;
/// Fewer candidates are not worth another worktree.
const PARALLEL_FROM: usize = 4;

pub struct Work<'s> {
    pub session: &'s mut Session,
    pub writer: &'s mut dyn Writer,
    pub target: Target,
    pub pool: Pool,
    /// Candidates that did not pass alone, by id.
    pub suspects: BTreeMap<usize, (Admitted, Failure)>,
    pub rounds: Rounds,
    pub known_caught: KnownCaught,
    /// Tests in a row that were searched in vain for a mutant that the suite misses.
    pub redundant: u32,
    pub ahead: Ahead,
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
                journal.record(Event::Deferred(Deferral::new(&path, "*", error.message)))?;
                journal.record(Event::TargetEnded {
                    path,
                    end: TargetEnd::Exhausted,
                })?;
                return Ok(None);
            }
            target => target?,
        };
        // Where some of it runs, the grammar is at fault and not the file.
        if let Some(line) = target.module.syntax_error
            && target.coverage.lines_where(true).next().is_none()
        {
            journal.warn(format!(
                "{path}:{line} seems to have a syntax error, and if so no test of the file can pass; mend it, or add the file to `exclude`"
            ))?;
        }
        for path in target.module.imported_files(session.project.tree.files()) {
            session
                .project
                .parse(&path)
                .iter()
                .filter(|_| !session.project.is_borrowed(&path))
                .for_each(|module| session.specs.add_comments_of(module));
        }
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
            ahead: Ahead::default(),
        };
        work.sample_mutants()?;
        Ok(Some(work))
    }

    /// Returns when the target has ended, or the session must stop.
    pub fn run(mut self) -> Result<()> {
        while self.session.ending()?.is_none() {
            if let Some(end) = self.step()? {
                self.account_for_untested(end)?;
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
            return Ok(Some(self.end(true)));
        } else if let batch @ [_, ..] = &self.unscreened()[..] {
            self.screen(batch)?;
        } else if let Some(id) = self.next_suspect() {
            self.investigate(id)?;
        } else if let Some((id, _)) =
            best.filter(|(_, gain)| *gain > 0.0 && *gain >= settings.min_gain)
        {
            self.announce_next_round()?;
            self.keep(id)?;
        } else if !self.ask_writer()? {
            let Some((id, gain)) = best else {
                return Ok(Some(
                    self.end(self.rounds.has_faded(self.session.settings())),
                ));
            };
            if gain > 0.0 || !self.weed(id)? {
                self.keep(id)?;
            }
        }
        Ok(None)
    }

    /// Gains cannot fade where there is nothing left to gain, or no least gain is asked for.
    fn end(&self, has_faded: bool) -> TargetEnd {
        let settings = self.session.settings();
        let is_done =
            settings.aim != Aim::Mutants && self.target.coverage.totals().percent() >= 100.0;
        if has_faded && !is_done && settings.min_gain > 0.0 {
            TargetEnd::Plateau
        } else {
            TargetEnd::Exhausted
        }
    }

    fn unscreened(&self) -> Vec<(usize, Candidate)> {
        let is_new =
            |id: &usize| !self.pool.entries.contains_key(id) && !self.suspects.contains_key(id);
        self.session.journal.read(|summary| {
            let waiting = summary.pending.iter().filter(|(id, _)| is_new(id));
            waiting
                .take(BATCH)
                .map(|(id, candidate)| (*id, candidate.clone()))
                .collect()
        })
    }

    /// Those with a citation first: a fix may turn the others green.
    fn next_suspect(&self) -> Option<usize> {
        let suspects = self.suspects.iter();
        suspects
            .min_by_key(|(_, (admitted, _))| admitted.evidence.oracle())
            .map(|(id, _)| *id)
    }

    /// Admits candidates, and runs each alone.
    fn screen(&mut self, batch: &[(usize, Candidate)]) -> Result<()> {
        let findings = self.open_findings();
        let (session, target, sample) = (&mut *self.session, &self.target, &self.pool.sample);
        if batch.len() >= PARALLEL_FROM {
            session
                .workers
                .follow(&session.project, target.unit, &session.scope.paths)?;
        }
        let (baseline, specs) = (&session.baseline, &session.specs);
        let screen = |project: &Project, (_, candidate): &(usize, Candidate)| -> Verdict<_> {
            let gate = Gate { project, baseline };
            let admitted = Admitted::new(target, specs, candidate)?;
            let is_about = |it: &&Finding| admitted.function.as_ref() == Some(&it.function);
            if let (Oracle::Observed, Some(open)) =
                (admitted.evidence.oracle(), findings.iter().find(is_about))
            {
                return Err(would_pin(open).into());
            }
            let staged = gate.stage(target, &admitted)?;
            let trial = gate.trial(target, &staged)?;
            let catches = match (&trial, sample) {
                (Trial::Green(green), Some(sample)) => {
                    gate.catches(target, &staged, &admitted, green, sample)?
                }
                _ => vec![],
            };
            Ok((admitted, trial, catches))
        };
        let verdicts = match batch.len() {
            PARALLEL_FROM.. => session.workers.map(&session.project, batch, screen),
            _ => batch
                .iter()
                .map(|item| screen(&session.project, item))
                .collect(),
        };
        for ((id, candidate), verdict) in batch.iter().zip(verdicts) {
            match decided(verdict)? {
                Ok((admitted, Trial::Green(green), catches)) => {
                    self.rounds.note_survivor();
                    self.pool.entries.insert(
                        *id,
                        Entry {
                            admitted,
                            green,
                            catches,
                            weeded: false,
                        },
                    );
                }
                Ok((admitted, Trial::NotGreen(failure), _)) => {
                    _ = self.suspects.insert(*id, (admitted, failure))
                }
                Err(refusal) => self.reject(*id, candidate, refusal)?,
            }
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
        // A fix may have added a test file, which must stay its own.
        self.target = Target {
            home: self.target.home.clone(),
            ..fresh
        };
        if !same_code {
            self.forget_trials()?;
        }
        Ok(())
    }

    pub fn forget_trials(&mut self) -> Result<()> {
        (self.pool, self.suspects, self.known_caught, self.ahead) = Default::default();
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
