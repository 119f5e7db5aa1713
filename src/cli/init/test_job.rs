//! Finds the job that runs a repository's tests in CI, and takes over what it sets up.

use std::sync::LazyLock;

use itertools::Itertools;
use regex::Regex;
use serde_json::{Map, Value, json};

use super::missing::version_numbers;
use crate::pattern::pattern;
use crate::publish::Kind;

static TEST_COMMAND: LazyLock<Regex> = LazyLock::new(|| {
    let commands = r"\b(pytest|unittest|tox|nox|jest|vitest|mocha|nextest|llvm-cov|coverage run)\b|\b(npm|pnpm|yarn|bun|node|go|cargo|make|just|hatch|mvnw?|gradlew?|manage\.py)\b.*[ -](test|verify)\b";
    pattern(commands)
});

/// `${{ matrix.name }}`, `${NAME}` or `$NAME`.
static PLACEHOLDER: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"\$\{*\s*(?:matrix\.)?(\w+(?:-version)?)\s*\}*"));

const USUAL_PORTS: [(&str, u16); 8] = [
    ("postgres", 5432),
    ("postgis", 5432),
    ("mysql", 3306),
    ("mariadb", 3306),
    ("redis", 6379),
    ("valkey", 6379),
    ("mongo", 27017),
    ("memcached", 11211),
];
/// As many as GitLab allows.
const MOST_EXTENDS: usize = 11;

/// What a test job sets up before it runs its tests.
#[derive(Debug, Default, PartialEq)]
pub struct Setup {
    /// Keys of the job, such as `services`.
    pub keys: Map<String, Value>,
    /// GitHub's steps.
    pub steps: Vec<Value>,
    /// The flags that let sandboxed tests use the job's variables and services.
    pub flags: Vec<String>,
    /// The services whose address is not known.
    pub unknown_services: Vec<String>,
}

impl Setup {
    /// The container that the job runs in.
    pub fn image(&self) -> Option<String> {
        let image = self.keys.get("image").or(self.keys.get("container"))?;
        self.resolved(image.get("name").or(image.get("image")).unwrap_or(image))
    }

    /// A string or a number, with the matrix's values and the job's variables filled in.
    pub fn resolved(&self, value: &Value) -> Option<String> {
        let cell =
            (self.keys.get("strategy")).map_or(&Value::Null, |it| &it["matrix"]["include"][0]);
        let text = scalar(value)?;
        let variables = self.keys.get("variables").unwrap_or(cell);
        let filled = PLACEHOLDER.replace_all(&text, |found: &regex::Captures| {
            scalar(&variables[&found[1]]).unwrap_or_default()
        });
        Some(filled.into_owned())
    }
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
        let services = job["services"].as_object().into_iter().flatten();
        let services = services.map(|(name, service)| {
            // From a container a service has its own name, and from the runner a port of localhost.
            let addresses = match job.get("container") {
                Some(_) => usual_address(name, service.get("image").unwrap_or(service)),
                None => (lines(&service["ports"]).iter())
                    .filter_map(|ports| ports.split_once(':')?.0.parse::<u16>().ok())
                    .map(|port| format!("localhost:{port}"))
                    .collect(),
            };
            (name.clone(), addresses)
        });
        let (flags, unknown_services) = flags(&env, services);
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
            unknown_services,
        })
    })
}

pub fn in_gitlab_pipeline(pipeline: &Value) -> Option<Setup> {
    let inherited = inherited_by(pipeline, test_job_of(pipeline)?);
    let script = script_of(&inherited);
    let layers = [&[pipeline, &pipeline["default"]], &inherited[..]].concat();
    let mut keys: Map<_, _> = (layers.iter())
        .flat_map(|layer| copied(layer, &["image", "services", "before_script"]))
        .collect();
    let mut before = (keys.remove("before_script").as_ref()).map_or(vec![], lines);
    before.extend(
        script
            .into_iter()
            .take_while(|it| !it.lines().any(runs_tests)),
    );
    keys.extend((!before.is_empty()).then(|| ("before_script".to_owned(), before.into())));
    let mut env = variables(layers.iter().map(|layer| &layer["variables"]));
    let cells = inherited
        .iter()
        .rev()
        .find_map(|it| it["parallel"]["matrix"].as_array()?.last());
    for (name, values) in cells.and_then(Value::as_object).into_iter().flatten() {
        env.insert(name.clone(), choose(values).unwrap_or(values).clone());
    }
    let services = keys.get("services").and_then(Value::as_array);
    let services = services.into_iter().flatten().map(|service| {
        let image = service.get("name").unwrap_or(service);
        let own_name = || Some(image.as_str()?.split(':').next()?.replace('/', "-"));
        let alias = service["alias"]
            .as_str()
            .and_then(|it| it.split([',', ' ']).next());
        let host = alias
            .map(String::from)
            .or_else(own_name)
            .unwrap_or_default();
        let addresses = usual_address(&host, image);
        (host, addresses)
    });
    let (flags, unknown_services) = flags(&env, services);
    keys.extend((!env.is_empty()).then(|| ("variables".to_owned(), env.into())));
    Some(Setup {
        keys,
        steps: vec![],
        flags,
        unknown_services,
    })
}

