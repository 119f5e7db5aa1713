//! What the suite leaves uncovered, in terms of what a worker reports.

use std::collections::BTreeSet;

use crate::explore::protocol::Arc;
use crate::writer::builtin::target::Target;

/// A reason for a case to be in a test.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Goal {
    Line(u32),
    Branch(Arc),
    /// A documented error, by callee and place among its promises.
    Promise(usize, usize),
    /// An everyday use of a callee that has no test yet.
    Typical(usize),
    /// Yes, or no, from a function that has no test yet. It is known by its first line.
    Answer(u32, bool),
    /// By its place among the faults.
    Fault(usize),
    /// A way out of the condition which that fault negates, with a result that the other way would not give.
    Side(usize, Arc),
}

impl Goal {
    /// The fault that it is about catching.
    pub fn fault(self) -> Option<usize> {
        match self {
            Self::Fault(at) | Self::Side(at, _) => Some(at),
            _ => None,
        }
    }
}

#[derive(Clone)]
pub struct Gaps<'a> {
    target: &'a Target<'a>,
    /// What tests that are about to be proposed will cover.
    claimed: BTreeSet<Goal>,
}

impl<'a> Gaps<'a> {
    pub fn new(target: &'a Target<'a>) -> Self {
        Self {
            target,
            claimed: BTreeSet::new(),
        }
    }

    pub fn claim(&mut self, arcs: &[Arc]) {
        let goals = self.filled_by(arcs);
        self.claimed.extend(goals);
    }

    /// No test of the suite runs this line.
    pub fn is_untested(&self, line: u32) -> bool {
        let lines = &self.target.brief.coverage.lines;
        lines.is_empty() || lines.get(&line) == Some(&false)
    }

    pub fn filled_by(&self, arcs: &[Arc]) -> BTreeSet<Goal> {
        let coverage = self.target.brief.coverage;
        let mut goals = BTreeSet::new();
        for &(from, to) in arcs {
            let line = u32::try_from(to)
                .ok()
                .filter(|line| *line > 0 && self.is_untested(*line));
            goals.extend(line.map(Goal::Line));
            let Some(from_line) = u32::try_from(from).ok().filter(|line| *line > 0) else {
                continue;
            };
            let first = crate::coverage::Branch {
                line: from_line,
                id: Default::default(),
            };
            let here = coverage
                .branches
                .iter()
                .flat_map(|all| all.range(&first..))
                .take_while(|(it, _)| it.line == from_line);
            let mut missed = here.filter(|(_, taken)| !**taken);
            if missed.any(|(branch, _)| (self.target.dialect.takes)(branch, (from, to)))
                || (to < 0 && self.is_untested(from_line))
            {
                goals.insert(Goal::Branch((from, to)));
            }
        }
        &goals - &self.claimed
    }

    /// The lines in functions that are untested, or that have an untested way out.
    pub fn open_lines(&self) -> BTreeSet<u32> {
        let brief = self.target.brief;
        let bodies = brief
            .module
            .functions
            .iter()
            .flat_map(|it| it.body_lines.clone());
        let untested = bodies
            .filter(|line| self.is_untested(*line) && !self.claimed.contains(&Goal::Line(*line)));
        untested
            .chain(brief.coverage.branches_where(false).map(|it| it.line))
            .collect()
    }

    /// The points of the target's coverage that these arcs would add.
    pub fn points(&self, arcs: &[Arc]) -> f64 {
        let (_, total) = self.target.brief.coverage.totals().combined();
        100.0 * self.filled_by(arcs).len() as f64 / total.max(1) as f64
    }
}
