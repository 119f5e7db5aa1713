//! `green`: asks for source until the given tests and the suite pass, and commits it.

use itertools::Itertools;

use crate::error::Result;
use crate::gate::{Frozen, Gate, decided, headline};
use crate::journal::{Edit, Journal, PROOF_TRAILER, Refusal, RepoPath};
use crate::languages;
use crate::llm::Tapes;
use crate::project::{Baseline, Project, no_runner};
use crate::session::{inert, new_implementer};
use crate::settings::Settings;
use crate::workspace::Repo;
use crate::writer::{Assignment, Prompts};

/// Tries when `max_iterations` sets no limit.
const MOST_TRIES: u32 = 50;

#[derive(Debug, Default, serde::Serialize)]
pub struct Greened {
    pub commit: Option<String>,
    /// The tests that now pass.
    pub tests: Vec<String>,
    pub files: Vec<RepoPath>,
    /// Why the tests were not taken on, or why each try was turned down.
    pub refusals: Vec<Refusal>,
}

/// `base` holds `tests`.
pub fn green(
    repo: &Repo,
    base: &str,
    tests: &[Edit],
    settings: &Settings,
    journal: &Journal,
    tapes: Tapes,
) -> Result<Greened> {
    let implementer = new_implementer(repo, base, settings, journal, tapes)?;
    let prompts = Prompts::load(repo, base)?;
    let paths = tests.iter().map(|test| test.path.clone()).collect_vec();
    let project = Project::open(repo, base, settings, &paths, journal)?;
    let unit = paths
        .iter()
        .map(|path| project.unit_of(path))
        .all_equal_value()
        .ok()
        .flatten()
        .ok_or_else(|| no_runner(&paths))?;
    let language = paths
        .iter()
        .find_map(|path| languages::of(path))
        .ok_or_else(|| no_runner(&paths))?;
    let frozen = Frozen {
        unit,
        language,
        files: tests,
    };
    let baseline = Baseline {
        suites: vec![frozen.suite_before(&project)?; project.units.len()],
        ..Baseline::default()
    };
    let gate = Gate {
        project: &project,
        baseline: &baseline,
    };
    let failure = match decided(gate.confirm_red(&frozen))? {
        Ok(failure) => failure,
        Err(refusal) => {
            return Ok(Greened {
                refusals: vec![refusal],
                ..Greened::default()
            });
        }
    };
    journal.notice(format!("red: {}", headline(&failure)))?;

    let mut refused: Vec<(Vec<Edit>, Refusal)> = vec![];
    let mut result = Greened::default();
    for attempt in 1..=if settings.max_iterations == 0 {
        MOST_TRIES
    } else {
        settings.max_iterations
    } {
        project.load(&[])?;
        let assignment = Assignment {
            tree: &project.tree,
            language,
            tests,
            failure: &failure,
            refused: &refused,
            settings,
        };
        let edits = implementer.implement(&assignment, &assignment.prompt(&prompts)?)?;
        match decided(gate.prove_green(&frozen, edits.clone()))? {
            Ok(done) => {
                let message = format!(
                    "feat: make {} pass\n\nRed before:\n\n    {}\n\nGreen now, with the tests unchanged, and so is the suite.\n\n{PROOF_TRAILER} green\n",
                    inert(&paths.iter().join(", ")),
                    inert(&headline(&failure))
                );
                result.commit = Some(repo.write_commit(base, done.edits(), &message)?);
                result.tests = done.tests().to_vec();
                result.files = done.edits().iter().map(|edit| edit.path.clone()).collect();
                break;
            }
            Err(refusal) => {
                journal.notice(format!(
                    "try {attempt}: {}: {}",
                    refusal.kind,
                    headline(&refusal.detail)
                ))?;
                let repeats = refused
                    .iter()
                    .filter(|(_, earlier)| *earlier == refusal)
                    .count();
                refused.push((edits, refusal));
                if repeats >= settings.patience as usize {
                    break;
                }
            }
        }
    }
    result.refusals = refused.into_iter().map(|(_, refusal)| refusal).collect();
    Ok(result)
}
