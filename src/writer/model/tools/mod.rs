//! What a model may do besides answering: search and read the commit's files, and run code in the sandbox.

pub mod run;
mod view;

use camino::Utf8Path;
use serde_json::Value;
pub use view::View;
use view::Viewer;

use crate::error::Result;
use crate::llm::{Call, Tool};
use crate::secrets;
use crate::writer::Brief;

/// `run` is last, since only a model that may see results is offered it.
static TOOLS: [Tool; 3] = [
    Tool {
        name: "search",
        description: "Lines of the repository that match a regular expression.",
        required: &["pattern"],
        optional: &[],
    },
    Tool {
        name: "read",
        description: "The definition called `name`, or the file at `path` (or `path:line`).",
        required: &[],
        optional: &["name", "path"],
    },
    Tool {
        name: "run",
        description: "Runs draft tests, or a script. A reply with the line AS RUN hands in the last draft.",
        required: &["code"],
        optional: &[],
    },
];

pub struct Tools<'a> {
    brief: &'a Brief<'a>,
    view: View,
    draft: Option<String>,
}

impl<'a> Tools<'a> {
    pub fn new(brief: &'a Brief<'a>, view: View) -> Self {
        Self {
            brief,
            view,
            draft: None,
        }
    }

    pub fn offered(view: View) -> &'static [Tool] {
        match view {
            View::Whole => &TOOLS,
            View::WithoutBodies | View::WithoutBodiesOrTests => &TOOLS[..2],
        }
    }

    /// The tests that were run last.
    pub fn draft(&self) -> Option<&str> {
        self.draft.as_deref()
    }

    /// A call that is wrong gets the reason as its result. Secrets are masked.
    pub fn call(&mut self, call: &Call) -> Result<String> {
        Ok(secrets::redact(&self.carry_out(call)?).into_owned())
    }

    fn carry_out(&mut self, call: &Call) -> Result<String> {
        let Some(tool) = (Self::offered(self.view).iter()).find(|it| it.name == call.name) else {
            return Ok(format!("There is no tool `{}` for this task.", call.name));
        };
        let arguments: Value = match serde_json::from_str(&call.arguments) {
            Ok(arguments) => arguments,
            Err(cause) => return Ok(format!("The arguments are not JSON: {cause}.")),
        };
        let text = |name: &str| arguments[name].as_str().filter(|text| !text.is_empty());
        let viewer = Viewer {
            brief: self.brief,
            view: self.view,
        };
        match (
            tool.name,
            text("pattern"),
            text("name"),
            text("path"),
            text("code"),
        ) {
            ("search", Some(pattern), ..) => viewer.search(pattern),
            ("read", _, Some(name), path, _) => viewer.definition(name, path.map(Utf8Path::new)),
            ("read", _, None, Some(path), _) => viewer.file(path),
            ("run", .., Some(code)) => match run::tests(self.brief, code)? {
                Some(outcome) => {
                    self.draft = Some(code.to_owned());
                    Ok(outcome.describe(self.brief))
                }
                None => run::script(self.brief, code),
            },
            _ => Ok(format!("An argument is missing. {}", tool.description)),
        }
    }
}
