//! Makes the writer that the settings choose.

use itertools::Itertools;

use crate::error::{Error, Result};
use crate::journal::Journal;
use crate::llm::{Client, Tapes};
use crate::settings::{KnownAgent, Settings, WriterKind};
use crate::workspace::{Repo, interrupt};
use crate::writer::agent::Agent;
use crate::writer::builtin::Builtin;
use crate::writer::model::ModelWriter;
use crate::writer::{ExamplesFirst, Implementer, Prompts, Writer};

/// How to set a writer, with the agents that are installed.
pub fn writer_hint() -> String {
    let model = "pass --model NAME, with OPENAI_API_KEY or --base-url URL";
    let mut flags = KnownAgent::on_path().map(|agent| format!("--agent {}", agent.name()));
    match flags.join(" or ") {
        flags if flags.is_empty() => format!("{model}, or --agent NAME"),
        flags => format!("{model}, or use an agent that is on your PATH: {flags}"),
    }
}

enum Chosen {
    Builtin,
    Model(Box<Client>),
    Agent(Box<Agent>),
}

impl Chosen {
    /// An endpoint that cannot be reached fails here, before any slow work.
    fn new(
        repo: &Repo,
        commit: &str,
        settings: &Settings,
        journal: &Journal,
        tapes: Tapes,
    ) -> Result<Self> {
        Ok(match settings.writer_kind() {
            WriterKind::Builtin => Self::Builtin,
            WriterKind::Model => {
                let client = Client::new(settings, journal.clone(), tapes, interrupt::check)?;
                client.check_reachable()?;
                Self::Model(Box::new(client))
            }
            WriterKind::Agent => {
                let named = settings.agent.filter(|_| settings.agent_command.is_none());
                if let Some(agent) = named.filter(|agent| !agent.is_on_path()) {
                    let message = format!("the agent `{}` is not on your PATH", agent.name());
                    return Err(
                        Error::writer(message).hint(format!("install it, or {}", writer_hint()))
                    );
                }
                let command = settings.agent_line().unwrap_or_default();
                let prompts = Prompts::load(repo, commit)?;
                Self::Agent(Box::new(Agent::new(
                    command,
                    prompts,
                    journal.clone(),
                    tapes.session,
                )))
            }
        })
    }
}

pub fn new_writer(
    repo: &Repo,
    commit: &str,
    settings: &Settings,
    journal: &Journal,
    tapes: Tapes,
) -> Result<Box<dyn Writer>> {
    let prompts = || Prompts::load(repo, commit);
    Ok(match Chosen::new(repo, commit, settings, journal, tapes)? {
        Chosen::Builtin => Box::new(Builtin::default()),
        Chosen::Model(client) => Box::new(ExamplesFirst::new(ModelWriter::new(
            *client,
            prompts()?,
            settings,
        ))),
        Chosen::Agent(agent) => Box::new(ExamplesFirst::new(ModelWriter::new(
            *agent,
            prompts()?,
            settings,
        ))),
    })
}

pub fn new_implementer(
    repo: &Repo,
    commit: &str,
    settings: &Settings,
    journal: &Journal,
    tapes: Tapes,
) -> Result<Box<dyn Implementer>> {
    match Chosen::new(repo, commit, settings, journal, tapes)? {
        Chosen::Builtin => {
            Err(Error::writer("writing source needs a model, and none is set").hint(writer_hint()))
        }
        Chosen::Model(client) => Ok(client),
        Chosen::Agent(agent) => Ok(agent),
    }
}
