//! How a package runs its tests: the framework, and the flags and patterns that it is given.

use super::frameworks::Framework;
use super::manifest::Manifest;
use super::script::{self, Step, listed};

const TEST_SCRIPTS: [&str; 7] = [
    "test",
    "test:unit",
    "unit",
    "tests",
    "test:ci",
    "test:coverage",
    "coverage",
];
/// With one of these, a runner does something else than run tests.
const NO_TESTS: &str = "--clearCache --clear-cache --listTests --showConfig --version reset-cache";
const UNSUPPORTED: &str = "tap tape jasmine karma uvu bun deno qunit lab ng wtr web-test-runner";

#[derive(Debug, Clone, Default)]
pub struct Plan {
    pub framework: Framework,
    /// A runner that tw-loop does not know, which the script starts in place of `framework`.
    pub unknown_runner: Option<String>,
    pub evidence: String,
    /// The script that it comes from.
    pub script: Option<String>,
    /// A package that starts the framework in its own way, and the words that follow its name.
    pub launcher: Vec<String>,
    pub env: Vec<(String, String)>,
    pub node_flags: Vec<String>,
    /// The framework's flags, each with its value, less those that tw-loop sets itself.
    pub flags: Vec<Vec<String>>,
    pub patterns: Vec<String>,
    /// The commands that come before the tests.
    pub earlier: Vec<Step>,
}

impl Plan {
    pub fn new(framework: Framework, evidence: String) -> Self {
        Self {
            framework,
            evidence,
            ..Self::default()
        }
    }

    pub fn from_scripts(manifest: &Manifest) -> Option<Self> {
        for name in TEST_SCRIPTS {
            let steps = script::steps(manifest, name);
            // A script that is only run by `node` is the last resort: it may be a build step.
            let framework_first = [false, true].into_iter().flat_map(|plain| {
                let numbered = steps.iter().enumerate();
                numbered
                    .filter_map(move |(index, step)| Some((index, Self::from_step(step, plain)?)))
            });
            let unknown = steps
                .iter()
                .find(|step| listed(UNSUPPORTED, step.program()));
            let unknown = unknown.map(|step| Self {
                unknown_runner: Some(step.program().into()),
                ..Self::default()
            });
            let found = framework_first.into_iter().next();
            if let Some((index, mut plan)) = found.or(unknown.map(|plan| (0, plan))) {
                plan.evidence = format!("the {name:?} script in package.json");
                plan.script = Some(name.into());
                plan.earlier = steps[..index].to_vec();
                return Some(plan);
            }
        }
        None
    }

    fn from_step(step: &Step, allow_plain_script: bool) -> Option<Self> {
        let runs_no_test = |word: &String| listed(NO_TESTS, word);
        if step.words.iter().skip(1).any(runs_no_test) {
            return None;
        }
        let mut plan = Self {
            env: step.env.clone(),
            ..Self::default()
        };
        let (mut program, mut arguments) = (step.program(), step.words.get(1..)?);
        if listed("yarn pnpm", program) && !script::delegates(step) {
            arguments = arguments.strip_prefix(&["run".into()]).unwrap_or(arguments);
            (program, arguments) = (arguments.first()?, &arguments[1..]);
        }
        if listed("node tsx ts-node", program) {
            let (flags, files) = Framework::NodeTest.split_arguments(arguments);
            let loader = match program {
                "tsx" => vec!["--import=tsx".to_owned()],
                "ts-node" => vec!["--require=ts-node/register".to_owned()],
                _ => vec![],
            };
            let first = files.first().map_or("", String::as_str);
            if first.contains("node_modules/")
                || first.starts_with("$(") && !has(arguments, "--test")
            {
                // As in `node --experimental-vm-modules node_modules/jest/bin/jest.js`.
                let named = |word: &String| {
                    ["jest", "mocha", "vitest"]
                        .into_iter()
                        .find(|name| word.contains(name))
                };
                let position = arguments.iter().position(|word| named(word).is_some())?;
                let own = Framework::NodeTest
                    .split_arguments(&arguments[..position])
                    .0;
                plan.node_flags = [loader, own.concat()].concat();
                (program, arguments) = (named(&arguments[position])?, &arguments[position + 1..]);
            } else {
                let is_plain_test =
                    allow_plain_script && (first.contains("test") || first.contains("spec"));
                let (own, node): (Vec<_>, Vec<_>) = flags
                    .into_iter()
                    .partition(|flag| flag[0].starts_with("--test"));
                plan.node_flags = [loader, node.concat()].concat();
                (plan.flags, plan.patterns) = (own, files);
                return (has(arguments, "--test") || is_plain_test)
                    .then(|| plan.without_substitutions());
            }
        }
        plan.framework = match (program, arguments.first().map(String::as_str)) {
            ("vitest", first) => {
                let has_verb = first.is_some_and(|verb| listed("run watch dev", verb));
                arguments = &arguments[usize::from(has_verb)..];
                Framework::Vitest
            }
            ("jest", _) => Framework::Jest,
            ("react-scripts" | "craco" | "react-app-rewired", Some("test")) => {
                plan.launcher = vec![program.into(), "test".into()];
                arguments = &arguments[1..];
                Framework::Jest
            }
            ("mocha" | "_mocha", _) => Framework::Mocha,
            ("ts-mocha", _) => {
                plan.launcher = vec![program.into()];
                Framework::Mocha
            }
            ("ava", _) => Framework::Ava,
            ("borp", _) => return Some(plan),
            _ => return None,
        };
        (plan.flags, plan.patterns) = plan.framework.split_arguments(arguments);
        Some(plan.without_substitutions())
    }

    /// The files that `$(find …)` would list are left to the usual discovery.
    fn without_substitutions(mut self) -> Self {
        if self
            .patterns
            .iter()
            .any(|word| word.starts_with(['$', '`']))
        {
            self.patterns = vec!["**/*.{test,spec}.*".into()];
            self.flags
                .retain(|flag| !listed("-name -type -path -not -o", &flag[0]));
            self.node_flags
                .retain(|flag| !listed("-name -type -path -not -o", flag));
        }
        self
    }

    /// The value of the first of `names` that the script gives.
    pub fn flag(&self, names: &str) -> Option<&str> {
        self.flags
            .iter()
            .find_map(|flag| match flag[0].split_once('=') {
                Some((name, value)) => listed(names, name).then_some(value),
                None => listed(names, &flag[0]).then(|| flag.get(1).map_or("", String::as_str)),
            })
    }

    /// The script's flags as words, less `names`.
    pub fn flags_without(&self, names: &str) -> Vec<String> {
        let is_kept =
            |flag: &&Vec<String>| !listed(names, flag[0].split('=').next().unwrap_or_default());
        self.flags
            .iter()
            .filter(is_kept)
            .flatten()
            .cloned()
            .collect()
    }

    pub fn runner_name(&self) -> &str {
        let unknown = self.unknown_runner.as_deref();
        unknown.unwrap_or(self.framework.name())
    }

    /// What runs the tests where no script does.
    pub fn bare_command(&self) -> &'static str {
        match self.framework {
            Framework::Vitest => "npx vitest run",
            Framework::Jest => "npx jest",
            Framework::Mocha => "npx mocha",
            Framework::Ava => "npx ava",
            Framework::NodeTest => "node --test",
        }
    }
}

fn has(words: &[String], word: &str) -> bool {
    words.iter().any(|it| it == word)
}
