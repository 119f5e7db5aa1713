//! The map that one run leaves for the next, which traces only the parts that a change may have touched.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::time::Duration;

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::Planted;
use super::map::{Map, Part, Piece};
use super::prints::{Print, Prints, Way, print, shared_whole};
use crate::coverage::Coverage;
use crate::error::Result;
use crate::journal::{RepoPath, TestId};

const SUBJECT: &str = "map";

/// Its lists of numbers are places in `ways`, since most parts take the same ways as others.
#[derive(Serialize, Deserialize)]
struct Stored {
    shape: Print,
    functions: Vec<Print>,
    test_files: BTreeMap<RepoPath, Option<Print>>,
    ways: Vec<Way>,
    loading: Vec<usize>,
    shared: Vec<usize>,
    parts: Vec<StoredPart>,
    passes_in_any_order: bool,
    elapsed: Duration,
    is_residents: bool,
}

#[derive(Serialize, Deserialize)]
struct StoredPart {
    piece: Piece,
    tests: Vec<TestId>,
    ways: Vec<usize>,
    elapsed: Duration,
}

/// What still holds of the last run's map.
pub struct KeptMap {
    /// Cases, or else files. Neither their own file has changed, nor a function that they run.
    pub standing: Vec<Part>,
    /// The files of the other parts.
    pub stale_files: BTreeSet<RepoPath>,
    pub has_cases: bool,
    /// `None` if a test file has changed, which may run something else as it loads.
    pub loading: Option<Coverage>,
    pub shared: Coverage,
    pub passes_in_any_order: bool,
    /// Of the whole suite.
    pub elapsed: Duration,
    /// A resident ran the whole suite, and it passed.
    pub is_residents: bool,
    /// The functions that the other parts ran.
    touched: HashSet<usize>,
}

impl KeptMap {
    /// `None` if any part may now run other lines than it did.
    pub fn recall(prints: &Prints) -> Result<Option<Self>> {
        let Some(stored) = prints.memo(SUBJECT).recall::<Stored>() else {
            return Ok(None);
        };
        if stored.shape != shape(prints, &stored.test_files.keys().collect())? {
            return Ok(None);
        }
        let ways = |places: &[usize]| {
            let ways = places.iter().filter_map(|at| stored.ways.get(*at));
            ways.collect_vec().into_iter()
        };
        let is_changed = |it: usize| stored.functions.get(it) != prints.of_functions.get(it);
        let runs_a_change = |places: &[usize]| ways(places).any(|(it, _)| is_changed(*it));
        // Whoever runs one that no part was seen to run does so unseen, as in another process.
        let seen: HashSet<usize> = stored.ways.iter().map(|(it, _)| *it).collect();
        if (0..stored.functions.len()).any(|it| is_changed(it) && !seen.contains(&it))
            || runs_a_change(&stored.loading)
            || shared_whole(ways(&stored.shared), &stored.ways)
                .into_iter()
                .any(is_changed)
        {
            return Ok(None);
        }
        let edited = (stored.test_files.iter()).filter(|(file, it)| prints.of_file(file) != **it);
        let edited: HashSet<_> = edited.map(|(file, _)| file).collect();
        let stale = stored.parts.iter().filter(|part| {
            runs_a_change(&part.ways) || part.tests.iter().any(|it| edited.contains(&it.file))
        });
        let stale = stale.collect_vec();
        // Cases of one name cannot be told apart.
        let stale_names: HashSet<_> = stale.iter().map(|it| it.name()).collect();
        let standing = (stored.parts.iter()).filter(|it| !stale_names.contains(&it.name()));
        let standing = standing.map(|part| Part {
            piece: part.piece.clone(),
            tests: part.tests.clone(),
            covered: Some(prints.coverage(ways(&part.ways))),
            elapsed: part.elapsed,
        });
        let stale_tests = stale.iter().filter_map(|it| it.tests.first());
        let touched = stale.iter().flat_map(|it| ways(&it.ways));
        Ok(Some(Self {
            standing: standing.collect(),
            stale_files: stale_tests.map(|it| it.file.clone()).collect(),
            has_cases: stored.parts.iter().any(|it| it.piece.is_case()),
            loading: (edited.is_empty()).then(|| prints.coverage(ways(&stored.loading))),
            shared: prints.coverage(ways(&stored.shared).filter(|(it, _)| !is_changed(*it))),
            passes_in_any_order: stored.passes_in_any_order,
            elapsed: stored.elapsed,
            is_residents: stored.is_residents,
            touched: touched.map(|(it, _)| *it).collect(),
        }))
    }

    /// Whether a mutant's verdict may have to be reached again.
    pub fn touches(&self, prints: &Prints, planted: Planted) -> bool {
        (prints.holder(planted)).is_some_and(|(it, _)| self.touched.contains(&it))
    }

    pub fn keep(prints: &Prints, map: &Map, is_residents: bool) -> Result<()> {
        let mut places: HashMap<Way, usize> = HashMap::new();
        let mut place_all = |covered: &Coverage| {
            let ways = prints.ways(covered).into_iter().map(|way| {
                let next = places.len();
                *places.entry(way).or_insert(next)
            });
            ways.collect_vec()
        };
        let (loading, shared) = (place_all(&map.loading), place_all(&map.shared));
        let parts = map.finest().map(|at| {
            let part = &map.parts[at];
            Some(StoredPart {
                piece: part.piece.clone(),
                tests: part.tests.clone(),
                ways: place_all(part.covered.as_ref()?),
                elapsed: part.elapsed,
            })
        });
        let Some(parts) = parts.collect() else {
            return Self::forget(prints);
        };
        let files = map.test_files();
        let ways = places.into_iter().sorted_by_key(|(_, at)| *at);
        prints.memo(SUBJECT).keep(&Stored {
            shape: shape(prints, &files)?,
            functions: prints.of_functions.clone(),
            test_files: (files.iter().map(|&it| (it.clone(), prints.of_file(it)))).collect(),
            ways: ways.map(|(way, _)| way).collect(),
            loading,
            shared,
            parts,
            passes_in_any_order: map.passes_in_any_order,
            elapsed: map.record.elapsed,
            is_residents,
        })
    }

    pub fn forget(prints: &Prints) -> Result<()> {
        prints.memo(SUBJECT).keep(&())
    }
}

impl StoredPart {
    fn name(&self) -> (Option<&TestId>, Option<&String>) {
        (self.tests.first(), self.piece.row())
    }
}

/// A new function may be called by code that has not changed, as an override or a hook is.
fn shape(prints: &Prints, test_files: &BTreeSet<&RepoPath>) -> Result<Print> {
    Ok(print((
        prints.of_frame(test_files)?,
        prints.of_signatures(),
    )))
}
