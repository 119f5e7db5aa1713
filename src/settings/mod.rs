//! Settings, layered: defaults, the user's file, the repository's file, the environment, flags.

mod agents;
mod layers;
mod validate;

use std::collections::BTreeMap;

use camino::Utf8PathBuf;
use clap::ValueEnum;
use serde::{Deserialize, Serialize};

pub use agents::KnownAgent;
pub use layers::{Layer, REPOSITORY_FILE, SettingsFile, Sources, load, overlay};

/// Every setting with its default and its meaning; also the template that `init` writes.
pub const DEFAULTS: &str = include_str!("defaults.yaml");

/// `defaults.yaml` says what each field means.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Settings {
    pub format: u32,

    pub writer: Option<WriterKind>,
    pub model: Option<String>,
    pub base_url: Option<String>,
    pub context_tokens: u32,
    pub reply_tokens: Option<u32>,
    pub reasoning_effort: Option<Effort>,
    pub temperature: Option<f64>,
    pub request_timeout: u64,
    pub max_tool_calls: usize,
    pub prompt_price: Option<f64>,
    pub completion_price: Option<f64>,
    pub agent: Option<KnownAgent>,
    pub agent_command: Option<String>,
    pub agent_timeout: u64,
    pub instructions: Option<String>,
    pub spec: Vec<Utf8PathBuf>,

    pub max_iterations: u32,
    pub min_gain: f64,
    pub patience: u32,
    pub goal: Option<f64>,
    pub max_time: Option<u64>,
    pub max_tokens: Option<u64>,
    pub max_cost: Option<f64>,
    pub on_question: OnQuestion,

    pub aim: Aim,
    pub no_hunt: bool,
    pub fix: FixPolicy,
    pub max_patch_lines: usize,
    pub exclude: Vec<String>,
    pub ignore_memory: bool,
    pub seed: u64,

    pub max_mutants: usize,
    pub stability_runs: u32,
    pub check_command: Option<String>,
    pub suite: SuitePolicy,
    pub jobs: usize,
    pub allow_red_baseline: bool,

    pub cargo_test_args: Vec<String>,
    pub coverage_command: Option<String>,
    pub coverage_report: Option<Utf8PathBuf>,
    pub test_command: Option<String>,
    pub test_results: Option<String>,
    pub setup_command: Option<String>,
    pub reset_command: Option<String>,
    pub copy_files: Vec<String>,
    pub readable: Vec<String>,
    pub env: BTreeMap<String, String>,
    pub pass_env: Vec<String>,
    pub services: Vec<String>,
    pub suite_timeout: u64,
    pub test_timeout: Option<u64>,
    pub no_install: bool,
    pub sandbox: SandboxKind,
    pub memory_limit: u64,
}

impl Default for Settings {
    fn default() -> Self {
        serde_saphyr::from_str(DEFAULTS).expect("the compiled-in defaults are valid")
    }
}

impl Settings {
    /// `jobs`, or by default one for each core.
    pub fn parallel_jobs(&self) -> usize {
        /// Beyond this, suites that start their own workers slow each other down.
        const MOST_BY_DEFAULT: usize = 4;
        match self.jobs {
            0 => std::thread::available_parallelism()
                .map_or(1, usize::from)
                .min(MOST_BY_DEFAULT),
            jobs => jobs,
        }
    }

    /// `reply_tokens`, or by default the room that OpenAI advises for reasoning.
    pub fn reply_limit(&self) -> u32 {
        self.reply_tokens.unwrap_or(self.context_tokens.min(25_000))
    }

    /// The tokens of the context that prompts leave free. It is less than the default limit, since
    /// most models that reason at length have far more context than `context_tokens`.
    pub fn reply_share(&self) -> u32 {
        self.reply_tokens
            .unwrap_or(8000)
            .min(self.context_tokens / 3)
    }

    /// Whether the session looks only for bugs, so that a writer may spend more on each hunt.
    pub fn only_hunts(&self) -> bool {
        self.aim == Aim::Bugs
    }

    /// The shell command that runs the agent, however it was chosen.
    pub fn agent_line(&self) -> Option<&str> {
        (self.agent_command.as_deref()).or(self.agent.map(KnownAgent::command))
    }

    pub fn writer_kind(&self) -> WriterKind {
        match (self.writer, self.agent_line(), &self.model) {
            (Some(kind), ..) => kind,
            (None, Some(_), _) => WriterKind::Agent,
            (None, None, Some(_)) => WriterKind::Model,
            (None, None, None) => WriterKind::Builtin,
        }
    }
}

macro_rules! choices {
    ($($name:ident { $($choice:ident),+ })+) => {$(
        #[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ValueEnum)]
        #[serde(rename_all = "snake_case")]
        pub enum $name { $($choice),+ }
    )+};
}

choices! {
    WriterKind { Builtin, Model, Agent }
    Effort { None, Minimal, Low, Medium, High, Xhigh, Max }
    OnQuestion { Continue, Stop }
    Aim { Coverage, Mutants, Bugs }
    FixPolicy { Confirmed, Ask, Never }
    SuitePolicy { Full, Affected }
    SandboxKind { Auto, Bubblewrap, Landlock, None }
}

impl Aim {
    /// As journals and the bot's memory store it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Coverage => "coverage",
            Self::Mutants => "mutants",
            Self::Bugs => "bugs",
        }
    }
}
