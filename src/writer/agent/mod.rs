//! The user's own coding agent: it gets the model's prompts, edits files, and only its diff counts.

mod place;
mod work;

use std::cell::Cell;
use std::time::Duration;

use camino::{Utf8Path, Utf8PathBuf};
use serde_json::json;

use self::place::Place;
pub use self::work::Work;
use super::model::{Purpose, Request, Respondent};
use super::{Assignment, Brief, Implementer, Prompts};
use crate::error::{Context, Error, Result};
use crate::journal::{self, Edit, Event, Journal, Oracle};
use crate::llm::{self, Prompt, estimate_tokens};
use crate::secrets;
use crate::settings::Settings;
use crate::workspace::{Exit, Output, Worktree, text};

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
    Hunt,
    Spec,
    Test,
    Witness,
    Fix,
    Green,
}

/// What one run of the agent is for.
struct Errand<'a> {
    phase: Phase,
    task: &'a str,
    target: &'a Utf8Path,
    test_file: &'a Utf8Path,
    tree: &'a Worktree,
    settings: &'a Settings,
}

impl Phase {
    fn of(request: &Request) -> Self {
        match (request.purpose, request.oracle) {
            (Purpose::Fix, _) => Self::Fix,
            (Purpose::Witness, _) => Self::Witness,
            (Purpose::Hunt, _) => Self::Hunt,
            (_, Oracle::Observed) => Self::Test,
            _ => Self::Spec,
        }
    }

    fn name(self) -> &'static str {
        match self {
            Self::Hunt => "hunt",
            Self::Spec => "spec",
            Self::Test => "test",
            Self::Witness => "witness",
            Self::Fix => "fix",
            Self::Green => "green",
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

    fn time_limit(&self, settings: &Settings) -> Result<Duration> {
        let limit = settings.agent_timeout as f64;
        let left = settings
            .max_time
            .map_or(limit, |max| max as f64 - self.journal.seconds());
        if left <= 0.0 {
            return Err(Error::budget("the time allowed by --max-time is spent"));
        }
        Ok(Duration::try_from_secs_f64(left.min(limit)).unwrap_or(Duration::MAX))
    }

    fn ask(&self, brief: &Brief, request: &Request, prompt: &str) -> Result<Work> {
        let phase = Phase::of(request);
        let place = match phase {
            Phase::Spec | Phase::Witness => Place::with_spec_only(brief, phase == Phase::Spec)?,
            _ => Place::worktree(brief, request.frozen.as_deref())?,
        };
        let errand = Errand {
            phase,
            task: request.purpose.name(),
            target: &brief.module.path,
            test_file: &brief.home.path,
            tree: brief.tree,
            settings: brief.settings,
        };
        self.run(&errand, &place, prompt)
    }

    fn run(&self, errand: &Errand, place: &Place, prompt: &str) -> Result<Work> {
        let Errand {
            phase, settings, ..
        } = *errand;
        let output = errand
            .tree
            .agent(&self.command, place.root())
            .env("TW_LOOP_PHASE", phase.name())
            .env("TW_LOOP_TARGET", errand.target)
            .env("TW_LOOP_TEST_FILE", errand.test_file)
            .stdin(prompt)
            .timeout(self.time_limit(settings)?)
            .run();
        let changes = place.changes();
        errand.tree.restore()?;
        let output = output?;
        self.record(errand.task, prompt, &output)?;
        let timed_out = output.exit == Exit::TimedOut;
        let work = Work {
            changes: changes?,
            said: output.stdout.clone(),
            timed_out,
        };
        if timed_out {
            self.time_limit(settings)?;
        }
        self.count_failure(settings, &output, &work)?;
        Ok(work)
    }

    fn record(&self, task: &str, prompt: &str, output: &Output) -> Result<()> {
        let class = match output.exit {
            Exit::TimedOut => "timed_out",
            _ if output.success() => "ok",
            _ => "failed",
        };
        self.journal.record(Event::Requested(journal::Request {
            purpose: task.to_owned(),
            class: class.to_owned(),
            prompt_tokens: estimate_tokens(prompt) as u64,
            completion_tokens: estimate_tokens(&output.stdout) as u64,
            estimated: true,
            cost: None,
            seconds: output.elapsed.as_secs_f64(),
        }))
    }

    fn count_failure(&self, settings: &Settings, output: &Output, work: &Work) -> Result<()> {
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
            let message = format!("the agent did not end within {} s", settings.agent_timeout);
            return Err(Error::writer(message)
                .hint("have it run without asking questions, or raise `agent_timeout`"));
        }
        Err(Error::writer(format!("the agent failed:\n{}", output.excerpt()))
            .hint("check that the agent is signed in, works from any folder, and reads its prompt from standard input"))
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
            aside: &request.aside,
            ..Prompt::new(request.purpose.name(), "", &prompt)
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
        let work = self.ask(brief, request, &prompt)?;
        if let Some((dir, file)) = self
            .kept
            .as_ref()
            .zip(file)
            .filter(|_| self.failures.get() == 0)
        {
            let mut json = serde_json::to_value(&work).cannot("record the agent's work")?;
            secrets::redact_strings(&mut json, secrets::redact);
            std::fs::create_dir_all(dir)
                .and_then(|()| std::fs::write(&file, json.to_string()))
                .cannot(format!("write {file}"))?;
        }
        Ok(Some(work))
    }
}

impl Implementer for Agent {
    fn implement(&self, assignment: &Assignment, prompt: &str) -> Result<Vec<Edit>> {
        let Assignment {
            tree,
            tests,
            settings,
            ..
        } = *assignment;
        let test_file = tests.first().map_or("".into(), |test| test.path.as_path());
        let manner = self
            .prompts
            .render("agent", &json!({"phase": Phase::Green.name()}))?;
        let errand = Errand {
            phase: Phase::Green,
            task: "green",
            target: test_file,
            test_file,
            tree,
            settings,
        };
        let work = self.run(&errand, &Place::whole(tree), &format!("{prompt}\n{manner}"))?;
        // A deleted file counts as an emptied one, which the gate then judges.
        let edits = work.changes.into_iter().map(|change| Edit {
            path: change.path,
            text: change.new.unwrap_or_default(),
        });
        let edits: Vec<Edit> = edits.collect();
        Ok(if edits.is_empty() {
            assignment.files_in(&work.said)
        } else {
            edits
        })
    }
}
