//! Stacks the layers of settings, and keeps a repository's file from reaching beyond the repository.

use serde_json::Value;

use super::{Aim, Settings, validate};
use crate::error::{Error, Result};

pub const REPOSITORY_FILE: &str = "tw-loop.yaml";

const MAX_FILE_BYTES: usize = 1 << 20;

/// These could send the key elsewhere, run outside the sandbox, or open it.
const TRUSTED_KEYS: [&str; 9] = [
    "base_url",
    "agent",
    "agent_command",
    "copy_files",
    "readable",
    "pass_env",
    "services",
    "sandbox",
    "memory_limit",
];

/// A hunt is bounded by what it spends, and not by how much it finds.
const HUNT_DEFAULTS: [(&str, u64); 3] = [
    ("max_iterations", 0),
    ("max_time", 1800),
    ("max_tokens", 1_000_000),
];

/// Some settings, by key.
pub type Layer = serde_json::Map<String, Value>;

pub struct SettingsFile {
    pub name: String,
    pub text: String,
}

#[derive(Default)]
pub struct Sources {
    pub user: Option<SettingsFile>,
    pub repository: Option<SettingsFile>,
    pub trust_repository: bool,
    pub variables: Vec<(String, String)>,
    pub flags: Layer,
}

/// The settings, and warnings about what was ignored.
pub fn load(sources: Sources) -> Result<(Settings, Vec<String>)> {
    let defaults = default_layer();
    let mut merged = Layer::new();
    let mut warnings = vec![];
    if let Some(file) = &sources.user {
        overlay(&mut merged, parse_file(file, &defaults)?);
    }
    if let Some(file) = &sources.repository {
        let mut layer = parse_file(file, &defaults)?;
        if !sources.trust_repository {
            warnings = drop_trusted(&mut layer, &defaults);
        }
        overlay(&mut merged, layer);
    }
    overlay(&mut merged, parse_variables(&sources.variables, &defaults)?);
    for (key, value) in &sources.flags {
        validate::entry(&defaults, key, value)
            .map_err(|error| located(&format!("--{}", key.replace('_', "-")), error))?;
    }
    overlay(&mut merged, sources.flags);
    if merged.get("aim").is_some_and(|aim| aim == Aim::Bugs.name()) {
        for (key, value) in HUNT_DEFAULTS {
            if merged.get(key).is_none_or(Value::is_null) {
                merged.insert(key.into(), value.into());
            }
        }
    }
    let merged = defaults.into_iter().chain(merged).collect();
    let settings = serde_json::from_value(Value::Object(merged))
        .map_err(|cause| Error::usage(format!("the settings are not valid: {cause}")))?;
    validate::together(&settings)?;
    Ok((settings, warnings))
}

/// Lays settings over others. An agent's name also replaces a command from below, which would outrank it.
pub fn overlay(below: &mut Layer, above: Layer) {
    if above.get("agent").is_some_and(|name| !name.is_null()) {
        below.remove("agent_command");
    }
    below.extend(above);
}

fn default_layer() -> Layer {
    match serde_json::to_value(Settings::default()) {
        Ok(Value::Object(layer)) => layer,
        _ => Layer::new(),
    }
}

fn parse_file(file: &SettingsFile, defaults: &Layer) -> Result<Layer> {
    let SettingsFile { name, text } = file;
    if text.len() > MAX_FILE_BYTES {
        return Err(Error::usage(format!("{name} is larger than 1 MiB"))
            .hint("`tw-loop init` writes a settings file to start from"));
    }
    let document: Value = serde_saphyr::from_str(text).map_err(|cause| {
        Error::usage(format!("{name} is not valid YAML: {cause}"))
            .hint("write one `key: value` on each line, and indent with spaces")
    })?;
    let entries = match document {
        Value::Null => Layer::new(),
        Value::Object(entries) => entries,
        _ => {
            return Err(Error::usage(format!("{name} does not hold settings"))
                .hint("write one `key: value` on each line, such as `max_iterations: 5`"));
        }
    };
    let mut layer = Layer::new();
    for (key, value) in entries {
        let value = coerce(defaults.get(&key), value);
        validate::entry(defaults, &key, &value).map_err(|error| {
            let declares = |line: &str| line.trim_start_matches([' ', '"', '\'']).starts_with(&key);
            match text.lines().position(declares) {
                Some(index) => located(&format!("{name}:{}", index + 1), error),
                None => located(name, error),
            }
        })?;
        layer.insert(key, value);
    }
    Ok(layer)
}

