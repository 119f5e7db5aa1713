//! The parts in which a suite can run, and the lines that each reaches.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::ops::Range;
use std::sync::OnceLock;
use std::time::Duration;

use camino::Utf8Path;
use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::{Catcher, Planted};
use crate::coverage::Coverage;
use crate::gate::mutant::is_reached;
use crate::journal::{RepoPath, TestId};
use crate::project::SuiteRecord;
use crate::runner::TestResult;

/// What a mutant that loops for ever costs at least: of processor time, and by the clock.
const MIN_CASE_LIMIT: Duration = Duration::from_millis(500);
const MIN_FILE_LIMIT: Duration = Duration::from_secs(1);
/// And one that is known to have done so.
const MIN_KNOWN_LIMIT: Duration = Duration::from_millis(100);

#[derive(Clone, Serialize, Deserialize)]
pub enum Piece {
    /// As the resident numbers it.
    Case {
        number: usize,
        row: Option<String>,
    },
    File(RepoPath),
    Suite,
}

impl Piece {
    pub fn is_case(&self) -> bool {
        matches!(self, Self::Case { .. })
    }

    pub fn row(&self) -> Option<&String> {
        match self {
            Self::Case { row, .. } => row.as_ref(),
            _ => None,
        }
    }
}

#[derive(Clone)]
pub struct Part {
    pub piece: Piece,
    /// Those that pass today.
    pub tests: Vec<TestId>,
    /// `None` if it was not traced.
    pub covered: Option<Coverage>,
    pub elapsed: Duration,
}

impl Part {
    pub fn untraced(piece: Piece, tests: Vec<TestId>) -> Self {
        Self {
            piece,
            tests,
            covered: None,
            elapsed: Duration::ZERO,
        }
    }

    pub fn file(&self) -> Option<&RepoPath> {
        match &self.piece {
            Piece::Case { .. } => self.tests.first().map(|test| &test.file),
            Piece::File(file) => Some(file),
            Piece::Suite => None,
        }
    }

    /// The lines that it runs of a mutant's function.
    pub fn way_through(&self, Planted { module, mutant }: Planted) -> impl Iterator<Item = u32> {
        let file = self
            .covered
            .as_ref()
            .and_then(|it| it.files.get(&module.path));
        let lines = (file.zip(module.function_at(mutant.line)))
            .map(|(file, function)| file.lines.range(function.body_lines.clone()));
        let ran = lines.into_iter().flatten().filter(|(_, ran)| **ran);
        ran.map(|(line, _)| *line)
    }

    pub fn gave(&self, result: &TestResult) -> bool {
        let Piece::Case { row, .. } = &self.piece else {
            return self.file().is_none_or(|file| *file == result.id.file);
        };
        // A subtest's name follows that of its row.
        let is_its = |row: &String| {
            let rest = (result.case.as_ref()).and_then(|case| case.strip_prefix(row));
            rest.is_some_and(|rest| rest.is_empty() || rest.starts_with(' '))
        };
        self.tests.contains(&result.id) && row.as_ref().is_none_or(is_its)
    }
}

/// A part is known by its place in `parts`.
pub struct Map {
    pub record: SuiteRecord,
    /// The whole suite, then each file, then each case if there are any.
    pub parts: Vec<Part>,
    /// What runs before the first case, and only in a plain run again.
    pub loading: Coverage,
    /// Lines whose result cases share, as through a cache: which case runs them depends on the order.
    pub shared: Coverage,
    /// Whether the cases have also passed backwards.
    pub passes_in_any_order: bool,
    /// What the suite runs, where its parts were not traced.
    pub overall: Option<Coverage>,
    /// For a run that no resident serves, which may have to build.
    pub plain_limit: Duration,
    /// A case that runs alone may have to do the set-up that the slowest one did for all.
    slowest_case: Duration,
    by_test: OnceLock<HashMap<TestId, Vec<usize>>>,
}

pub const SUITE: usize = 0;

impl Map {
    pub fn untraced(record: &SuiteRecord, test_limit: Duration) -> Self {
        let tests = || record.passing.iter().cloned();
        let by_file = tests().chunk_by(|test| test.file.clone());
        let files = (by_file.into_iter())
            .map(|(file, tests)| Part::untraced(Piece::File(file), tests.collect()));
        let suite = Part::untraced(Piece::Suite, tests().collect());
        Self {
            parts: [suite].into_iter().chain(files).collect(),
            loading: Coverage::default(),
            shared: Coverage::default(),
            passes_in_any_order: false,
            overall: None,
            plain_limit: test_limit.max(record.elapsed * 3),
            slowest_case: Duration::ZERO,
            record: record.clone(),
            by_test: OnceLock::new(),
        }
    }

    /// Takes those that pass, in the suite's order.
    pub fn add_cases(&mut self, cases: impl Iterator<Item = Part>) {
        let number = |part: &Part| match part.piece {
            Piece::Case { number, .. } => Some(number),
            _ => None,
        };
        for case in cases.sorted_by_key(number) {
            self.slowest_case = self.slowest_case.max(case.elapsed);
            if case.tests.iter().all(|it| self.record.passing.contains(it)) {
                self.parts.push(case);
            }
        }
    }

    pub fn has_cases(&self) -> bool {
        self.parts.last().is_some_and(|it| it.piece.is_case())
    }

