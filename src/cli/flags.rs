//! The flags that override settings. Each field has the name of its setting.

use camino::Utf8PathBuf;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::settings::{
    Aim, Effort, FixPolicy, KnownAgent, Layer, OnQuestion, SandboxKind, SuitePolicy, WriterKind,
};

/// The flags in `flags` that were given.
pub fn layer(flags: &impl Serialize) -> Layer {
    let Ok(Value::Object(mut layer)) = serde_json::to_value(flags) else {
        return Layer::new();
    };
    layer.retain(|_, value| !value.is_null() && *value != false && *value != Value::Array(vec![]));
    layer
}

#[derive(Debug, Clone, Default, clap::Args, Serialize)]
pub struct SessionFlags {
    #[command(flatten)]
    #[serde(flatten)]
    stopping: StopFlags,
    #[command(flatten)]
    #[serde(flatten)]
    writer: WriterFlags,
    #[command(flatten)]
    #[serde(flatten)]
    gate: GateFlags,
    #[command(flatten)]
    #[serde(flatten)]
    project: ProjectFlags,
}

impl SessionFlags {
    pub fn aim_at(&mut self, aim: Aim) {
        self.gate.aim = Some(aim);
    }
}

// For a command that asks a writer and runs the project, and is no session.
#[derive(Debug, Clone, Default, clap::Args, Serialize)]
pub struct WorkFlags {
    #[command(flatten)]
    #[serde(flatten)]
    writer: WriterFlags,
    #[command(flatten)]
    #[serde(flatten)]
    project: ProjectFlags,
}

#[derive(Debug, Clone, Default, clap::Args, Serialize)]
#[command(next_help_heading = "When to stop")]
struct StopFlags {
    /// Stop after N iterations; 0 for no limit [default: 10; 0 in a hunt]
    #[arg(long, value_name = "N")]
    max_iterations: Option<u32>,
    /// Points of the target's coverage that an iteration should gain; 0 turns this off [default: 1.0]
    #[arg(long, value_name = "POINTS")]
    min_gain: Option<f64>,
    /// Leave a target after N iterations in a row under --min-gain [default: 2]
    #[arg(long, value_name = "N")]
    patience: Option<u32>,
    /// Stop once coverage in scope reaches PCT
    #[arg(long, value_name = "PCT")]
    goal: Option<f64>,
    /// Stop after this long [default in a hunt: 1800]
    #[arg(long, value_name = "SECONDS")]
    max_time: Option<u64>,
    /// What to do when a behaviour is specified nowhere [default: continue]
    #[arg(long, value_name = "ACTION")]
    on_question: Option<OnQuestion>,
}

#[derive(Debug, Clone, Default, clap::Args, Serialize)]
#[command(next_help_heading = "The writer")]
struct WriterFlags {
    /// Who writes the tests [default: agent or model if one is set, else builtin]
    #[arg(long)]
    writer: Option<WriterKind>,
    /// A model at an OpenAI-compatible endpoint; the key comes from OPENAI_API_KEY
    #[arg(long, value_name = "NAME")]
    model: Option<String>,
    /// The endpoint's address [default: OPENAI_BASE_URL, or OpenAI's]
    #[arg(long, value_name = "URL")]
    base_url: Option<String>,
    /// The model's context, which prompts are cut to fit [default: 32000]
    #[arg(long, value_name = "TOKENS")]
    context_tokens: Option<u32>,
    /// The longest reply, with its reasoning [default: 25000, or the context if less]
    #[arg(long, value_name = "TOKENS")]
    reply_tokens: Option<u32>,
    /// How often the model may search, read or run code for one answer [default: 8]
    #[arg(long, value_name = "N")]
    max_tool_calls: Option<usize>,
    /// How long a reasoning model thinks
    #[arg(long, value_name = "HOW")]
    reasoning_effort: Option<Effort>,
    /// Your coding agent
    #[arg(long, value_name = "NAME", conflicts_with = "agent_command")]
    agent: Option<KnownAgent>,
    /// Any other agent, as a shell command that reads the prompt from standard input
    #[arg(long, value_name = "CMD")]
    agent_command: Option<String>,
    /// A file that specifies behaviour, or an issue of `origin` as '#12' or its URL; may be repeated
    #[arg(long, value_name = "FILE")]
    spec: Vec<Utf8PathBuf>,
    /// Guidance on style, added to each prompt
    #[arg(long, value_name = "TEXT")]
    instructions: Option<String>,
    /// Spend no more tokens than this [default in a hunt: 1000000]
    #[arg(long, value_name = "TOKENS")]
    max_tokens: Option<u64>,
    /// Spend no more than this; needs prompt_price and completion_price
    #[arg(long, value_name = "DOLLARS")]
    max_cost: Option<f64>,
}

