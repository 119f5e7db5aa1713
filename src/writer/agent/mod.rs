//! The user's own coding agent: it gets the model's prompts, edits files, and only its diff counts.

mod place;
mod work;

use std::cell::Cell;
use std::time::Duration;

use camino::Utf8PathBuf;
use serde_json::json;

use self::place::Place;
pub use self::work::Work;
use super::model::{Request, Respondent};
use super::{Brief, Prompts};
use crate::error::{Context, Error, Result};
use crate::journal::{self, Event, Journal, Oracle};
use crate::llm::{self, Prompt, estimate_tokens};
use crate::workspace::{Command, Exit, Output, text};

/// Runs in a row that may time out, or fail and leave nothing, before the agent is given up.
const FAILURES: u32 = 3;
/// What a shell exits with when it cannot find or execute a command.
const NOT_RUNNABLE: [i32; 2] = [126, 127];

pub struct Agent {
    command: String,
    prompts: Prompts,
    journal: Journal,
    /// Where finished runs are kept, so that `resume` repeats none.
    kept: Option<Utf8PathBuf>,
    failures: Cell<u32>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Phase {
    Spec,
    Test,
    Witness,
    Fix,
}

impl Phase {
    fn of(request: &Request) -> Self {
        match (request.task, request.oracle) {
            ("fix", _) => Self::Fix,
            ("witness", _) => Self::Witness,
            (_, Oracle::Observed) => Self::Test,
            _ => Self::Spec,
        }
    }

    fn name(self) -> &'static str {
        match self {
            Self::Spec => "spec",
            Self::Test => "test",
            Self::Witness => "witness",
            Self::Fix => "fix",
        }
    }
}

impl Agent {
    pub fn new(
        command: &str,
        prompts: Prompts,
        journal: Journal,
        kept: Option<Utf8PathBuf>,
    ) -> Self {
        Self {
            command: command.to_owned(),
            prompts,
            journal,
            kept,
            failures: Cell::new(0),
        }
    }

    fn time_limit(&self, brief: &Brief) -> Result<Duration> {
        let limit = brief.settings.agent_timeout as f64;
        let left = brief
            .settings
            .max_time
            .map_or(limit, |max| max as f64 - self.journal.seconds());
        if left <= 0.0 {
            return Err(Error::budget("the time allowed by --max-time is spent"));
        }
        Ok(Duration::try_from_secs_f64(left.min(limit)).unwrap_or(Duration::MAX))
    }

    fn run(&self, brief: &Brief, request: &Request, prompt: &str) -> Result<Work> {
        let phase = Phase::of(request);
        let place = match phase {
            Phase::Spec | Phase::Witness => Place::with_spec_only(brief, phase == Phase::Spec)?,
            Phase::Test | Phase::Fix => Place::worktree(brief, request.frozen.as_deref())?,
        };
        let output = Command::shell(&self.command)
            .with_secrets()
            .cwd(place.root())
            .env("PWD", place.root())
            .env("TW_LOOP_PHASE", phase.name())
            .env("TW_LOOP_TARGET", &brief.module.path)
            .env("TW_LOOP_TEST_FILE", &brief.home.path)
            .stdin(prompt)
            .timeout(self.time_limit(brief)?)
            .run();
        let changes = place.changes();
        brief.tree.restore()?;
        let output = output?;
        self.record(request, prompt, &output)?;
        let timed_out = output.exit == Exit::TimedOut;
        let work = Work {
            changes: changes?,
            said: output.stdout.clone(),
            timed_out,
        };
        if timed_out {
            self.time_limit(brief)?;
        }
        self.count_failure(brief, &output, &work)?;
        Ok(work)
    }

    fn record(&self, request: &Request, prompt: &str, output: &Output) -> Result<()> {
        let class = match output.exit {
            Exit::TimedOut => "timed_out",
            _ if output.success() => "ok",
            _ => "failed",
        };
        self.journal.record(Event::Requested(journal::Request {
            purpose: request.task.to_owned(),
            class: class.to_owned(),
            prompt_tokens: estimate_tokens(prompt) as u64,
            completion_tokens: estimate_tokens(&output.stdout) as u64,
            estimated: true,
            cost: None,
            seconds: output.elapsed.as_secs_f64(),
        }))
    }

    fn count_failure(&self, brief: &Brief, output: &Output, work: &Work) -> Result<()> {
        let failed = work.timed_out || (!output.success() && work.changes.is_empty());
        self.failures
            .set(if failed { self.failures.get() + 1 } else { 0 });
        // A script of the repository is missing where only the spec is, so that gets a second chance.
        let not_runnable = failed
            && NOT_RUNNABLE.map(Exit::Code).contains(&output.exit)
            && self.failures.get() > 1;
        if !not_runnable && self.failures.get() < FAILURES {
            return Ok(());
        }
        if work.timed_out {
            let message = format!(
                "the agent did not end within {} s",
                brief.settings.agent_timeout
            );
            return Err(Error::writer(message)
                .hint("have it run without asking questions, or raise `agent_timeout`"));
        }
        Err(Error::writer(format!("the agent failed:\n{}", output.excerpt()))
            .hint("check that --agent-command works from any folder, and reads its prompt from standard input"))
    }
}

impl Respondent for Agent {
    type Answer = Work;

    fn answer(&self, brief: &Brief, request: &Request) -> Result<Option<Work>> {
        let variables = json!({"phase": Phase::of(request).name(), "home": brief.home.path, "path": brief.module.path});
        let prompt = [
            &request.system,
            &request.user,
            &self.prompts.render("agent", &variables)?,
        ]
        .map(|it| it.trim())
        .join("\n\n")
            + "\n";
        let name = llm::prompt_hash(&Prompt {
            purpose: request.task,
            system: "",
            user: &prompt,
        });
        let file = self
            .kept
            .as_ref()
            .map(|dir| dir.join(format!("agent-{name}.json")));
        let earlier = file
            .as_ref()
            .and_then(|file| serde_json::from_str(&text::read(file).ok()?).ok());
        if earlier.is_some() {
            return Ok(earlier);
        }
        let work = self.run(brief, request, &prompt)?;
        if let Some((dir, file)) = self
            .kept
            .as_ref()
            .zip(file)
            .filter(|_| self.failures.get() == 0)
        {
            let json = serde_json::to_vec(&work).cannot("record the agent's work")?;
            std::fs::create_dir_all(dir)
                .and_then(|()| std::fs::write(&file, json))
                .cannot(format!("write {file}"))?;
        }
        Ok(Some(work))
    }
}