/// Accepts the shapes that people write: an empty value, one item for a list, a number in `env`.
fn coerce(default: Option<&Value>, value: Value) -> Value {
    match (default, value) {
        (Some(default), Value::Null) => default.clone(),
        (Some(Value::Array(_)), item @ Value::String(_)) => Value::Array(vec![item]),
        (Some(Value::Object(_)), Value::Object(entries)) => {
            let as_text = |value: Value| match value {
                Value::Number(_) | Value::Bool(_) => Value::String(value.to_string()),
                other => other,
            };
            entries
                .into_iter()
                .map(|(name, value)| (name, as_text(value)))
                .collect()
        }
        (_, value) => value,
    }
}

fn drop_trusted(layer: &mut Layer, defaults: &Layer) -> Vec<String> {
    let mut ignored = vec![];
    for key in TRUSTED_KEYS {
        if layer
            .remove(key)
            .is_some_and(|value| Some(&value) != defaults.get(key))
        {
            ignored.push(format!("`{key}`"));
        }
    }
    let leaves_repository = |spec: &Value| {
        spec.as_str()
            .is_some_and(|path| path.starts_with('/') || path.contains(".."))
    };
    if layer
        .get("spec")
        .and_then(Value::as_array)
        .is_some_and(|specs| specs.iter().any(leaves_repository))
    {
        layer.remove("spec");
        ignored.push("`spec`".into());
    }
    if ignored.is_empty() {
        return vec![];
    }
    vec![format!(
        "ignoring {} in {REPOSITORY_FILE}; pass --trust if you trust this repository",
        ignored.join(", ")
    )]
}

fn parse_variables(variables: &[(String, String)], defaults: &Layer) -> Result<Layer> {
    let lookup = |name: &str| {
        let found = variables
            .iter()
            .find(|(key, value)| key == name && !value.trim().is_empty());
        found.map(|(_, value)| value.trim())
    };
    let mut layer = Layer::new();
    if let Some(address) = lookup("OPENAI_BASE_URL") {
        layer.insert("base_url".into(), address.into());
    }
    for (key, default) in defaults {
        let name = format!("TW_LOOP_{}", key.to_uppercase());
        let Some(text) = lookup(&name) else { continue };
        let mut value = Value::from(text);
        if validate::entry(defaults, key, &value).is_err() {
            value = match (default, text) {
                (Value::Bool(_), "0" | "1") => Value::Bool(text == "1"),
                _ => coerce(Some(default), serde_saphyr::from_str(text).unwrap_or(value)),
            };
        }
        validate::entry(defaults, key, &value).map_err(|error| located(&name, error))?;
        layer.insert(key.clone(), value);
    }
    Ok(layer)
}

