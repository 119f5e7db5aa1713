//! `tw-loop ratchet`: checks coverage against a floor that only rises.

mod floor;

use std::collections::BTreeMap;

use camino::{Utf8Path, Utf8PathBuf};
use itertools::Itertools;
use serde_json::json;

use self::floor::{Floor, Level};
use super::coverage::{Measured, measure, note_uncounted, some_of};
use super::flags::{ProjectFlags, layer};
use super::{Context, Exit, print, print_json};
use crate::coverage::Coverage;
use crate::error::{Error, Result};
use crate::journal::{Journal, RepoPath, Totals};
use crate::rank::{self, RankInput};
use crate::settings::Settings;
use crate::workspace::Repo;

#[derive(Debug, clap::Args)]
pub struct Args {
    /// Files or folders to give floors of their own
    #[arg(requires = "update")]
    paths: Vec<Utf8PathBuf>,
    /// Raise the floor to today's coverage, or start one
    #[arg(long)]
    update: bool,
    /// The floor file [default: tw-loop-floor.json at the root]
    #[arg(long, value_name = "FILE")]
    floor: Option<Utf8PathBuf>,
    #[command(flatten)]
    project: ProjectFlags,
}

pub fn run(context: &Context, args: &Args) -> Result<Exit> {
    let (repo, journal, flags) = (context.repo()?, context.journal(), layer(&args.project));
    let settings = context.settings(&repo, flags.clone(), &journal)?;
    let file = args.floor.as_ref().map_or_else(
        || repo.root.join(floor::FILE),
        |path| context.absolute(path),
    );
    let stored = file.exists().then(|| Floor::read(&file)).transpose()?;
    let mut floor = stored
        .clone()
        .or(args.update.then(Floor::zero))
        .ok_or_else(|| {
            Error::usage(format!("there is no floor in {file}"))
                .hint("start one with `tw-loop ratchet --update`, and commit it")
        })?;
    if !args.paths.is_empty() {
        for path in context.scope_paths(&repo, &repo.head()?, &args.paths)? {
            floor.watch(path);
        }
    }

    let measured = measure(context, &repo, &flags, &settings, &[], &journal)?;
    note_uncounted(&repo, &[], &journal)?;
    let unreported = unreported(&repo, &measured, &settings, &journal)?;
    let mut files = measured.coverage.totals_by_file();
    files.extend(unreported.clone());
    let lowered = lowered(&repo, &file, &floor)?;
    if !lowered.is_empty() {
        journal.warn(format!("the floor was lowered: {}", lowered.join("; ")))?;
    }
    // A ready report, or a command of the user's own, may not say how many tests ran.
    let counted = measured
        .tests
        .filter(|_| settings.coverage_command.is_none());
    let tested = counted.map_or(measured.coverage.totals().lines.0 > 0, |tests| tests > 0);
    let levels = floor.check(&files);
    let ok = tested && levels.iter().all(|level| level.ok);
    floor.raise(&files);
    let can_rise = ok && stored.as_ref() != Some(&floor);
    if can_rise && args.update {
        floor.write(&file)?;
    }

    if context.globals.json {
        print_json(
            &json!({"ok": ok, "tested": tested, "updated": can_rise && args.update, "levels": levels,
            "unreported": unreported.keys().collect_vec(), "lowered": lowered}),
        );
    } else {
        let verdict = match (ok, can_rise) {
            _ if !tested => "no test passed, which is a failure at any floor".to_owned(),
            (false, _) => {
                "the floor is not met; `tw-loop rank` shows where tests are missing".to_owned()
            }
            (true, true) if args.update => format!("raised the floor in {file}; commit it"),
            (true, true) => {
                "the floor holds, and `tw-loop ratchet --update` would raise it".to_owned()
            }
            (true, false) => "the floor holds".to_owned(),
        };
        print(&levels.iter().map(describe).chain([verdict]).join("\n"));
    }
    Ok(if ok { Exit::Done } else { Exit::Refused })
}

/// The source files that the measurement left out, which must not help to meet a floor.
fn unreported(
    repo: &Repo,
    measured: &Measured,
    settings: &Settings,
    journal: &Journal,
) -> Result<BTreeMap<RepoPath, Totals>> {
    let head = repo.head()?;
    let files = repo.files(&head)?;
    let input = measured.rank_input(repo, &head, &files, &[], settings);
    let project = measured.project.as_ref();
    let found = match project.filter(|_| settings.coverage_command.is_none()) {
        None => rank::unreported(&input)?,
        // A detected runner leaves out only what its settings say, if it runs at all.
        Some(project) => rank::unreported(&RankInput {
            files: &project.left_out,
            coverage: &Coverage::default(),
            ..input
        })?,
    };
    if !found.untested.is_empty() {
        journal.warn(format!(
            "counted as untested, since the coverage report leaves them out: {}; \
             have them measured, or list them in the `exclude` setting",
            some_of(found.untested.keys())
        ))?;
    }
    if !found.unmeasurable.is_empty() {
        journal.notice(format!(
            "not counted, as the report is of another language or platform: {}",
            some_of(&found.unmeasurable)
        ))?;
    }
    Ok(found.untested)
}

/// How `floor` is lower than at the last commit, at its parent, or where the branch began.
fn lowered(repo: &Repo, file: &Utf8Path, floor: &Floor) -> Result<Vec<String>> {
    let file = file.canonicalize_utf8().unwrap_or_else(|_| file.into());
    let Ok(path) = file.strip_prefix(&repo.root) else {
        return Ok(vec![]);
    };
    let forks = [
        "origin/HEAD",
        "origin/main",
        "origin/master",
        "main",
        "master",
    ]
    .into_iter()
    .find_map(|branch| repo.git_output(&["merge-base", "HEAD", branch]).ok());
    let recent = ["HEAD", "HEAD^"].map(|name| repo.resolve(name).ok());
    let mut lowered = vec![];
    for commit in recent.into_iter().chain([forks]).flatten() {
        let text = repo.read(&commit, path)?;
        let earlier = text.and_then(|text| Floor::parse(&text, path).ok());
        lowered.extend(earlier.iter().flat_map(|it| floor.lowered_from(it)));
    }
    Ok(lowered.into_iter().unique().collect())
}

fn describe(level: &Level) -> String {
    let (name, floor) = (
        level.path.as_ref().map_or("total", |path| path.as_str()),
        level.floor,
    );
    match level.coverage {
        None => format!(
            "{name}: nothing there is measured; if it is gone, take it out of the floor file"
        ),
        Some(now) if level.ok => format!("{name}: {now:.2}%, floor {floor:.2}%"),
        Some(now) => format!("{name}: {now:.2}%, below the floor of {floor:.2}%"),
    }
}