/// The first job of a GitLab pipeline that runs tests. A name with a dot in front is a template.
pub fn test_job_of(pipeline: &Value) -> Option<&Value> {
    let jobs = pipeline.as_object()?.iter();
    let mut jobs = jobs
        .filter(|(name, _)| !name.starts_with('.'))
        .map(|it| it.1);
    jobs.find(|job| {
        let script = script_of(&inherited_by(pipeline, job));
        script.iter().flat_map(|it| it.lines()).any(runs_tests)
    })
}

/// All that a job extends, and last the job itself. Later layers win.
pub fn inherited_by<'a>(pipeline: &'a Value, job: &'a Value) -> Vec<&'a Value> {
    fn layers<'a>(pipeline: &'a Value, job: &'a Value, depth: usize) -> Vec<&'a Value> {
        let parents = lines(&job["extends"]).into_iter().filter(|_| depth > 0);
        let above = parents.flat_map(|name| layers(pipeline, &pipeline[name], depth - 1));
        above.chain([job]).collect()
    }
    layers(pipeline, job, MOST_EXTENDS)
}

fn script_of(layers: &[&Value]) -> Vec<String> {
    let script = layers.iter().rev().find_map(|it| it.get("script"));
    script.map_or(vec![], lines)
}

fn usual_address(host: &str, image: &Value) -> Vec<String> {
    let image = image.as_str().unwrap_or_default();
    let ports = USUAL_PORTS.iter().filter(|(name, _)| image.contains(name));
    ports
        .take(1)
        .map(|(_, port)| format!("{host}:{port}"))
        .collect()
}

fn scalar(value: &Value) -> Option<String> {
    let number = || value.as_number().map(ToString::to_string);
    value.as_str().map(String::from).or_else(number)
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

pub fn copied(job: &Value, keys: &[&str]) -> Map<String, Value> {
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

/// `services` has each one's name and addresses. Also returns the names of those with none.
fn flags(
    env: &Map<String, Value>,
    services: impl Iterator<Item = (String, Vec<String>)>,
) -> (Vec<String>, Vec<String>) {
    let names = env
        .keys()
        .filter(|name| name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_'));
    let mut flags = names.map(|name| format!("--pass-env {name}")).collect_vec();
    let mut unknown = vec![];
    for (name, addresses) in services {
        flags.extend(addresses.iter().map(|it| format!("--service {it}")));
        unknown.extend(addresses.is_empty().then_some(name));
    }
    (flags, unknown)
}

/// Of a matrix's values: Linux, and otherwise the highest version, or else the last.
fn choose(values: &Value) -> Option<&Value> {
    values.as_array()?.iter().max_by_key(|value| {
        let version = version_numbers(&scalar(value).unwrap_or_default());
        (value.to_string().contains("ubuntu"), version)
    })
}

/// One combination of a matrix.
fn one_cell(matrix: &Value) -> Option<Map<String, Value>> {
    let extra = choose(&matrix["include"]).and_then(|cell| cell.as_object().cloned());
    let mut cell = extra.unwrap_or_default();
    for (name, values) in matrix.as_object()? {
        if name != "include" && name != "exclude" {
            cell.insert(name.clone(), choose(values)?.clone());
        }
    }
    Some(cell)
}

/// GitLab takes a string, a list, or a list of lists.
pub fn lines(value: &Value) -> Vec<String> {
    match value {
        Value::Array(items) => items.iter().flat_map(lines).collect(),
        other => Vec::from_iter(other.as_str().map(str::to_owned)),
    }
}
