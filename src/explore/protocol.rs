//! The messages between the search and a worker, one line of JSON each way.
//!
//! Inputs and results travel as source text, so a worker runs just what the test will say.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::journal::RepoPath;

/// The first message. Its reply is an `Api`.
#[derive(Debug, Serialize)]
pub struct Load<'a> {
    pub root: &'a str,
    pub path: &'a str,
    /// As a test would name it.
    pub module: &'a str,
    /// The framework's object that stops the clock, if it has one.
    pub timers: Option<&'a str>,
    pub source: serde_json::Value,
    /// The files and folders of the tree that are not committed.
    pub set_up: &'a [RepoPath],
    /// The module's test file, and the lines that it starts with.
    pub home: (&'a str, &'a str),
    /// See `Runner::host`.
    pub host: Option<serde_json::Value>,
    /// As `doctor` names it.
    pub runner: &'a str,
    /// `Api::calls` is wanted.
    pub records: bool,
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default)]
pub struct Api {
    /// Why the module did not load.
    pub error: Option<String>,
    pub entries: Vec<Entry>,
    pub names: BTreeMap<String, Origin>,
    /// The members of each enumeration, as source.
    pub constants: BTreeMap<String, Vec<String>>,
    /// For each class, the names of its bases and of its members.
    pub traits: BTreeMap<String, Vec<String>>,
    /// The definitions of named types.
    pub aliases: BTreeMap<String, String>,
    /// Values of classes that have no constructor among the entries, as source.
    pub samples: BTreeMap<String, Vec<String>>,
    /// The calls that the module's tests make as they run, as source.
    pub calls: Vec<String>,
    /// A test can stop the clock: with a library of the project's, or else as `clock` says.
    pub can_freeze: bool,
    pub clock: Clock,
    /// From a worker that leaves it to `Dialect::guards` to say what follows from them.
    pub touches: Vec<Touch>,
}

/// How a test stops the clock with no library.
#[derive(Debug, Clone, Default, Deserialize)]
pub struct Clock {
    /// The source of the classes that it defines for that.
    pub classes: Vec<String>,
    /// The source of what replaces each full name.
    pub patches: BTreeMap<String, String>,
}

/// What a line of a module's top level asked of the machine as it loaded.
#[derive(Debug, Clone, Deserialize)]
pub struct Touch {
    pub path: RepoPath,
    pub line: u32,
    /// Completes "it depends on …".
    pub source: String,
    /// The file that it read, from the root if it lies in the tree.
    pub file: Option<String>,
}

/// The second message to such a worker: the effect that a probe is stopped with if it reaches a line
/// of the module, or names an export.
#[derive(Debug, Default, Serialize)]
pub struct Guards {
    pub lines: BTreeMap<usize, String>,
    pub names: BTreeMap<String, String>,
}

/// Where a test imports a name from.
#[derive(Debug, Clone, Default, PartialEq, Eq, Deserialize)]
#[serde(default)]
pub struct Origin {
    /// `None` for the module under test.
    pub module: Option<String>,
    /// The name stands for the module itself, or for its default export.
    pub whole: bool,
}

/// One way into the module.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default)]
pub struct Entry {
    /// The qualified name of the function that it runs.
    pub function: String,
    /// What stands before the arguments; for a method, with `{0}` for the receiver.
    pub callee: String,
    /// For an operator or property: the whole expression, with the receiver as `{0}`.
    pub form: Option<String>,
    /// The class whose instance it needs.
    pub receiver: Option<String>,
    /// The class that it constructs.
    pub constructs: Option<String>,
    /// It is a method of a base class elsewhere, which calls `function` in its turn.
    pub inherited: bool,
    /// It sets a field, and so serves only to prepare an object.
    pub prepares: bool,
    /// Its result is for a block to enter and leave.
    pub enters: bool,
    /// `None` where only the source can tell.
    pub parameters: Option<Vec<Parameter>>,
}

