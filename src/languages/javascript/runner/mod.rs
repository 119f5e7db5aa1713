//! The test runners of JavaScript and TypeScript: vitest, jest, mocha, AVA and node:test.

mod build;
mod detect;
mod fetch;
mod frameworks;
mod header;
mod home;
mod host;
mod job;
mod layout;
mod manifest;
mod modules;
mod names;
mod outcome;
mod plan;
mod resident;
mod root_finders;
mod script;
mod setup;
mod style;
#[cfg(test)]
mod tests;
mod v8;

use camino::{Utf8Path, Utf8PathBuf};

pub use detect::detect;

use self::layout::Layout;
use self::manifest::Manifest;
use self::plan::Plan;
use crate::error::Result;
use crate::runner::{Complaint, Description, Resident, Run, RunRequest, Runner, TestHome, Tool};
use crate::workspace::{Command, Worktree};

/// One package and the way in which its tests run.
struct NodeRunner {
    layout: Layout,
    manifest: Manifest,
    plan: Plan,
    /// `npm`, `pnpm` or `yarn`.
    manager: &'static str,
    no_install: bool,
    /// The built-in writer will load the source outside the runner.
    explores: bool,
    /// What `prepare` found.
    ready: setup::Ready,
}

impl Runner for NodeRunner {
    fn describe(&self) -> Description {
        let command = match self.plan.script.as_deref() {
            Some("test") => format!("{} test", self.manager),
            Some(script) => format!("{} run {script}", self.manager),
            None => self.plan.bare_command().into(),
        };
        Description {
            runner: self.plan.runner_name().into(),
            coverage: self.plan.framework.coverage_tool().into(),
            evidence: self.plan.evidence.clone(),
            command,
        }
    }

    fn tools(&self, tree: &Worktree) -> Vec<Tool> {
        setup::tools(self, tree)
    }

    fn prepare(&mut self, tree: &Worktree) -> Result<Vec<String>> {
        let mut notes = Vec::new();
        self.ready = setup::prepare(self, tree, &mut notes)?;
        Ok(notes)
    }

    fn run(&self, tree: &Worktree, request: &RunRequest) -> Result<Run> {
        job::Job::new(self, tree, request)?.run()
    }

    fn resident<'a>(&'a self, tree: &'a Worktree) -> Option<Box<dyn Resident + 'a>> {
        resident::Staying::new(self, tree).map(|it| Box::new(it) as _)
    }

    fn test_home(
        &self,
        tree: &Worktree,
        source: &Utf8Path,
        topic: Option<&str>,
    ) -> Result<TestHome> {
        let home = home::choose(self, tree, source, topic);
        Ok(header::describe(self, tree, source, home))
    }

    fn format(&self, tree: &Worktree, path: &Utf8Path, text: &str) -> Result<Option<String>> {
        style::Style {
            runner: self,
            tree,
            path,
        }
        .format(text)
    }

    fn complaints(&self, tree: &Worktree, path: &Utf8Path) -> Result<Vec<Complaint>> {
        style::Style {
            runner: self,
            tree,
            path,
        }
        .complaints()
    }

    fn interpreter(&self, tree: &Worktree) -> Option<Command> {
        let typescript = self
            .ready
            .typescript
            .iter()
            .map(|it| ("TW_LOOP_TYPESCRIPT", it));
        Some(self.node(tree).args(&self.ready.loader).envs(typescript))
    }

    fn host(&self, tree: &Worktree) -> Result<Option<serde_json::Value>> {
        host::describe(self, tree)
    }
}

impl NodeRunner {
    /// The package's folder in the worktree.
    fn folder(&self, tree: &Worktree) -> Utf8PathBuf {
        tree.root().join(&self.layout.root).components().collect()
    }

    /// Node with the `test` script's flags, set to load the worktree's code.
    fn node(&self, tree: &Worktree) -> Command {
        self.command(tree, "node")
            .args(self.node_flags())
            .env("TW_LOOP_CHECKOUT", &tree.repo().root)
            .env("TW_LOOP_TREE", tree.root())
    }

    fn node_flags(&self) -> Vec<String> {
        let redirect = self
            .ready
            .redirect
            .iter()
            .map(|it| format!("--require={it}"));
        redirect.chain(self.plan.node_flags.clone()).collect()
    }

    /// `program` as the package's `test` script would start it.
    fn command(&self, tree: &Worktree, program: &str) -> Command {
        tree.command(program)
            .cwd(self.folder(tree))
            .envs(modules::search_paths(tree, &self.layout.root))
            .envs(self.plan.env.iter().cloned())
            // Runners then neither watch nor write new snapshots.
            .env("CI", "true")
            // Babel's register hook trusts modification times.
            .env("BABEL_DISABLE_CACHE", "1")
    }
}