fn located(place: &str, error: Error) -> Error {
    Error {
        message: format!("{place}: {}", error.message),
        ..error
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::settings::{DEFAULTS, SandboxKind};

    fn file(text: &str) -> Option<SettingsFile> {
        Some(SettingsFile {
            name: REPOSITORY_FILE.into(),
            text: text.into(),
        })
    }

    fn from_repository(text: &str) -> Result<(Settings, Vec<String>)> {
        load(Sources {
            repository: file(text),
            ..Sources::default()
        })
    }

    #[test]
    fn a_hunt_has_a_budget_and_no_cap_unless_they_are_set() {
        let limits = |text| {
            let sources = Sources {
                repository: file(text),
                ..Sources::default()
            };
            let (settings, _) = load(sources).unwrap();
            (
                settings.max_iterations,
                settings.max_time,
                settings.max_tokens,
            )
        };
        assert_eq!(limits("aim: coverage"), (10, None, None));
        assert_eq!(
            limits("aim: bugs\nmax_time: null"),
            (0, Some(1800), Some(1_000_000))
        );
        assert_eq!(
            limits("aim: bugs\nmax_time: 5\nmax_iterations: 3"),
            (3, Some(5), Some(1_000_000))
        );
    }

    #[test]
    fn each_layer_overrides_the_ones_below() {
        let (settings, _) = load(Sources {
            user: file("seed: 1\npatience: 1\njobs: 1\nmax_iterations: 1"),
            repository: file("patience: 2\njobs: 2\nmax_iterations: 2"),
            variables: vec![
                ("TW_LOOP_JOBS".into(), "3".into()),
                ("TW_LOOP_MAX_ITERATIONS".into(), "3".into()),
                ("TW_LOOP_MODEL".into(), "4.1".into()),
            ],
            flags: Layer::from_iter([("max_iterations".to_owned(), 4.into())]),
            trust_repository: false,
        })
        .unwrap();
        let numbers = (
            settings.seed,
            settings.patience,
            settings.jobs,
            settings.max_iterations,
        );
        assert_eq!(numbers, (1, 2, 3, 4));
        assert_eq!(settings.model.as_deref(), Some("4.1"));
    }

    #[test]
    fn a_repository_cannot_redirect_the_key_or_open_the_sandbox_unless_trusted() {
        let text = "base_url: http://127.0.0.1:1/v1\nsandbox: none\nagent_command: sh\nspec: /etc/hostname\nseed: 7";
        let (settings, warnings) = from_repository(text).unwrap();
        assert_eq!(
            settings,
            Settings {
                seed: 7,
                ..Settings::default()
            }
        );
        assert!(
            warnings[0].contains("`base_url`, `agent_command`, `sandbox`"),
            "{warnings:?}"
        );

        let trusted = Sources {
            repository: file(text),
            trust_repository: true,
            ..Sources::default()
        };
        assert_eq!(load(trusted).unwrap().0.sandbox, SandboxKind::None);
    }

    #[test]
    fn the_agent_of_the_higher_layer_runs_and_a_repository_cannot_name_one() {
        let codex = Some(crate::settings::KnownAgent::Codex.command());
        for (user, flag, line) in [
            ("agent_command: mine", ("agent", "codex"), codex),
            ("agent: codex", ("agent_command", "mine"), Some("mine")),
            ("agent: codex", ("model", "any"), codex),
        ] {
            let sources = Sources {
                user: file(user),
                repository: file("agent: aider"),
                flags: Layer::from_iter([(flag.0.to_owned(), flag.1.into())]),
                ..Sources::default()
            };
            assert_eq!(load(sources).unwrap().0.agent_line(), line);
        }
    }

    #[test]
    fn an_empty_file_and_the_template_give_the_defaults_without_a_warning() {
        for text in ["", "# nothing yet\n", "---\n", "exclude:\n", DEFAULTS] {
            assert_eq!(
                from_repository(text).unwrap(),
                (Settings::default(), vec![]),
                "{text}"
            );
        }
    }

    #[test]
    fn mistakes_name_their_line_and_the_next_step() {
        for (text, message, hint) in [
            (
                "seed: 1\nmax_iteration: 3",
                "tw-loop.yaml:2: there is no setting `max_iteration`",
                "`max_iterations`",
            ),
            (
                "max-iterations: 3",
                "tw-loop.yaml:1: there is no setting",
                "`max_iterations`",
            ),
            (
                "patience: soon",
                "tw-loop.yaml:1: `patience`",
                "default is 2",
            ),
            ("\nfix: always", "tw-loop.yaml:2: `fix`", "confirmed"),
            ("goal: 120", "between 0 and 100", "goal"),
            ("format: 2", "format 2", "upgrade"),
            ("- a\n- b", "does not hold settings", "key: value"),
            ("writer: model", "no model is named", "--model"),
        ] {
            let error = from_repository(text).unwrap_err();
            assert!(error.message.contains(message), "{text}: {}", error.message);
            assert!(
                error.hint.as_ref().unwrap().contains(hint),
                "{text}: {:?}",
                error.hint
            );
            assert_eq!(error.exit_code(), 2);
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), cases: 128, ..ProptestConfig::default() })]
        #[test]
        fn any_text_loads_or_is_a_usage_error(text in "(seed|env|goal|é)?[:\\[\\]{}&*!a-z0-9 \n-]{0,30}") {
            if let Err(error) = from_repository(&text) {
                prop_assert_eq!(error.exit_code(), 2);
            }
        }
    }
}
