//! What a package needs before its tests can run: Node, its dependencies, a coverage provider.

use std::sync::LazyLock;

use camino::Utf8PathBuf;
use itertools::Itertools;
use regex::Regex;

use super::NodeRunner;
use super::build::Build;
use super::fetch::Wanted;
use super::frameworks::{Framework, provider};
use super::layout::is_typescript;
use super::manifest::major_minor;
use super::modules::{self, Installed};
use crate::error::{Error, ErrorKind, Result};
use crate::pattern::pattern;
use crate::runner::{Tool, toolchain};
use crate::workspace::{Command, Worktree};

/// The first Node whose test runner takes a reporter.
const NODE_TEST_SINCE: (u32, u32) = (18, 19);
/// The first Node that runs TypeScript with no flag.
const STRIPS_TYPES_SINCE: (u32, u32) = (22, 18);
const UNKNOWN_RUNNER_HINT: &str = "pass --coverage-command CMD, which runs the suite, gives TAP or JUnit XML, \
    and writes a coverage report";
const TSX: Wanted = Wanted {
    name: "tsx",
    version: "4.20.6",
};

const TYPESCRIPT: Wanted = Wanted {
    name: "typescript",
    version: "5.9.3",
};
const APPLICATIONS: [&str; 3] = ["react", "express", "@nestjs/core"];

#[derive(Debug, Default)]
pub struct Ready {
    /// The compiler with which the built-in writer reads an application.
    pub typescript: Option<Utf8PathBuf>,
    /// The framework's version, or Node's for node:test.
    pub version: (u32, u32),
    pub provider: Option<provider::Provider>,
    /// Node's flags for loading TypeScript, JSX and aliases, where the test script has none.
    pub loader: Vec<String>,
    pub build: Option<Build>,
    /// Where redirect.cjs lies.
    pub redirect: Option<Utf8PathBuf>,
}

impl NodeRunner {
    fn program_name(&self) -> &str {
        let launcher = self.plan.launcher.first();
        launcher.map_or(self.plan.framework.name(), String::as_str)
    }

    fn program(&self, tree: &Worktree) -> Option<Installed> {
        modules::find_program(tree, &self.layout.root, self.program_name())
    }

    /// The script that starts the framework.
    pub(super) fn program_script(&self, tree: &Worktree) -> Result<Utf8PathBuf> {
        let name = self.program_name();
        let script = self.program(tree).and_then(|program| program.bin(name));
        script.ok_or_else(|| self.not_installed(tree, name))
    }

    pub(super) fn installed(&self, tree: &Worktree, name: &str) -> Option<Installed> {
        modules::find(tree, &self.layout.root, name)
    }

    /// The command that adds a development dependency.
    pub(super) fn add_command(&self, package: &str) -> String {
        let verb = if self.manager == "npm" {
            "install"
        } else {
            "add"
        };
        format!("{} {verb} -D {package}", self.manager)
    }

    fn not_installed(&self, tree: &Worktree, name: &str) -> Error {
        let folder = tree.repo().root.join(&self.layout.root);
        let hint = if folder
            .ancestors()
            .any(|folder| folder.join(".pnp.cjs").exists())
        {
            "Yarn's Plug'n'Play is not supported: set `nodeLinker: node-modules` in .yarnrc.yml \
             and run `yarn install`"
                .to_owned()
        } else {
            let install = format!("{} install", self.manager);
            format!("run `{install}` in {folder}, or pass --setup-command '{install}'")
        };
        Error::unmeasurable(format!("{name} is not installed")).hint(hint)
    }
}

fn node_version(tree: &Worktree) -> Option<String> {
    // A version manager picks its Node by the folder.
    let node = Command::new("node").arg("--version").cwd(tree.root());
    let output = node.run().ok().filter(|output| output.success())?;
    Some(output.stdout.trim().to_owned())
}

pub fn tools(runner: &NodeRunner, tree: &Worktree) -> Vec<Tool> {
    let mut tools = vec![Tool {
        name: "node".into(),
        found: node_version(tree),
        install: "install Node.js 20 or later".into(),
        fetchable: false,
    }];
    if let Some(name) = &runner.plan.unknown_runner {
        tools.push(Tool {
            name: format!("a coverage command for {name}"),
            found: None,
            install: UNKNOWN_RUNNER_HINT.into(),
            fetchable: false,
        });
    }
    if runner.plan.framework != Framework::NodeTest {
        tools.push(Tool {
            name: runner.program_name().into(),
            found: runner.program(tree).map(|it| it.version().into()),
            install: format!("{} install", runner.manager),
            fetchable: false,
        });
    }
    if let (Framework::Vitest, Some(vitest)) = (runner.plan.framework, runner.program(tree)) {
        tools.push(provider::tool(runner, tree, &vitest));
    }
    tools
}

