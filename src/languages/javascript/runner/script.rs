//! A package's script as the plain commands that it comes down to.

use super::manifest::Manifest;

const MAX_DEPTH: usize = 8;
const MAX_STEPS: usize = 256;

/// Programs that only start another one, such as coverage tools and setters of variables.
const WRAPPERS: &str = "c8 nyc istanbul npx pnpx cross-env env dotenv env-cmd exec xvfb-run";
/// What a wrapper's own arguments end at.
const WRAPPED: &str = "npm pnpm yarn node tsx ts-node vitest jest mocha _mocha ts-mocha borp \
    react-scripts craco cross-env c8 nyc ava tap tape jasmine uvu tsc";

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Step {
    pub env: Vec<(String, String)>,
    /// The program's plain name, then its arguments.
    pub words: Vec<String>,
    /// The script that holds it.
    pub script: String,
}

impl Step {
    pub fn program(&self) -> &str {
        self.words.first().map_or("", String::as_str)
    }
}

pub fn listed(list: &str, word: &str) -> bool {
    list.split_whitespace().any(|entry| entry == word)
}

/// The commands of the script `name` and of its `pre` script, with other scripts filled in.
pub fn steps(manifest: &Manifest, name: &str) -> Vec<Step> {
    let mut steps = Vec::new();
    let call = Step {
        script: name.into(),
        ..Step::default()
    };
    expand(manifest, &call, 0, &mut steps);
    steps
}

/// `call` names a script, and holds the variables and extra arguments that it is given.
fn expand(manifest: &Manifest, call: &Step, depth: usize, steps: &mut Vec<Step>) {
    for name in [format!("pre{}", call.script), call.script.clone()] {
        let mut commands = split(manifest.script(&name).unwrap_or_default());
        if let Some(last) = commands.last_mut().filter(|_| name == call.script) {
            last.extend(call.words.iter().cloned());
        }
        let mut env = call.env.clone();
        for words in commands {
            if steps.len() >= MAX_STEPS {
                return;
            }
            let step = unwrap(words, env.clone(), &name);
            if step.words.is_empty() {
                env = step.env;
                continue;
            }
            match calls(manifest, &step) {
                calls if calls.is_empty() || depth == MAX_DEPTH => steps.push(step),
                calls => (calls.iter()).for_each(|call| expand(manifest, call, depth + 1, steps)),
            }
        }
    }
}

fn split(script: &str) -> Vec<Vec<String>> {
    let spaced = script.replace("&&", " && ").replace("; ", " ; ");
    let words = shell_words::split(&spaced).unwrap_or_default();
    let commands = words.split(|word| matches!(word.as_str(), "&&" | "||" | ";" | "|" | "&"));
    let redirects = |word: &&String| word.starts_with(['>', '<']) || word.starts_with("2>");
    let plain = |words: &[String]| {
        words
            .iter()
            .take_while(|w| !redirects(w))
            .cloned()
            .collect()
    };
    commands.map(plain).collect()
}

/// Takes the variables and wrappers off the front of a command.
fn unwrap(words: Vec<String>, mut env: Vec<(String, String)>, script: &str) -> Step {
    let mut words = words.into_iter().peekable();
    let mut in_wrapper = false;
    let mut program = None;
    while let Some(word) = words.next() {
        let name = match word.rsplit_once('/') {
            Some((folder, name)) if folder.contains("node_modules") => name,
            _ => &word,
        };
        let is_exec = listed("npm pnpm yarn", name) && words.peek().is_some_and(|w| w == "exec");
        if let Some((name, value)) = assignment(&word) {
            // A value that the shell would expand is the user's environment, which is not passed on.
            let plain = value.split(' ').filter(|part| !part.contains('$'));
            env.push((name.into(), plain.collect::<Vec<_>>().join(" ")));
        } else if is_exec || name == "export" || listed(WRAPPERS, name) {
            in_wrapper = true;
        } else if !in_wrapper || listed(WRAPPED, name) {
            program = Some(name.to_owned());
            break;
        }
    }
    Step {
        env,
        words: program.into_iter().chain(words).collect(),
        script: script.into(),
    }
}

fn assignment(word: &str) -> Option<(&str, &str)> {
    let is_name = |name: &str| name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    word.split_once('=')
        .filter(|(name, _)| !name.is_empty() && is_name(name))
}

/// Whether a command runs the scripts of other packages.
pub fn delegates(step: &Step) -> bool {
    let fans_out = |word: &String| {
        let flag = word.split('=').next().unwrap_or_default();
        listed(
            "--workspaces -ws --workspace -w workspaces workspace -r --recursive --filter -F --prefix -C",
            flag,
        )
    };
    let mut own_words = step.words.iter().take_while(|word| *word != "--");
    listed("turbo lerna nx rush wsrun moon", step.program())
        || (listed("npm pnpm yarn", step.program()) && own_words.any(fans_out))
}

/// The package's own scripts that a command runs.
fn calls(manifest: &Manifest, step: &Step) -> Vec<Step> {
    let call = |script: &str, words: Vec<String>| Step {
        env: step.env.clone(),
        words,
        script: script.into(),
    };
    let arguments = step.words.iter().skip(1);
    if listed(
        "npm-run-all npm-run-all2 run-s run-p concurrently",
        step.program(),
    ) {
        let named = arguments.flat_map(|word| {
            let word = word
                .trim_start_matches("npm:")
                .trim_start_matches("npm run ");
            manifest
                .script_names()
                .filter(move |name| match word.split_once('*') {
                    Some((prefix, _)) => name.starts_with(prefix) && *name != step.script,
                    None => *name == word,
                })
        });
        return named.map(|name| call(name, vec![])).collect();
    }
    let runs_scripts = listed("npm pnpm yarn", step.program())
        || step.words.starts_with(&["node".into(), "--run".into()]);
    if !runs_scripts || delegates(step) {
        return vec![];
    }
    let mut rest =
        arguments.skip_while(|word| word.starts_with('-') || listed("run run-script", word));
    match rest.next().filter(|name| manifest.script(name).is_some()) {
        Some(name) => {
            let extra = rest.filter(|word| !listed("-- -s --silent", word));
            vec![call(name, extra.cloned().collect())]
        }
        None => vec![],
    }
}
