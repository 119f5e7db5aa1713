//! What a test covers that the suite does not.

use crate::coverage::FileCoverage;
use crate::source::Module;

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Gain {
    pub lines: Vec<u32>,
    /// The line of each new branch.
    pub branches: Vec<u32>,
    /// Points of the file's line+branch coverage.
    pub points: f64,
}

impl Gain {
    pub fn between(suite: &FileCoverage, test: &FileCoverage) -> Self {
        let lines: Vec<u32> = test
            .lines_where(true)
            .filter(|line| !suite.covers(*line))
            .collect();
        let new_branches = test
            .branches_where(true)
            .filter(|branch| !suite.takes(branch));
        let branches: Vec<u32> = new_branches.map(|branch| branch.line).collect();
        let mut together = suite.clone();
        together.merge(test);
        let total = together.totals().combined().1.max(1);
        let points = 100.0 * (lines.len() + branches.len()) as f64 / total as f64;
        Self {
            lines,
            branches,
            points,
        }
    }

    /// Whether any of it lies in a function. Lines that merely run on import earn nothing.
    pub fn reaches_function(&self, module: &Module) -> bool {
        self.all_lines()
            .any(|line| module.function_at(line).is_some())
    }

    pub fn all_lines(&self) -> impl Iterator<Item = u32> {
        self.lines.iter().chain(&self.branches).copied()
    }

    /// Such as "4 lines and 1 branch".
    pub fn in_words(&self) -> String {
        let count = |n: usize, one: &str, many: &str| {
            (n > 0).then(|| format!("{n} {}", if n == 1 { one } else { many }))
        };
        let parts = [
            count(self.lines.len(), "line", "lines"),
            count(self.branches.len(), "branch", "branches"),
        ];
        parts
            .into_iter()
            .flatten()
            .collect::<Vec<_>>()
            .join(" and ")
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::coverage::Branch;

    fn file(lines: [bool; 3], taken: bool) -> FileCoverage {
        let branch = Branch {
            line: 2,
            id: "0".into(),
        };
        FileCoverage {
            lines: (1..).zip(lines).collect(),
            branches: Some([(branch, taken)].into()),
        }
    }

    #[test]
    fn gain_is_in_points_of_the_files_lines_and_branches() {
        let gain = Gain::between(
            &file([true, false, false], false),
            &file([true, true, false], true),
        );
        assert_eq!(
            gain,
            Gain {
                lines: vec![2],
                branches: vec![2],
                points: 50.0
            }
        );
        assert_eq!(gain.in_words(), "1 line and 1 branch");
    }

    #[test]
    fn a_gain_of_branches_alone_has_lines_and_mentions_none() {
        let gain = Gain::between(&file([true; 3], false), &file([true; 3], true));
        assert_eq!(Vec::from_iter(gain.all_lines()), [2]);
        assert_eq!(gain.in_words(), "1 branch");
    }

    #[test]
    fn covering_less_than_the_suite_gains_nothing() {
        assert_eq!(
            Gain::between(&file([true; 3], true), &file([true, false, false], false)),
            Gain::default()
        );
    }
}
