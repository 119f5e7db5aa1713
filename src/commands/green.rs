//! `green`: asks for source until the given tests and every suite pass, and commits it.

use itertools::Itertools;

use crate::error::Result;
use crate::gate::{Frozen, Gate, Implemented, decided, headline, suites_as_they_are};
use crate::journal::{Edit, Journal, PROOF_TRAILER, Refusal, RepoPath};
use crate::languages;
use crate::llm::Tapes;
use crate::project::{Project, no_runner};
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
    let language =
        (paths.iter().find_map(|it| languages::of(it))).ok_or_else(|| no_runner(&paths))?;
    // Source can break any package; the tests' own counts even if it lies among the examples.
    let scope = [&paths[..], &[RepoPath::new()]].concat();
    let project = &Project::open(repo, base, settings, &scope, journal)?;
    let baseline = &suites_as_they_are(project)?;
    let gate = Gate { project, baseline };
    let frozen = match decided(gate.freeze(tests))? {
        Ok(frozen) => frozen,
        Err(refusal) => {
            return Ok(Greened {
                refusals: vec![refusal],
                ..Greened::default()
            });
        }
    };
    journal.notice(format!("red: {}", headline(&frozen.failure)))?;

    let (done, refusals) = keep_trying(gate, &frozen, journal, |refused| {
        project.load(&[])?;
        let assignment = Assignment {
            tree: &project.tree,
            language,
            tests,
            failure: &frozen.failure,
            refused,
            settings,
        };
        implementer.implement(&assignment, &assignment.prompt(&prompts)?)
    })?;
    let mut result = Greened {
        refusals,
        ..Greened::default()
    };
    if let Some(done) = done {
        result.commit = Some(commit(repo, base, &paths, &frozen, &done)?);
        result.tests = done.tests().to_vec();
        result.files = done.patch().iter().map(|edit| edit.path.clone()).collect();
    }
    Ok(result)
}

/// `ask`s for patches until one is proven, the tries run out, or one refusal keeps coming.
fn keep_trying(
    gate: Gate,
    frozen: &Frozen,
    journal: &Journal,
    ask: impl Fn(&[(Vec<Edit>, Refusal)]) -> Result<Vec<Edit>>,
) -> Result<(Option<Implemented>, Vec<Refusal>)> {
    let settings = &gate.project.settings;
    let tries = Some(settings.max_iterations).filter(|tries| *tries > 0);
    let (mut done, mut refused) = (None, vec![]);
    for attempt in 1..=tries.unwrap_or(MOST_TRIES) {
        let patch = ask(&refused)?;
        let refusal = match decided(gate.prove_green(frozen, &patch))? {
            Ok(implemented) => {
                done = Some(implemented);
                break;
            }
            Err(refusal) => refusal,
        };
        let (kind, detail) = (refusal.kind, headline(&refusal.detail));
        journal.notice(format!("try {attempt}: {kind}: {detail}"))?;
        let repeats = refused.iter().filter(|(_, it)| *it == refusal).count();
        refused.push((patch, refusal));
        if repeats >= settings.patience as usize {
            break;
        }
    }
    Ok((done, refused.into_iter().map(|(_, it)| it).collect()))
}

fn commit(
    repo: &Repo,
    base: &str,
    tests: &[RepoPath],
    red: &Frozen,
    green: &Implemented,
) -> Result<String> {
    let message = format!(
        "feat: make {} pass\n\nRed before:\n\n    {}\n\nGreen now, with the tests unchanged, and so is the suite.\n\n{PROOF_TRAILER} green\n",
        inert(&tests.iter().join(", ")),
        inert(&headline(&red.failure))
    );
    repo.write_commit(base, green.patch(), &message)
}
