//! The prompt templates: compiled in, and replaceable in a repository's `.tw-loop/prompts/`.

use camino::Utf8Path;
use include_dir::{Dir, include_dir};
use minijinja::value::Serde;
use minijinja::{Environment, UndefinedBehavior, Value};

use crate::error::{Error, Result};
use crate::workspace::Repo;

static BUILT_IN: Dir = include_dir!("$CARGO_MANIFEST_DIR/prompts");

const OVERRIDES: &str = ".tw-loop/prompts";

pub struct Prompts(Environment<'static>);

impl Prompts {
    pub fn load(repo: &Repo, commit: &str) -> Result<Self> {
        let mut environment = Environment::new();
        environment.set_undefined_behavior(UndefinedBehavior::Strict);
        let syntax = minijinja::syntax::SyntaxConfig::builder()
            .trim_blocks(true)
            .keep_trailing_newline(true)
            .build();
        environment.set_syntax(syntax.map_err(invalid)?);
        let has_own = !repo
            .git_output(&["ls-tree", commit, "--", OVERRIDES])?
            .is_empty();
        for file in BUILT_IN.files() {
            let name = file.path().to_string_lossy().into_owned();
            let path = Utf8Path::new(OVERRIDES).join(&name);
            let own = if has_own {
                repo.read(commit, &path)?
            } else {
                None
            };
            let text = own.unwrap_or_else(|| file.contents_utf8().unwrap_or_default().to_owned());
            environment
                .add_template_owned(name, text)
                .map_err(invalid)?;
        }
        Ok(Self(environment))
    }

    pub fn render(&self, name: &str, variables: &serde_json::Value) -> Result<String> {
        let template = self
            .0
            .get_template(&format!("{name}.md"))
            .map_err(invalid)?;
        let prompt = template
            .render(Value::from(Serde(variables)))
            .map_err(invalid)?;
        Ok(crate::secrets::redact(&prompt).into_owned())
    }
}

fn invalid(cause: minijinja::Error) -> Error {
    Error::usage(format!("a prompt template is not valid: {cause}")).hint(format!(
        "correct it in {OVERRIDES}, or delete it to use the built-in one"
    ))
}