pub fn prepare(runner: &NodeRunner, tree: &Worktree, notes: &mut Vec<String>) -> Result<Ready> {
    let node = node_version(tree).ok_or_else(|| {
        Error::unmeasurable("node is not on PATH").hint("install Node.js 20 or later")
    })?;
    // A coverage command needs the dependencies too, so they are lent whatever the runner.
    modules::lend(tree)?;
    if let Some(name) = &runner.plan.unknown_runner {
        return Err(
            Error::unmeasurable(format!("tw-loop cannot drive {name} by itself"))
                .hint(UNKNOWN_RUNNER_HINT),
        );
    }
    let framework = runner.plan.framework;
    let redirect = tree.scratch().join("redirect.cjs");
    toolchain::write(&redirect, include_str!("redirect.cjs"))?;
    let mut ready = Ready {
        redirect: Some(redirect),
        version: major_minor(&node),
        ..Ready::default()
    };
    if framework == Framework::NodeTest && ready.version < NODE_TEST_SINCE {
        return Err(
            Error::unmeasurable(format!("Node {node} is too old for node:test"))
                .hint("install Node.js 20 or later"),
        );
    }
    if framework != Framework::NodeTest {
        runner.program_script(tree)?;
        let installed = modules::find_program(tree, &runner.layout.root, framework.name());
        ready.version = installed
            .as_ref()
            .map_or((0, 0), |it| major_minor(it.version()));
        if let (Framework::Vitest, Some(vitest)) = (framework, &installed) {
            ready.provider = Some(provider::prepare(runner, tree, vitest, notes)?);
        }
    }
    ready.build = Build::prepare(runner, tree, notes)?;
    ready.loader = loader(runner, tree, major_minor(&node), notes)?;
    ready.loader.extend(alias_hooks(runner, tree));
    ready.typescript = typescript(runner, tree, notes)?.map(|it| it.folder);
    Ok(ready)
}

/// The project's own if its interface is the known one. Only an application is worth fetching another for.
fn typescript(
    runner: &NodeRunner,
    tree: &Worktree,
    notes: &mut Vec<String>,
) -> Result<Option<Installed>> {
    let own = runner.installed(tree, TYPESCRIPT.name);
    let own = own.filter(|it| it.is_at_least((5, 1)) && !it.is_at_least((6, 0)));
    let is_application = APPLICATIONS.iter().any(|it| runner.manifest.depends_on(it));
    if own.is_some() || !runner.explores || !is_application || runner.no_install {
        return Ok(own.or_else(|| TYPESCRIPT.cached(tree)));
    }
    match TYPESCRIPT.fetch(tree, notes) {
        Err(error) if error.kind != ErrorKind::Interrupted => {
            let add = runner.add_command("typescript@5");
            notes.push(format!(
                "the built-in writer reads components, routes and services with TypeScript ({error}): run `{add}`"
            ));
            Ok(None)
        }
        fetched => fetched.map(Some),
    }
}

/// Node's flags for the hooks by which the project's imports find their aliases under the runner.
fn alias_hooks(runner: &NodeRunner, tree: &Worktree) -> Vec<String> {
    static HOOK: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"([\w-]*(?:alias|paths?)[\w-]*)/register"));
    let given = runner.plan.flags_without("").join(" ") + " " + &runner.config_text(tree);
    let named = HOOK
        .captures_iter(&given)
        .map(|hook| hook.extract::<1>().1[0]);
    // Its hook is as often loaded by the application's entry point, or by a file of set-up.
    let declared = (runner.manifest.field("_moduleAliases")).map(|_| "module-alias");
    (named.chain(declared).unique())
        .filter(|package| runner.installed(tree, package).is_some())
        .map(|package| format!("--require={package}/register"))
        .collect()
}

/// Node alone loads neither TypeScript nor JSX, nor the imports without an extension that vitest
/// and Babel allow. Tests need a loader only where the project has no runner at all.
fn loader(
    runner: &NodeRunner,
    tree: &Worktree,
    node: (u32, u32),
    notes: &mut Vec<String>,
) -> Result<Vec<String>> {
    let plan = &runner.plan;
    let has_loader = plan
        .node_flags
        .iter()
        .any(|flag| flag.contains("tsx") || flag.contains("ts-node"));
    let transforms = matches!(plan.framework, Framework::Vitest | Framework::Jest);
    let is_foreign = |path: &Utf8PathBuf| {
        let has_import = || {
            tree.read(path)
                .ok()
                .flatten()
                .is_some_and(|text| text.contains("\nimport ") || text.contains("export "))
        };
        is_typescript(path) || path.extension() == Some("jsx") || (transforms && has_import())
    };
    let for_tests = plan.framework == Framework::NodeTest && plan.script.is_none();
    if has_loader || !(for_tests || runner.explores) || !runner.layout.sources(tree).any(is_foreign)
    {
        return Ok(vec![]);
    }
    let tsx = match runner
        .installed(tree, TSX.name)
        .filter(|tsx| tsx.is_at_least((4, 0)))
    {
        Some(tsx) => Ok(tsx),
        None if for_tests && node >= STRIPS_TYPES_SINCE => return Ok(vec![]),
        None if runner.no_install => TSX
            .cached(tree)
            .ok_or(Error::unmeasurable("no_install is set")),
        None => TSX.fetch(tree, notes),
    };
    let entry = tsx.map(|tsx| tsx.folder.join("dist/loader.mjs").canonicalize_utf8());
    match entry {
        Ok(entry) => {
            let address = entry
                .ok()
                .and_then(|entry| url::Url::from_file_path(entry).ok());
            Ok(address
                .into_iter()
                .map(|address| format!("--import={address}"))
                .collect())
        }
        Err(error) if error.kind == ErrorKind::Interrupted => Err(error),
        Err(error) => {
            let add = runner.add_command(TSX.name);
            notes.push(format!(
                "Node cannot load TypeScript here without tsx ({error}): run `{add}`"
            ));
            Ok(vec![])
        }
    }
}
