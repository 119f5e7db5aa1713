//! What the built-in writer's scripts need to run a test file of their own under the project's runner.

use std::sync::LazyLock;
use std::time::Duration;

use regex::Regex;
use serde_json::json;

use super::NodeRunner;
use super::frameworks::Framework;
use super::job::Job;
use crate::error::Result;
use crate::pattern::pattern;
use crate::runner::{RunRequest, Selection};
use crate::workspace::Worktree;

/// Stands for the test file's path in its package. tw-host.cjs fills it in.
const GUEST: &str = "TW_LOOP_GUEST";

/// Settings that change what a module is, or what it finds around it, once it has loaded.
static SURROUNDINGS: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"jsdom|happy-dom|setupFiles|moduleNameMapper|\b(?:alias|define|env|file)\b|--env")
});

/// `None` where tests run on compiled output, which a copy of a source file is no part of.
pub fn describe(runner: &NodeRunner, tree: &Worktree) -> Result<Option<serde_json::Value>> {
    if runner.ready.build.is_some() {
        return Ok(None);
    }
    let plan = &runner.plan;
    let files = [runner.layout.root.join(GUEST)];
    let request = RunRequest::new(Selection::Files(&files), Duration::MAX);
    let job = Job::lasting(runner, tree, &request)?;
    let arguments = plan.framework.arguments(&job)?.unwrap_or_default();
    let settings = plan.flags_without("").join(" ") + &runner.config_text(tree);
    let has_set_up = matches!(plan.framework, Framework::Mocha | Framework::Ava)
        && settings.contains("require")
        && !settings.contains("/register");
    Ok(Some(json!({
        "framework": plan.framework.name(),
        "folder": runner.folder(tree),
        "arguments": ([runner.node_flags(), job.program()?, arguments].concat()),
        "results": job.results_file(),
        "settings": settings,
        "surrounds": SURROUNDINGS.is_match(&settings) || has_set_up || !plan.launcher.is_empty(),
    })))
}
