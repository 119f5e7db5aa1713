//! Gives a test the form in which it is committed: it shares what its file has, and is formatted.

use similar::{DiffOp, TextDiff};

use super::{Gain, Gate, Staged, Trial, decided, headline};
use crate::error::Result;
use crate::project::Target;
use crate::testfile::TestFile;

impl Gate<'_> {
    /// `seen` is how the test ran as its writer offered it.
    pub fn finish(&self, target: &Target, staged: Staged, seen: &Trial) -> Result<Staged> {
        if let Some(rows) = self.in_old_table(target, &staged, seen)? {
            return Ok(rows);
        }
        let staged = self.sharing_set_up(target, staged, seen)?;
        self.formatted(target, staged, seen)
    }

    /// The test of a fix stays on its own, so that the fix can be reverted.
    fn in_old_table(
        &self,
        target: &Target,
        staged: &Staged,
        seen: &Trial,
    ) -> Result<Option<Staged>> {
        let old = self.committed_text(&staged.id.file)?.unwrap_or_default();
        let old = TestFile::parse(target.language.tests, &staged.id.file, &old);
        let (Trial::Green(green), Some((table, count))) = (seen, staged.as_rows(&old)) else {
            return Ok(None);
        };
        let table = self.formatted(target, table, seen)?;
        match self.runs_as(target, &table, seen)? {
            true => self.with_proven_rows(target, table, count, green),
            false => Ok(None),
        }
    }

    /// With the file's own set-up, helpers and imports in place of the test's namesakes of them, if
    /// that makes no difference to it.
    fn sharing_set_up(&self, target: &Target, staged: Staged, seen: &Trial) -> Result<Staged> {
        let Some(code) = staged.code() else {
            return Ok(staged);
        };
        let old = self.committed_text(&staged.id.file)?.unwrap_or_default();
        let old = TestFile::parse(target.language.tests, &staged.id.file, &old);
        for sharing in old.sharings(code) {
            let shared = staged.placed_again(&old.reparse(&sharing.file), sharing.isolated);
            if let Ok(shared) = decided(shared)?
                && self.runs_as(target, &shared, seen)?
            {
                return Ok(shared);
            }
        }
        Ok(staged)
    }

    /// Runs the project's fixers and formatter over the file, and keeps what they do to new lines.
    fn formatted(&self, target: &Target, staged: Staged, seen: &Trial) -> Result<Staged> {
        let Some(edit) = staged.edits.iter().find(|it| it.path == staged.id.file) else {
            return Ok(staged);
        };
        let Some(whole) = self.project.format(target.unit, edit)? else {
            return Ok(staged);
        };
        let old = self.committed_text(&edit.path)?.unwrap_or_default();
        if keeps_old_lines(&old, &edit.text, &whole) {
            return Ok(staged.with_text(whole));
        }
        let part = changes_of_new_lines(&old, &edit.text, &whole);
        if part == edit.text {
            return Ok(staged);
        }
        // Half of a change can break code: a new indentation, or an import that was to be moved.
        let part = staged.clone().with_text(part);
        Ok(match self.runs_as(target, &part, seen)? {
            true => part,
            false => staged,
        })
    }

    /// Whether it passes and covers as much as was seen, or fails in the same words.
    fn runs_as(&self, target: &Target, staged: &Staged, seen: &Trial) -> Result<bool> {
        Ok(match (self.trial(target, staged)?, seen) {
            (Trial::Green(now), Trial::Green(seen)) => {
                let lost = Gain::between(&now.covered, &seen.covered);
                lost.all_lines().next().is_none()
            }
            (Trial::NotGreen(now), Trial::NotGreen(seen)) => {
                headline(now.message()) == headline(seen.message())
            }
            _ => false,
        })
    }
}

/// For each line of `new`, whether it is one of `old`.
fn survivors(old: &str, new: &str) -> Vec<bool> {
    let diff = TextDiff::from_lines(old, new);
    let lines = diff
        .iter_all_changes()
        .filter(|it| it.new_index().is_some());
    lines.map(|it| it.old_index().is_some()).collect()
}

fn keeps_old_lines(old: &str, placed: &str, formatted: &str) -> bool {
    let kept = |text| survivors(old, text).into_iter().filter(|it| *it).count();
    kept(formatted) >= kept(placed)
}

/// `placed`, with each change of `formatted` that lies within lines that `old` does not have.
fn changes_of_new_lines(old: &str, placed: &str, formatted: &str) -> String {
    let is_old = survivors(old, placed);
    let lines = |text| str::split_inclusive(text, '\n').collect::<Vec<_>>();
    let (before, after) = (lines(placed), lines(formatted));
    let diff = TextDiff::from_slices(&before, &after);
    let touches_old = |op: &DiffOp| {
        let range = op.old_range();
        match op {
            DiffOp::Equal { .. } => false,
            DiffOp::Insert { .. } => {
                let beside = range.start.saturating_sub(1)..(range.end + 1).min(is_old.len());
                !is_old[beside].contains(&false)
            }
            _ => is_old[range].contains(&true),
        }
    };
    let code = |op: &DiffOp| {
        let lines = before[op.old_range()].iter().chain(&after[op.new_range()]);
        lines.filter(|line| line.contains(char::is_alphanumeric))
    };
    // A line that moves is two changes, which are taken together or not at all.
    let refused = diff.ops().iter().filter(|op| touches_old(op));
    let fixed: Vec<_> = refused.flat_map(code).collect();
    let parts = diff.ops().iter().map(|op| {
        match touches_old(op) || code(op).any(|line| fixed.contains(&line)) {
            true => before[op.old_range()].concat(),
            false => after[op.new_range()].concat(),
        }
    });
    parts.collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_changes_of_new_lines_are_taken() {
        let (old, placed) = ("a=1\nb\nc\n", "a=1\nb\nc\nd=2\n\nf\n");
        let formatted = "a = 1\n\nb\nc\n\nd = 2\n\nf\n";
        assert!(!keeps_old_lines(old, placed, formatted));
        assert_eq!(
            changes_of_new_lines(old, placed, formatted),
            "a=1\nb\nc\n\nd = 2\n\nf\n"
        );
        let (old, placed) = ("z\na\nb\n", "z\na\nb\nc\n");
        assert_eq!(changes_of_new_lines(old, placed, "a\nb\nc\nz\n"), placed);
    }
}