    /// The cases, or else the files.
    pub fn finest(&self) -> Range<usize> {
        let first_case = self.parts.iter().position(|it| it.piece.is_case());
        first_case.unwrap_or(SUITE + 1)..self.parts.len()
    }

    pub fn test_files(&self) -> BTreeSet<&RepoPath> {
        self.record.passing.iter().map(|it| &it.file).collect()
    }

    /// The traced parts that run a mutant's line, or may share its result. `None` if any part may.
    pub fn reaching(&self, planted: Planted) -> Option<Vec<usize>> {
        if reaches(self.overall.as_ref().unwrap_or(&self.loading), planted) {
            return None;
        }
        let is_reaching =
            |part: &Part| part.covered.as_ref().is_some_and(|it| reaches(it, planted));
        let seen = self.parts.iter().positions(is_reaching).collect_vec();
        if !reaches(&self.shared, planted) {
            return Some(seen);
        }
        // Those that get its result from another case call the same function, or are its neighbours.
        let files: HashSet<_> = seen.iter().map(|at| self.parts[*at].file()).collect();
        let may_share = |part: &Part| {
            part.covered.is_some()
                && (files.contains(&part.file()) || part.way_through(planted).next().is_some())
        };
        Some(self.parts.iter().positions(may_share).collect())
    }

    /// What to run where nothing is traced: the likely files, and then the suite if it holds more.
    pub fn guess(&self, is_likely: impl Fn(&RepoPath) -> bool) -> Vec<usize> {
        let files = self
            .parts
            .iter()
            .enumerate()
            .filter_map(|(at, part)| match &part.piece {
                Piece::File(file) => Some((at, is_likely(file))),
                _ => None,
            });
        let (likely, others): (Vec<_>, Vec<_>) = files.partition(|(_, is_likely)| *is_likely);
        let likely = likely.into_iter().map(|(at, _)| at).collect_vec();
        let tests: usize = likely.iter().map(|at| self.parts[*at].tests.len()).sum();
        // A miss would run most tests twice, and a catch by the suite is soon traced to its case.
        if self.has_cases() && tests * 2 > self.parts[SUITE].tests.len() {
            return vec![SUITE];
        }
        let suite = (!others.is_empty() || likely.is_empty()).then_some(SUITE);
        likely.into_iter().chain(suite).collect()
    }

    /// The finest parts that hold each test.
    pub fn parts_by_test(&self) -> &HashMap<TestId, Vec<usize>> {
        self.by_test.get_or_init(|| {
            let of_part = |at: usize| self.parts[at].tests.iter().map(move |it| (it.clone(), at));
            self.finest().flat_map(of_part).into_group_map()
        })
    }

    /// The finest part that gave a result.
    pub fn giver(&self, result: &TestResult) -> Option<usize> {
        let parts = self.parts_by_test().get(&result.id)?;
        (parts.iter().copied()).find(|at| self.parts[*at].gave(result))
    }

    /// What to call a part that failed, in terms that outlast this map.
    pub fn catcher(&self, part: usize, failure: Option<&TestResult>) -> Catcher {
        let row = failure.map_or(Some(part), |it| self.giver(it));
        let row = row.and_then(|at| self.parts[at].piece.row().cloned());
        let part = &self.parts[part];
        match (failure, &part.piece, &part.tests[..]) {
            (Some(TestResult { id, .. }), ..) | (_, Piece::Case { .. }, [id]) => Catcher::Test {
                id: id.clone(),
                row,
            },
            (_, Piece::File(file), _) => Catcher::File(file.clone()),
            _ => Catcher::Suite,
        }
    }

    /// The finest parts that it stands for: all of its test, if the row is not known.
    pub fn parts_of(&self, catcher: &Catcher) -> Vec<usize> {
        match catcher {
            Catcher::Test { id, row } => {
                let all = self.parts_by_test().get(id).cloned().unwrap_or_default();
                let is_its = |at: &usize| self.parts[*at].piece.row() == row.as_ref();
                let its = all.iter().copied().filter(is_its).collect_vec();
                if its.is_empty() { all } else { its }
            }
            Catcher::File(file) => {
                let is_its = |at: &usize| self.parts[*at].file() == Some(file);
                self.finest().filter(is_its).collect()
            }
            Catcher::Loading => vec![],
            Catcher::Suite => vec![SUITE],
        }
    }

    /// How long a resident may take over these parts.
    pub fn resident_limit(&self, parts: &[usize], has_hung: bool) -> Duration {
        let usual: Duration = parts.iter().map(|at| self.parts[*at].elapsed).sum();
        let least = match parts.first().map(|at| &self.parts[*at].piece) {
            _ if has_hung => MIN_KNOWN_LIMIT,
            Some(Piece::Case { .. }) => MIN_CASE_LIMIT + self.slowest_case,
            _ => MIN_FILE_LIMIT,
        };
        least + usual * 3
    }
}

pub fn reaches(covered: &Coverage, planted: Planted) -> bool {
    let file = covered.files.get(&planted.module.path);
    file.is_some_and(|file| is_reached(planted.mutant, file))
}

/// Whether a test file is named after a source file.
pub fn is_named_after(test: &Utf8Path, source: &Utf8Path) -> bool {
    let [test, source] = [test, source].map(|it| it.file_stem().unwrap_or_default().to_lowercase());
    test.contains(source.trim_matches('_'))
}
