//! Chooses the targets, and says why. Never runs project code.

mod history;
mod score;
mod skip;
mod survey;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, HashMap};

use camino::Utf8Path;

use crate::coverage::Coverage;
use crate::error::Result;
use crate::journal::{Factors, RankedTarget, Ranking, RepoPath, SkippedFile, Totals};
use crate::settings::Settings;
use crate::workspace::{Repo, text};
use history::History;
use survey::Surveyed;
pub use survey::own_source;

pub struct RankInput<'a> {
    pub repo: &'a Repo,
    pub commit: &'a str,
    /// Where the files are read from: a worktree, or the user's checkout.
    pub root: &'a Utf8Path,
    pub files: &'a [RepoPath],
    pub coverage: &'a Coverage,
    /// Files and folders to rank; empty means all. A file that is named is not skipped as config.
    pub scope: &'a [RepoPath],
    pub settings: &'a Settings,
}

pub struct Ranked {
    pub ranking: Ranking,
    pub warnings: Vec<String>,
    /// For each target, the source files that import it.
    pub importers: BTreeMap<RepoPath, Vec<RepoPath>>,
}

/// Why no patch may touch a source file, though it may be new or have nothing to test.
pub fn not_ours_to_change(input: &RankInput, path: &Utf8Path) -> Result<Option<&'static str>> {
    let rules = skip::Rules::new(input)?;
    let in_scope = input.scope.is_empty() || input.scope.iter().any(|it| path.starts_with(it));
    let is_committed = input.files.iter().any(|it| it == path);
    let text = is_committed.then(|| text::read(&input.root.join(path)).ok());
    Ok((!in_scope)
        .then_some("outside the paths that were given")
        .or(rules.excludes(path).then_some("excluded"))
        .or(rules.by_origin(path, input.scope))
        .or(text.flatten().as_deref().and_then(skip::by_text)))
}

pub fn rank(input: &RankInput) -> Result<Ranked> {
    let (history, files) = rayon::join(
        || History::read(input.repo, input.commit),
        || survey::all(input),
    );
    let files = files?;
    let mut warnings = Vec::new();
    let history = history
        .inspect_err(|cause| warnings.push(format!("churn is unknown: {cause}")))
        .ok();
    let graph = ImportGraph::new(&files);
    let (mut ranking, mut importers) = (Ranking::default(), BTreeMap::new());
    for file in &files {
        let path = file.path.to_owned();
        match &file.verdict {
            None => {}
            Some(Err(reason)) => ranking.skipped.push(SkippedFile {
                path,
                reason: reason.clone(),
            }),
            Some(Ok(logic)) => {
                let direct: Vec<_> = graph
                    .importers(file.path)
                    .iter()
                    .map(|by| by.path.to_owned())
                    .collect();
                let factors = Factors {
                    coverage: logic.coverage,
                    untested_branches: logic.untested_branches,
                    churn: history.as_ref().map(|history| history.churn(file.path)),
                    density: logic.density,
                    importers: direct.len() as u32,
                };
                importers.insert(path.clone(), direct);
                ranking.targets.push(RankedTarget {
                    path,
                    score: score::score(
                        &factors,
                        logic.lines_to_test,
                        graph.indirect_importers(file.path),
                    ),
                    reason: score::reason(&factors, logic.measured),
                    factors,
                });
            }
        }
    }
    ranking.targets.sort_by(|a, b| {
        b.score
            .total_cmp(&a.score)
            .then_with(|| a.path.cmp(&b.path))
    });
    Ok(Ranked {
        ranking,
        warnings,
        importers,
    })
}

/// Source files with logic that a coverage report leaves out.
#[derive(Default)]
pub struct Unreported {
    /// Those that it could have held, with none of their lines hit.
    pub untested: BTreeMap<RepoPath, Totals>,
    /// Those for another platform, or in a language that it does not measure.
    pub unmeasurable: Vec<RepoPath>,
}

pub fn unreported(input: &RankInput) -> Result<Unreported> {
    let mut found = Unreported::default();
    for file in survey::all(input)? {
        match file.verdict {
            Some(Ok(logic)) if logic.unreported_lines > 0 => {
                let (lines, branches) = ((0, logic.unreported_lines), None);
                let totals = Totals { lines, branches };
                found.untested.insert(file.path.to_owned(), totals);
            }
            Some(Err(reason)) if [survey::NOT_BUILT, survey::NOT_REPORTED].contains(&&*reason) => {
                found.unmeasurable.push(file.path.to_owned());
            }
            _ => {}
        }
    }
    Ok(found)
}

/// For each file, those that import it.
struct ImportGraph<'a>(HashMap<&'a Utf8Path, Vec<&'a Surveyed<'a>>>);

impl<'a> ImportGraph<'a> {
    fn new(files: &'a [Surveyed]) -> Self {
        let mut graph: HashMap<_, Vec<_>> = HashMap::new();
        for file in files {
            for imported in &file.imports {
                graph.entry(imported.as_path()).or_default().push(file);
            }
        }
        Self(graph)
    }

    fn importers<'b>(&'b self, path: &'b Utf8Path) -> &'b [&'b Surveyed<'b>] {
        self.0.get(path).map_or(&[], Vec::as_slice)
    }

    /// Each importer shares its own importers among the files that it imports, so that a module
    /// behind a file of re-exports counts as widely used.
    fn indirect_importers(&self, path: &Utf8Path) -> f64 {
        let share = |by: &&Surveyed| self.importers(by.path).len() as f64 / by.imports.len() as f64;
        self.importers(path).iter().map(share).sum()
    }
}
