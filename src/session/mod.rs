//! The loop: takes targets in order, drives the writer and the gate, and journals all that happens.

mod ahead;
mod case;
mod commit;
mod current;
mod finish;
pub mod memory;
mod message;
mod pool;
mod recall;
mod repair;
mod reproduce;
mod rounds;
mod scope;
mod start;
mod stop;
mod target;
mod triage;
mod turn;
mod untested;
pub mod unwanted;
mod wind_up;
mod writers;

use std::collections::BTreeMap;

pub use message::inert;
pub use scope::{Scope, Shard};
pub use writers::{new_implementer, new_writer};

use self::ahead::Ahead;
use self::current::Current;
use self::stop::Ending;
use crate::coverage::Coverage;
use crate::error::{Error, ErrorKind, Result};
use crate::gate::Gate;
use crate::journal::{Event, Journal, RepoPath, Stop, StopReason};
use crate::project::{Baseline, Project, Specs, Target, Timings};
use crate::settings::Settings;
use crate::workspace::{Repo, interrupt};
use crate::writer::Writer;

/// Shown a patch under `--fix ask`; says whether to commit it.
pub type Approve = fn(&str) -> bool;

/// What a session is asked to do. Its journal has begun, and may hold earlier work.
pub struct Plan<'a> {
    pub repo: &'a Repo,
    pub settings: &'a Settings,
    pub scope: &'a Scope,
    pub journal: &'a Journal,
    pub tapes: crate::llm::Tapes,
    pub approve: Approve,
}

/// How a session ended. Its journal holds the rest.
pub struct Finished {
    /// The final coverage, if the baseline was ever measured.
    pub coverage: Option<Coverage>,
    /// What cut it short, where that is a failure.
    pub error: Option<Error>,
}

/// The project as it stands at the session's latest commit.
pub struct Session {
    project: Project,
    baseline: Baseline,
    specs: Specs,
    journal: Journal,
    scope: Scope,
    recalled: recall::Recalled,
    importers: BTreeMap<RepoPath, Vec<RepoPath>>,
    base: String,
    approve: Approve,
    /// The coverage comes from a whole run of the suite at this commit, and is not a running sum.
    measured: bool,
}

/// Runs a session to its stop. An error means that it has none, and can be resumed.
pub fn run(plan: Plan) -> Result<Finished> {
    let journal = plan.journal;
    let (mut session, mut writer) = match Session::start(&plan) {
        Ok(started) => started,
        Err(error) if error.kind == ErrorKind::Interrupted => {
            record_stop(journal, ending_of(&error)?, &Timings::default())?;
            return Ok(Finished {
                coverage: None,
                error: Some(error),
            });
        }
        Err(error) => return Err(error),
    };
    let mut outcome = match session.specs.report.clone() {
        Some(report) => session.reproduce(writer.as_mut(), &report.text),
        None => session.take_targets(writer.as_mut()),
    };
    if let Err(error) = session.finish().and(writer.finish()) {
        outcome = Err(error);
    }
    let ending = outcome.clone().or_else(|error| ending_of(&error))?;
    record_stop(journal, ending, &session.project.timings)?;
    let error = outcome
        .err()
        .filter(|error| error.kind != ErrorKind::Budget);
    Ok(Finished {
        coverage: Some(session.baseline.coverage),
        error,
    })
}

impl Session {
    fn take_targets(&mut self, writer: &mut dyn Writer) -> Result<Ending> {
        let mut ahead = Ahead::default();
        loop {
            if let Some(ending) = self.ending()? {
                return Ok(ending);
            }
            let Some(target) = self.next_target() else {
                return Ok(self
                    .journal
                    .read(|summary| stop::ending_without_targets(summary, self.settings())));
            };
            if let Some(target) = self.begin(&target)? {
                turn::take(self, &mut ahead, writer, target)?;
            }
        }
    }

    fn at<'a>(&'a self, target: &'a Target) -> Current<'a> {
        Current {
            session: self,
            target,
        }
    }

    fn ending(&self) -> Result<Option<Ending>> {
        interrupt::check()?;
        let seconds = self.journal.seconds();
        Ok(self
            .journal
            .read(|summary| stop::session_ending(summary, self.settings(), seconds)))
    }

    fn gate(&self) -> Gate<'_> {
        Gate {
            project: &self.project,
            baseline: &self.baseline,
        }
    }

    fn settings(&self) -> &Settings {
        &self.project.settings
    }
}

/// The stop that an error amounts to; the error itself if it is none.
fn ending_of(error: &Error) -> Result<Ending> {
    let reason = match error.kind {
        ErrorKind::Budget => StopReason::Budget,
        ErrorKind::Writer => StopReason::WriterFailed,
        ErrorKind::Interrupted => StopReason::Interrupted,
        ErrorKind::Usage | ErrorKind::Unmeasurable | ErrorKind::Declined => {
            return Err(error.clone());
        }
    };
    Ok((reason, error.message.clone()))
}

fn record_stop(journal: &Journal, (reason, detail): Ending, timings: &Timings) -> Result<()> {
    journal.record(Event::Stopped(Stop {
        reason,
        detail,
        timings: timings.seconds(),
    }))
}
