//! A mutant that is to be judged, and the order in which it meets the parts of the suite.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};

use itertools::Itertools;

use super::map::{Map, SUITE, is_named_after};
use super::{Catcher, Planted};
use crate::journal::RepoPath;

/// How many cases that caught its neighbours a mutant meets first, if it acts as the suite loads.
const PROVEN_CASES: usize = 8;

/// How an earlier run caught a mutant.
#[derive(Clone)]
pub struct Hint {
    pub catcher: Catcher,
    pub hung: bool,
    /// No test file has changed since.
    pub is_unedited: bool,
}

pub struct Task<'a> {
    pub planted: Planted<'a>,
    pub hint: Option<Hint>,
    /// The parts that are known to pass on it.
    pub passing: HashSet<usize>,
    /// The whole suite is known not to check it unseen.
    pub is_confirmed: bool,
}

impl<'a> Task<'a> {
    pub fn new(planted: Planted<'a>) -> Self {
        Self {
            planted,
            hint: None,
            passing: HashSet::new(),
            is_confirmed: false,
        }
    }

    pub fn hinted_parts(&self, map: &Map) -> Vec<usize> {
        let parts = self.hint.iter().flat_map(|it| map.parts_of(&it.catcher));
        parts.filter(|it| *it != SUITE).collect()
    }

    /// `catches` has the line of each mutant of its file that was caught, and the part that caught it.
    pub fn likeliest_first(&self, map: &Map, catches: &[(u32, usize)]) -> Vec<usize> {
        let Planted { module, mutant } = self.planted;
        let lines = module.function_at(mutant.line).map(|it| &it.lines);
        let near = (catches.iter()).filter(|(line, _)| lines.is_some_and(|it| it.contains(line)));
        let weights = near.map(|(line, part)| (*part, 1000 / (1 + line.abs_diff(mutant.line))));
        let scores = weights.into_grouping_map().sum();
        let hinted = self.hinted_parts(map);
        let rank = |at: &usize| (!hinted.contains(at), Reverse(scores.get(at).copied()));
        let is_home = |file: &RepoPath| is_named_after(file, &module.path);
        let is_open = |at: &usize| !self.passing.contains(at);

        let Some(mut parts) = map.reaching(self.planted) else {
            if self.is_confirmed && map.has_cases() {
                return map.finest().filter(is_open).collect();
            }
            let proven = scores.keys().chain(&hinted).copied();
            let proven = proven.sorted_by_key(|at| (rank(at), *at)).collect_vec();
            let files = proven.iter().filter_map(|at| map.parts[*at].file());
            let files = files.collect_vec();
            let cases = (proven.into_iter()).filter(|at| map.parts[*at].piece.is_case());
            let rest = map.guess(|file| files.contains(&file) || files.is_empty() && is_home(file));
            return cases.take(PROVEN_CASES).chain(rest).collect();
        };
        parts.retain(is_open);
        // Parts that take the same way through the function tend to end alike, so they take turns.
        let mut turns: HashMap<Vec<u32>, usize> = HashMap::new();
        parts.sort_by_key(|at| map.parts[*at].elapsed);
        parts.sort_by_cached_key(|at| {
            let part = &map.parts[*at];
            let way = part.way_through(self.planted).collect();
            let turn = turns.entry(way).or_default();
            *turn += 1;
            (rank(at), *turn, !part.file().is_some_and(is_home))
        });
        parts
    }
}
