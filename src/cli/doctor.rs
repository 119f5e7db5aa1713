//! `tw-loop doctor`: what was detected, what is missing, and the command that installs it.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use itertools::Itertools;
use serde_json::json;

use super::flags::{WorkFlags, layer};
use super::session::writer_name;
use super::{Context, Exit, print, print_json};
use crate::error::{Error, Result};
use crate::journal::RepoPath;
use crate::languages;
use crate::llm::Tapes;
use crate::project::{Project, Specs, Unit, in_parallel, no_runner};
use crate::runner::Tool;
use crate::session::new_writer;
use crate::settings::{Settings, WriterKind};
use crate::writer::Brief;
use crate::writer::builtin::{Builtin, Unreached, forecast};

/// The built-in writer is tried on the longest modules, until either limit is reached.
const MODULES_TRIED: usize = 8;
const TRYING_ENDS: Duration = Duration::from_secs(5);
const CONTAINER_FILES: [&str; 5] = [
    "Dockerfile",
    "compose.yaml",
    "compose.yml",
    "docker-compose.yaml",
    "docker-compose.yml",
];
const CONTAINER_ADVICE: &str = "tests run on this machine, not in a container. If your suite runs in one, install and run \
    tw-loop inside it; if only its services do, publish their ports and pass --service HOST:PORT";

#[derive(Debug, clap::Args)]
pub struct Args {
    #[command(flatten)]
    flags: WorkFlags,
}

pub fn run(context: &Context, args: &Args) -> Result<Exit> {
    let (repo, journal) = (context.repo()?, context.journal());
    let head = repo.head()?;
    let settings = context.settings(&repo, layer(&args.flags), &journal)?;
    let frugal = Settings {
        no_install: true,
        ..settings.clone()
    };
    let mut project = Project::detect(&repo, &head, &frugal, &[])?;
    let trial = Trial::of(&mut project, &head)?;
    let packages = project
        .units
        .iter()
        .map(|unit| (unit, unit.runner().tools(&project.tree)))
        .collect_vec();
    let writer_problem = new_writer(&repo, &head, &settings, &journal, Tapes::default()).err();
    let notes = notes(&project);
    let (writer, protections) = (writer_name(&settings), project.tree.protections());

    if context.globals.json {
        let packages = packages.iter().map(|(unit, tools)| {
            let language = unit.language.map(|language| language.name);
            json!({"root": unit.package.root, "language": language, "detected": unit.runner().describe(), "tools": tools})
        });
        let problem = writer_problem.as_ref().map(|error| &error.message);
        print_json(
            &json!({"packages": packages.collect_vec(), "writer": writer, "writer_problem": problem, "protections": protections, "notes": notes, "tried": trial.tried, "unreached": trial.unreached}),
        );
    } else {
        let mut lines = packages
            .iter()
            .map(|(unit, tools)| describe(unit, tools, settings.no_install))
            .collect_vec();
        lines.push(format!("Writer: {writer}"));
        lines.extend(trial.lines());
        lines.push(format!("Sandbox: {}", protections.join("; ")));
        lines.extend(notes.iter().map(|note| format!("Note: {note}")));
        print(&lines.join("\n"));
    }

    let blocks = |tool: &&Tool| tool.found.is_none() && (!tool.fetchable || settings.no_install);
    let blockers: Option<Vec<&Tool>> = packages
        .iter()
        .map(|(_, tools)| tools.iter().find(blocks))
        .collect();
    match (blockers.as_deref(), writer_problem) {
        (Some([]), _) => Err(no_runner(&[])),
        (Some([tool, ..]), _) => {
            Err(Error::unmeasurable(format!("{} is missing", tool.name)).hint(&tool.install))
        }
        (None, Some(problem)) => Err(problem),
        (None, None) => Ok(Exit::Done),
    }
}

/// What the built-in writer met in a few of the modules that it serves.
#[derive(Default)]
struct Trial {
    served: usize,
    tried: Vec<RepoPath>,
    unreached: Vec<Unreached>,
}