#[derive(Debug, Clone, Default, clap::Args, Serialize)]
#[command(next_help_heading = "The gate")]
struct GateFlags {
    /// Aim at uncovered code, at mutants that the suite misses, or only at bugs [default: coverage]
    #[arg(long)]
    aim: Option<Aim>,
    /// Do not hunt for bugs in a file before writing its tests
    #[arg(long)]
    no_hunt: bool,
    /// When source may change for a confirmed bug [default: confirmed]
    #[arg(long, value_name = "WHEN")]
    fix: Option<FixPolicy>,
    /// Run the full suite for each commit, or only the affected tests until the end [default: full]
    #[arg(long, value_name = "WHICH")]
    suite: Option<SuitePolicy>,
    /// A linter or type checker that each commit must pass
    #[arg(long, value_name = "CMD")]
    check_command: Option<String>,
    /// The same seed gives the same choices [default: 0]
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    /// Take targets that the nightly bot remembers as settled
    #[arg(long)]
    ignore_memory: bool,
    /// Tests to work on at once; 0 for one a core, up to four [default: 0]
    #[arg(long, short, value_name = "N")]
    jobs: Option<usize>,
}

#[derive(Debug, Clone, Default, clap::Args, Serialize)]
#[command(next_help_heading = "Running the project")]
pub struct ProjectFlags {
    /// A shell command that runs the suite and writes a coverage report
    #[arg(long, value_name = "CMD")]
    coverage_command: Option<String>,
    /// Where that report is. Alone, `rank` and `coverage` read it and run nothing
    #[arg(long, value_name = "FILE")]
    coverage_report: Option<Utf8PathBuf>,
    /// With --coverage-command: a shell command that runs the test file {file}
    #[arg(long, value_name = "CMD")]
    test_command: Option<String>,
    /// With --coverage-command: where JUnit XML or TAP is written; - for standard output
    #[arg(long, value_name = "GLOB")]
    test_results: Option<String>,
    /// A shell command that prepares the worktree
    #[arg(long, value_name = "CMD")]
    setup_command: Option<String>,
    /// Files that are never targets; may be repeated
    #[arg(long, value_name = "GLOB")]
    exclude: Vec<String>,
    /// An ignored file that the suite needs, such as .env; may be repeated
    #[arg(long = "copy-file", value_name = "GLOB")]
    copy_files: Vec<String>,
    /// A file or folder of your home folder that the suite may read; may be repeated
    #[arg(long, value_name = "PATH")]
    readable: Vec<String>,
    /// A variable of yours that the suite needs; may be repeated
    #[arg(long, value_name = "NAME")]
    pass_env: Vec<String>,
    /// A local service that tests may reach; may be repeated
    #[arg(long = "service", value_name = "HOST:PORT")]
    services: Vec<String>,
    /// How tests are confined [default: auto]
    #[arg(long, value_name = "KIND")]
    sandbox: Option<SandboxKind>,
    /// Go on, without fixes, although over a tenth of the suite fails
    #[arg(long)]
    allow_red_baseline: bool,
    /// Never install a missing coverage tool into tw-loop's cache
    #[arg(long)]
    no_install: bool,
}

#[derive(Debug, Clone, Default, clap::Args, Serialize, Deserialize)]
#[command(next_help_heading = "The writer")]
#[serde(default)]
pub struct TapeFlags {
    /// Keep the model's replies in DIR
    #[arg(long, value_name = "DIR", conflicts_with = "replay")]
    pub record: Option<Utf8PathBuf>,
    /// Take the model's replies from DIR, and contact no endpoint
    #[arg(long, value_name = "DIR")]
    pub replay: Option<Utf8PathBuf>,
}

impl TapeFlags {
    /// With their paths taken from `dir`.
    pub fn relative_to(&self, dir: &camino::Utf8Path) -> Self {
        let absolute = |path: &Option<Utf8PathBuf>| path.as_ref().map(|path| dir.join(path));
        Self {
            record: absolute(&self.record),
            replay: absolute(&self.replay),
        }
    }

    pub fn tapes(&self, session: Option<Utf8PathBuf>) -> crate::llm::Tapes {
        crate::llm::Tapes {
            session,
            record: self.record.clone(),
            replay: self.replay.clone(),
        }
    }
}
