//! Finds the job that runs a repository's tests in CI, and takes over what it sets up.

use std::sync::LazyLock;

use itertools::Itertools;
use regex::Regex;
use serde_json::{Map, Value, json};

use crate::pattern::pattern;
use crate::publish::Kind;

static TEST_COMMAND: LazyLock<Regex> = LazyLock::new(|| {
    let commands = r"\b(pytest|unittest|tox|nox|jest|vitest|mocha|nextest|llvm-cov|coverage run)\b|\b(npm|pnpm|yarn|bun|node|go|cargo|make|just|hatch|mvnw?|gradlew?|manage\.py)\b.*[ -](test|verify)\b";
    pattern(commands)
});

/// What a test job sets up before it runs its tests.
#[derive(Debug, Default, PartialEq)]
pub struct Setup {
    /// Keys of the job, such as `services`.
    pub keys: Map<String, Value>,
    /// GitHub's steps.
    pub steps: Vec<Value>,
    /// The flags that let sandboxed tests use the job's variables and services.
    pub flags: Vec<String>,
}

pub fn in_github_workflow(workflow: &Value) -> Option<Setup> {
    workflow["jobs"].as_object()?.values().find_map(|job| {
        let all = job["steps"].as_array()?;
        let mut scripts = all
            .iter()
            .map(|step| step["run"].as_str().unwrap_or_default());
        let (index, script) = scripts.find_position(|script| script.lines().any(runs_tests))?;
        let is_checkout = |step: &&Value| {
            step["uses"]
                .as_str()
                .is_some_and(|it| it.starts_with("actions/checkout"))
        };
        let mut steps = all[..index]
            .iter()
            .filter(|step| !is_checkout(step))
            .cloned()
            .collect_vec();
        let before = script
            .lines()
            .take_while(|line| !runs_tests(line))
            .join("\n");
        if before.lines().any(installs) {
            steps.push(json!({"run": before}));
        }
        let mut keys = copied(job, &["container", "services"]);
        let env = variables([&workflow["env"], &job["env"], &all[index]["env"]]);
        let ports = job["services"]
            .as_object()
            .into_iter()
            .flat_map(Map::values);
        let ports = ports
            .filter_map(|service| service["ports"].as_array())
            .flatten();
        let ports = ports.filter_map(|port| port.as_str()?.split_once(':')?.0.parse::<u16>().ok());
        let flags = flags(&env, ports.map(|port| format!("localhost:{port}")));
        keys.extend((!env.is_empty()).then(|| ("env".to_owned(), env.into())));
        if let Some(matrix) = job.pointer("/strategy/matrix") {
            keys.insert(
                "strategy".to_owned(),
                json!({"matrix": {"include": [one_cell(matrix)?]}}),
            );
        }
        // These name other jobs, or a caller, which the new workflow does not have.
        let text = json!([keys, steps]).to_string();
        (!text.contains(" needs.") && !text.contains(" inputs.")).then_some(Setup {
            keys,
            steps,
            flags,
        })
    })
}

pub fn in_gitlab_pipeline(pipeline: &Value) -> Option<Setup> {
    pipeline.as_object()?.values().find_map(|job| {
        let script = lines(&job["script"]);
        let index = script
            .iter()
            .position(|entry| entry.lines().any(runs_tests))?;
        let parents = lines(&job["extends"]);
        let layers = [pipeline, &pipeline["default"]].into_iter();
        let layers = layers
            .chain(parents.iter().map(|name| &pipeline[name]))
            .chain([job])
            .collect_vec();
        let mut keys: Map<_, _> = (layers.iter())
            .flat_map(|layer| copied(layer, &["image", "services", "before_script"]))
            .collect();
        let mut before = keys
            .remove("before_script")
            .as_ref()
            .map(lines)
            .unwrap_or_default();
        before.extend_from_slice(&script[..index]);
        keys.extend((!before.is_empty()).then(|| ("before_script".to_owned(), before.into())));
        let env = variables(layers.iter().map(|layer| &layer["variables"]));
        let flags = flags(&env, std::iter::empty());
        keys.extend((!env.is_empty()).then(|| ("variables".to_owned(), env.into())));
        Some(Setup {
            keys,
            steps: vec![],
            flags,
        })
    })
}

fn runs_tests(line: &str) -> bool {
    let mut commands = line.split(['&', ';']).map(str::trim);
    commands.any(|it| TEST_COMMAND.is_match(it) && !installs(it) && !it.starts_with('#'))
}

fn installs(command: &str) -> bool {
    command
        .split_whitespace()
        .any(|word| matches!(word, "install" | "add" | "sync" | "ci"))
}

fn copied(job: &Value, keys: &[&str]) -> Map<String, Value> {
    keys.iter()
        .filter_map(|&key| Some((key.to_owned(), job.get(key)?.clone())))
        .collect()
}

/// Later layers win. A forge's token is left behind, since tests must not run beside one.
fn variables<'a>(layers: impl IntoIterator<Item = &'a Value>) -> Map<String, Value> {
    let is_token = |name: &str| {
        Kind::ALL
            .iter()
            .any(|kind| kind.token_variables().contains(&name))
    };
    let all = layers
        .into_iter()
        .filter_map(Value::as_object)
        .flat_map(Map::clone);
    all.filter(|(name, _)| !is_token(name)).collect()
}

fn flags(env: &Map<String, Value>, services: impl Iterator<Item = String>) -> Vec<String> {
    let names = env
        .keys()
        .filter(|name| name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_'));
    let names = names.map(|name| format!("--pass-env {name}"));
    names
        .chain(services.map(|service| format!("--service {service}")))
        .collect()
}

/// One combination of a matrix: Linux, and otherwise the last value, which is usually the newest.
fn one_cell(matrix: &Value) -> Option<Map<String, Value>> {
    let choose = |values: &Value| {
        let values = values.as_array()?;
        values
            .iter()
            .rfind(|value| value.to_string().contains("ubuntu"))
            .or(values.last())
            .cloned()
    };
    let extra = choose(&matrix["include"]).and_then(|cell| cell.as_object().cloned());
    let mut cell = extra.unwrap_or_default();
    for (name, values) in matrix.as_object()? {
        if name != "include" && name != "exclude" {
            cell.insert(name.clone(), choose(values)?);
        }
    }
    Some(cell)
}

/// GitLab takes a string, a list, or a list of lists.
fn lines(value: &Value) -> Vec<String> {
    match value {
        Value::Array(items) => items.iter().flat_map(lines).collect(),
        other => Vec::from_iter(other.as_str().map(str::to_owned)),
    }
}