impl Trial {
    fn of(project: &mut Project, head: &str) -> Result<Self> {
        // Until a set-up command has run, nothing can be said of what loads.
        let settings = &project.settings;
        if settings.writer_kind() != WriterKind::Builtin || settings.setup_command.is_some() {
            return Ok(Self::default());
        }
        let mut ready = Vec::new();
        for (at, unit) in project.units.iter_mut().enumerate() {
            let tools = unit.runner().tools(&project.tree);
            let is_whole = tools.iter().all(|it| it.found.is_some() || it.fetchable);
            if unit.language.is_some_and(Builtin::supports) && is_whole {
                // A coverage tool that is still to be fetched fails this, and exploring needs none.
                let is_prepared = unit.package.runner.prepare(&project.tree).is_ok();
                ready.extend(
                    (is_prepared || tools.iter().any(|it| it.found.is_none())).then_some(at),
                );
            }
        }
        let is_served = |path: &&RepoPath| {
            languages::of(path).is_some_and(|it| !(it.tests.is_test_path)(path))
                && project.unit_of(path).is_some_and(|it| ready.contains(&it))
                && !project.is_borrowed(path)
        };
        let length = |path: &&RepoPath| {
            project
                .tree
                .root()
                .join(path)
                .metadata()
                .map_or(0, |it| it.len())
        };
        let served = project.tree.files().iter().filter(is_served);
        let served = served.sorted_by_cached_key(length).rev().collect_vec();
        let mut trial = Self {
            served: served.len(),
            ..Self::default()
        };
        let (specs, left_alone) = (Specs::default(), BTreeSet::new());
        // A session says why a file cannot be a target.
        let targets =
            (served.into_iter()).filter_map(|it| project.target(it, &Default::default()).ok());
        let targets = targets.filter(|it| !it.module.functions.is_empty());
        let targets = targets.take(MODULES_TRIED).collect_vec();
        let mut jobs = vec![(); project.settings.parallel_jobs()];
        let started = Instant::now();
        let forecasts = in_parallel(&mut jobs, &targets, |(), target| {
            let brief = Brief::new(project, target, &specs, head, &left_alone);
            (started.elapsed() < TRYING_ENDS).then(|| forecast(&brief))
        });
        for (target, forecast) in targets.into_iter().zip(forecasts) {
            if let Some(unreached) = forecast {
                trial.unreached.extend(unreached?);
                trial.tried.push(target.module.path);
            }
        }
        Ok(trial)
    }

    fn lines(&self) -> Vec<String> {
        let summary = format!(
            "  tried    {} of {} modules, the longest first",
            self.tried.len(),
            self.served
        );
        let unreached = self.unreached.iter().map(|it| {
            let place = match it.functions.is_empty() {
                true => it.path.to_string(),
                false => format!("{} in {}", it.functions.join(", "), it.path),
            };
            format!("  beyond   {place}: {}", it.reason)
        });
        let summary = Some(summary).filter(|_| !self.tried.is_empty());
        summary.into_iter().chain(unreached).collect()
    }
}

fn describe(unit: &Unit, tools: &[Tool], no_install: bool) -> String {
    let description = unit.runner().describe();
    let tools = tools.iter().map(|tool| match &tool.found {
        Some(found) => format!("  found    {}: {found}", tool.name),
        None if tool.fetchable && !no_install => {
            format!(
                "  missing  {}: tw-loop will put it in its own cache; or run `{}`",
                tool.name, tool.install
            )
        }
        None => format!("  missing  {}: {}", tool.name, tool.install),
    });
    let heading = format!(
        "{}: {}",
        unit.language
            .map_or("Your command", |language| language.name),
        unit.label()
    );
    let facts = [
        format!("  because  {}", description.evidence),
        format!("  suite    {}", description.command),
    ];
    [heading].into_iter().chain(facts).chain(tools).join("\n")
}

fn notes(project: &Project) -> Vec<&'static str> {
    let has_container = project.tree.files().iter().any(|path| {
        path.file_name()
            .is_some_and(|name| CONTAINER_FILES.contains(&name))
    });
    let notes = [
        (
            project.settings.writer_kind() == WriterKind::Builtin,
            "the built-in writer serves Python, JavaScript and TypeScript. A model serves every language, and finds bugs from prose: pass --model NAME",
        ),
        (
            project.tree.repo().is_shallow(),
            "the clone is shallow, so churn is unknown; run `git fetch --unshallow`",
        ),
        (has_container, CONTAINER_ADVICE),
    ];
    notes
        .into_iter()
        .filter(|(applies, _)| *applies)
        .map(|(_, note)| note)
        .collect()
}
