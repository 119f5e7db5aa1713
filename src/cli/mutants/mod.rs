//! `tw-loop mutants`: what the suite misses, and which tests are weak.

mod output;

use std::fs;
use std::time::{Duration, Instant};

use camino::{Utf8Path, Utf8PathBuf};
use indicatif::ProgressBar;
use itertools::Itertools;
use rayon::prelude::*;

use self::output::Outcome;
use super::flags::{ProjectFlags, layer};
use super::{Context, Exit, print, print_json};
use crate::coverage::Coverage;
use crate::error::{Context as _, Result};
use crate::gate::mutation::{Findings, Inquiry, Progress, Source};
use crate::journal::{Journal, RepoPath};
use crate::project::{Baseline, Project, Unit};
use crate::rank::{RankInput, own_source};
use crate::session::Scope;

#[derive(Debug, clap::Args, serde::Serialize)]
pub struct Args {
    /// Source to mutate, or tests to judge: files or folders [default: the folder that you are in]
    #[serde(skip)]
    paths: Vec<Utf8PathBuf>,
    /// Take only the functions and test files that changed since REF
    #[arg(long, value_name = "REF")]
    #[serde(skip)]
    since: Option<String>,
    /// Where the HTML report goes [default: under the git directory]
    #[arg(long, value_name = "FILE")]
    #[serde(skip)]
    html: Option<Utf8PathBuf>,
    /// Write each mutant as a patch, in DIR/caught and DIR/missed
    #[arg(long, value_name = "DIR")]
    #[serde(skip)]
    patches: Option<Utf8PathBuf>,
    /// Judge everything anew, as after a dependency has changed
    #[arg(long)]
    #[serde(skip)]
    fresh: bool,
    /// Mutants to run at once; 0 for one a core, up to four [default: 0]
    #[arg(long, short, value_name = "N")]
    jobs: Option<usize>,
    #[command(flatten)]
    #[serde(flatten)]
    project: ProjectFlags,
}

pub fn run(context: &Context, args: &Args) -> Result<Exit> {
    let (repo, journal, started) = (context.repo()?, context.journal(), Instant::now());
    let settings = context.settings(&repo, layer(args), &journal)?;
    let commit = repo.snapshot_of_checkout(&repo.head()?)?;
    let paths = context.scope_paths(&repo, &commit, &args.paths)?;
    let scope = Scope::new(&repo, &commit, paths, None, args.since.as_deref())?;
    let mut project = Project::open(&repo, &commit, &settings, &scope.paths, &journal)?;
    let modules = own_source(&RankInput {
        repo: &repo,
        commit: &commit,
        root: project.tree.root(),
        files: project.tree.files(),
        coverage: &Coverage::default(),
        scope: &scope.paths,
        settings: &settings,
    })?;
    let sources = modules.into_iter().map(Source::new).collect_vec();
    let labels = project.units.iter().map(Unit::label).join("; ");
    journal.notice(format!("running {labels}"))?;

    let bar = match context.globals.quiet {
        true => ProgressBar::hidden(),
        false => ProgressBar::new_spinner(),
    };
    bar.enable_steady_tick(Duration::from_millis(200));
    let survey = Survey {
        sources: &sources,
        scope: &scope,
        reuses: !args.fresh,
        journal: &journal,
        progress: &|what, done, all| match all {
            0 => bar.set_message(what),
            _ => bar.set_message(format!("{what}: {done} of {all}")),
        },
    };
    let outcome = match survey.all_units(&project, None)? {
        Some(outcome) => outcome,
        None => {
            let baseline = project.measure(&journal)?;
            baseline.check_grammar()?;
            if baseline.coverage.totals().lines.0 == 0 {
                project.check_canary(&baseline)?;
            }
            survey
                .all_units(&project, Some(&baseline))?
                .unwrap_or_default()
        }
    };
    bar.finish_and_clear();

    let page = (args.html.as_ref()).map_or_else(
        || repo.git_dir.join("tw-loop/mutants.html"),
        |file| context.absolute(file),
    );
    match context.globals.json {
        true => print_json(&outcome.json()),
        false => print(&outcome.text(&page, started.elapsed())),
    }
    write(&page, &outcome.html()?)?;
    if let Some(folder) = &args.patches {
        (outcome.patches())
            .try_for_each(|(name, patch)| write(&context.absolute(folder).join(name), &patch))?;
    }
    Ok(Exit::Done)
}

fn write(file: &Utf8Path, text: &str) -> Result<()> {
    let folder = file.parent().map_or(Ok(()), fs::create_dir_all);
    (folder.and_then(|()| fs::write(file, text))).cannot(format!("write {file}"))
}

struct Survey<'a> {
    sources: &'a [Source],
    scope: &'a Scope,
    reuses: bool,
    journal: &'a Journal,
    progress: Progress<'a>,
}

impl<'a> Survey<'a> {
    /// `None` asks for a `baseline`.
    fn all_units(
        &self,
        project: &Project,
        baseline: Option<&Baseline>,
    ) -> Result<Option<Outcome<'a>>> {
        let mut outcome = Outcome::default();
        for unit in 0..project.units.len() {
            match self.unit(project, unit, baseline)? {
                Some(findings) => outcome.add(findings),
                None => return Ok(None),
            }
        }
        Ok(Some(outcome))
    }

    fn unit(
        &self,
        project: &Project,
        unit: usize,
        baseline: Option<&Baseline>,
    ) -> Result<Option<Findings<'a>>> {
        let is_asked =
            |path: &RepoPath| project.unit_of(path) == Some(unit) && self.scope.holds(path);
        // No test can fail for a file that the build leaves out, such as one for another system.
        let is_built = |path: &RepoPath| {
            let is_compiled = crate::languages::of(path).is_some_and(|it| it.is_compiled());
            !baseline.is_some_and(|it| {
                is_compiled && project.why_unmeasurable(path, &it.coverage).is_some()
            })
        };
        let asked = (self.sources.par_iter())
            .filter(|it| is_asked(&it.module.path) && is_built(&it.module.path));
        let mutants = asked.flat_map_iter(|source| {
            let untouched = self.scope.untouched_functions(&source.module);
            (source.mutants()).filter(move |it| !untouched.contains(&it.mutant.function))
        });
        let mutants: Vec<_> = mutants.collect();
        let files = project.tree.files().iter().filter(|it| is_asked(it));
        let files = files.cloned().collect_vec();
        if files.is_empty() {
            return Ok(Some(Findings::default()));
        }
        let inquiry = Inquiry {
            project,
            unit,
            scope: &self.scope.paths,
            sources: self.sources,
            mutants: &mutants,
            test_files: (!self.scope.is_everything()).then_some(&files),
            reuses: self.reuses,
            journal: self.journal,
            progress: self.progress,
        };
        inquiry.run(baseline)
    }
}