impl Entry {
    /// It is a statement, and so has no result.
    pub fn assigns(&self) -> bool {
        (self.form.as_ref()).is_some_and(|it| it.contains(" = ") || it.starts_with("del "))
    }
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default)]
pub struct Parameter {
    pub name: String,
    pub annotation: Option<String>,
    /// The type that its use shows, or nothing.
    pub guess: String,
    /// Texts of the language that its use shows it to be in.
    pub samples: Vec<String>,
    pub default: Option<String>,
    pub passing: Passing,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Passing {
    #[default]
    Position,
    Either,
    Keyword,
    /// All further arguments.
    Rest,
    /// All further keywords.
    Keywords,
}

/// Every later message is a list of jobs. Its reply holds an `Outcome` for each probe of each job.
#[derive(Debug, Clone, Default, Serialize)]
pub struct Job {
    /// An edit of the source, in force for this job. Its probes end at the first that is stuck.
    pub variant: Option<serde_json::Value>,
    pub probes: Vec<Probe>,
    pub detail: Detail,
    /// The lines that one probe may run. Counting them, and not time, makes runs repeatable.
    pub steps: u64,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Detail {
    #[default]
    Result,
    /// Also arcs and marks.
    Trace,
    /// Also comparisons.
    Operands,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Hash, Serialize)]
pub struct Probe {
    /// Statements that run before tracing starts.
    pub setup: Vec<String>,
    /// Statements that are traced.
    pub steps: Vec<String>,
    pub call: String,
    /// Variables whose changes are reported.
    pub watch: Vec<String>,
    /// Run it with the clock stopped.
    pub frozen: bool,
}

/// From one line to the next. 0 is outside the function; below 0 is one way out of a condition.
pub type Arc = (i32, i32);

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default)]
pub struct Outcome {
    pub end: End,
    /// The form that awaits or consumes the result, such as `list({0})`.
    pub settle: String,
    pub checks: Vec<Check>,
    /// A watched variable changed.
    pub changed: bool,
    /// The result is one of the watched variables.
    pub fluent: bool,
    /// The result is another object that holds the same as one of them.
    pub is_a_copy: bool,
    /// The class of the result, if the module's entries know it.
    pub class: Option<String>,
    /// The result as a prompt would echo it.
    pub echo: Option<String>,
    pub error: Option<Raised>,
    /// What it touched, completing "it …".
    pub effect: Option<String>,
    /// The variable that it was stopped for, and that a test could set; or nothing.
    pub wants: String,
    /// The values to set it to, as source, where any text will not do.
    pub offers: Vec<String>,
    /// It was given a folder, and did nothing there.
    pub leaves_folder_alone: bool,
    pub reads_clock: bool,
    /// An error was raised and handled inside the module.
    pub recovered: bool,
    pub steps: u64,
    pub arcs: Vec<Arc>,
    /// Each comparison that ran, together with how near its operands were.
    pub marks: Vec<u32>,
    pub comparisons: Vec<Comparison>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum End {
    Returned,
    Raised,
    /// It was stopped before it touched the world.
    Effect,
    /// It ran out of steps.
    Stuck,
    /// It ran out of time or memory, and took its process along.
    Died,
    /// It did not get as far as the call.
    #[default]
    Invalid,
}

/// One thing that a test could assert.
#[derive(Debug, Clone, Default, PartialEq, Eq, Deserialize)]
#[serde(default)]
pub struct Check {
    /// A watched variable, or empty for the result.
    pub subject: String,
    /// How to look at it, such as `{0}.total`.
    pub view: String,
    pub value: String,
    /// It holds in the block that the call opens.
    pub inside: bool,
}

impl Check {
    /// What it looks at, whatever it finds.
    pub fn place(&self) -> (&str, &str, bool) {
        (&self.subject, &self.view, self.inside)
    }
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Deserialize)]
#[serde(default)]
pub struct Raised {
    /// The nearest class that a test can name.
    pub class: String,
    /// The names of its class and of all that it derives from.
    pub lineage: Vec<String>,
    pub message: String,
    /// The project's own code raised it in so many words.
    pub deliberate: bool,
    /// It came out of a function that the probe passed in.
    pub in_argument: bool,
    /// The module's last line on its way, or 0.
    pub line: u32,
}

impl Raised {
    /// An assertion with a message is a refusal too, though not one for a test to pin.
    pub fn is_meant(&self) -> bool {
        self.deliberate || (self.class == "AssertionError" && !self.message.is_empty())
    }
}

#[derive(Debug, Clone, Deserialize)]
pub struct Comparison {
    pub relation: Relation,
    pub left: String,
    pub right: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Relation {
    /// Equality or order.
    Compare,
    /// `left` is looked for in `right`.
    In,
    /// `left` is tested for the prefix `right`.
    Starts,
    Ends,
    /// `left` is matched against the regular expression `right`.
    Matches,
    /// `left` is tested for the type `right`.
    Is,
}
