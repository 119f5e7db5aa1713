//! `tw-loop coverage`: what the suite covers, per file.

use itertools::Itertools;
use serde_json::json;

use super::context::note_uncommitted;
use super::flags::{ProjectFlags, layer};
use super::{Context, Exit, print, print_json};
use crate::coverage::Coverage;
use crate::error::Result;
use crate::journal::{Journal, RepoPath, Totals};
use crate::languages::{self, Foreign};
use crate::project::{self, Project, Unit};
use crate::rank::RankInput;
use crate::settings::{Layer, Settings};
use crate::workspace::Repo;

const PATHS_NAMED: usize = 5;

#[derive(Debug, clap::Args)]
pub struct Args {
    /// Files or folders to show [default: the folder that you are in]
    paths: Vec<camino::Utf8PathBuf>,
    #[command(flatten)]
    project: ProjectFlags,
}

/// Coverage of the last commit, and the project if it had to be run for it.
pub struct Measured {
    pub coverage: Coverage,
    pub project: Option<Project>,
    /// How many tests passed, if they were run.
    pub tests: Option<usize>,
}

impl Measured {
    pub fn rank_input<'a>(
        &'a self,
        repo: &'a Repo,
        commit: &'a str,
        files: &'a [RepoPath],
        scope: &'a [RepoPath],
        settings: &'a Settings,
    ) -> RankInput<'a> {
        RankInput {
            repo,
            commit,
            root: (self.project.as_ref()).map_or(&repo.root, |project| project.tree.root()),
            files,
            coverage: &self.coverage,
            scope,
            settings,
        }
    }
}

/// The first few of `paths`, and how many more there are.
pub fn some_of<'a>(paths: impl IntoIterator<Item = &'a RepoPath>) -> String {
    let mut paths = paths.into_iter();
    let named = paths.by_ref().take(PATHS_NAMED).join(", ");
    match paths.count() {
        0 => named,
        more => format!("{named} and {more} more"),
    }
}

/// Says which files in a known language are not the project's own.
pub fn note_uncounted(repo: &Repo, scope: &[RepoPath], journal: &Journal) -> Result<()> {
    let files = repo.files(&repo.head()?)?;
    let foreign = Foreign::among(&files, &repo.root, &repo.root);
    let code = files.iter().filter(|path| languages::of(path).is_some());
    let uncounted = code.filter_map(|path| Some((foreign.reason(path, scope)?, path)));
    for (reason, paths) in uncounted.into_group_map().into_iter().sorted() {
        journal.notice(format!("not counted, as {reason}: {}", some_of(paths)))?;
    }
    Ok(())
}

/// Reads the report that the user named, or else runs the suite.
pub fn measure(
    context: &Context,
    repo: &Repo,
    flags: &Layer,
    settings: &Settings,
    scope: &[RepoPath],
    journal: &Journal,
) -> Result<Measured> {
    let head = repo.head()?;
    let flags = context.flags(flags.clone());
    let typed = flags.contains_key("coverage_report");
    let has_command = if typed {
        flags.contains_key("coverage_command")
    } else {
        settings.coverage_command.is_some()
    };
    if let Some(report) = settings.coverage_report.as_ref().filter(|_| !has_command) {
        let report = if typed {
            context.absolute(report)
        } else {
            repo.root.join(report)
        };
        return Ok(Measured {
            coverage: project::read_ready_report(repo, &head, &report, scope, journal)?,
            project: None,
            tests: None,
        });
    }
    note_uncommitted(repo, journal, "commit it to have it measured")?;
    let mut project = Project::open(repo, &head, settings, scope, journal)?;
    journal.notice(format!(
        "running {}",
        project.units.iter().map(Unit::label).join("; ")
    ))?;
    let baseline = project.measure(journal)?;
    if baseline.coverage.totals().lines.0 == 0 {
        project.check_canary(&baseline)?;
    }
    project.load(&[])?;
    Ok(Measured {
        tests: Some(baseline.cases()),
        coverage: baseline.coverage,
        project: Some(project),
    })
}

pub fn run(context: &Context, args: &Args) -> Result<Exit> {
    let (repo, journal, flags) = (context.repo()?, context.journal(), layer(&args.project));
    let settings = context.settings(&repo, flags.clone(), &journal)?;
    let scope = context.scope_paths(&repo, &repo.head()?, &args.paths)?;
    let mut files = measure(context, &repo, &flags, &settings, &scope, &journal)?
        .coverage
        .totals_by_file();
    note_uncounted(&repo, &scope, &journal)?;
    files.retain(|path, _| {
        args.paths.is_empty() || scope.is_empty() || scope.iter().any(|part| path.starts_with(part))
    });
    let total: Totals = files.values().copied().sum();
    if context.globals.json {
        let files = files.iter().map(
            |(path, file)| json!({"path": path, "lines": file.lines, "branches": file.branches}),
        );
        print_json(&json!({"total": total, "files": files.collect_vec()}));
        return Ok(Exit::Done);
    }
    let width = files
        .keys()
        .map(|path| path.as_str().chars().count())
        .max()
        .unwrap_or(0)
        .max(5);
    let row = |name: &str, lines: &str, branches: &str| {
        format!("{name:<width$}  {lines:>20}  {branches:>20}")
    };
    let rows = files
        .iter()
        .map(|(path, file)| (path.as_str(), file))
        .chain([("total", &total)]);
    let rows = rows.map(|(name, file)| row(name, &share(Some(file.lines)), &share(file.branches)));
    print(
        &[row("file", "lines", "branches")]
            .into_iter()
            .chain(rows)
            .join("\n"),
    );
    Ok(Exit::Done)
}

fn share(counts: Option<(u64, u64)>) -> String {
    match counts {
        None => "not reported".into(),
        Some((_, 0)) => "none".into(),
        Some((hit, total)) => format!("{hit}/{total} {:>5.1}%", 100.0 * hit as f64 / total as f64),
    }
}
