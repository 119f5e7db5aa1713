//! `tw-loop doctor`: what was detected, what is missing, and the command that installs it.

use itertools::Itertools;
use serde_json::json;

use super::flags::{WorkFlags, layer};
use super::session::writer_name;
use super::{Context, Exit, print, print_json};
use crate::error::{Error, Result};
use crate::llm::Tapes;
use crate::project::{Project, Unit, no_runner};
use crate::runner::Tool;
use crate::session::new_writer;
use crate::settings::WriterKind;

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
    let project = Project::detect(&repo, &head, &settings, &[])?;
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
            &json!({"packages": packages.collect_vec(), "writer": writer, "writer_problem": problem, "protections": protections, "notes": notes}),
        );
    } else {
        let mut lines = packages
            .iter()
            .map(|(unit, tools)| describe(unit, tools, settings.no_install))
            .collect_vec();
        lines.push(format!("Writer: {writer}"));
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
        None => format!("  missing  {}: run `{}`", tool.name, tool.install),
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
