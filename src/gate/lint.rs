//! Holds a new test to the project's own linters and type checkers, as far as its old tests are.

use camino::Utf8Path;
use itertools::Itertools;

use super::{Gate, Staged, Verdict, refuse};
use crate::error::Result;
use crate::journal::{Edit, RefusalKind};
use crate::project::{Rules, Target};
use crate::runner::Complaint;

const MOST_SHOWN: usize = 5;

impl Gate<'_> {
    /// Refuses a test that gives its file a kind of complaint which it did not have.
    pub(super) fn check_lints(&self, target: &Target, staged: &Staged) -> Verdict<()> {
        let path = &staged.id.file;
        let Some(text) = staged.text_of(path) else {
            return Ok(());
        };
        let mut complaints = self.complaints(target, &staged.edits, path)?;
        if !complaints.is_empty() {
            match self.yardstick(target, path)? {
                Some(model) => {
                    let usual = self.usual_rules(target, model)?;
                    complaints.retain(|it| !usual.contains(&(it.tool, it.rule.clone())));
                }
                None => complaints.retain(|it| !it.is_about_any_test),
            }
        }
        if complaints.is_empty() {
            return Ok(());
        }
        let lines = text.lines().collect_vec();
        let mut shown = complaints.iter().take(MOST_SHOWN).map(|it| {
            let code = lines.get(it.line.saturating_sub(1)).unwrap_or(&"").trim();
            let rule = Some(&it.rule).filter(|rule| **rule != it.message);
            let rule = rule.map(|rule| format!(" ({rule})")).unwrap_or_default();
            format!("{} objects to `{code}`: {}{rule}", it.tool, it.message)
        });
        refuse(RefusalKind::CheckFailed, shown.join("\n"))
    }

    /// The file itself, or for a new one, the nearest file of tests in its language.
    fn yardstick<'a>(
        &'a self,
        target: &Target,
        path: &'a Utf8Path,
    ) -> Result<Option<&'a Utf8Path>> {
        if self.committed_text(path)?.is_some() {
            return Ok(Some(path));
        }
        let files = self.baseline.suites[target.unit].passing.iter();
        let files = files.map(|id| id.file.as_path()).dedup();
        let tests = files.filter(|it| (target.language.tests.is_test_path)(it));
        let nearness = |other: &&Utf8Path| {
            let shared = other.iter().zip(path).take_while(|(a, b)| a == b);
            (other.extension() == path.extension(), shared.count())
        };
        Ok(tests.max_by_key(nearness))
    }

    /// The rules that `model` breaks. No commit adds to them, so they are asked for once.
    fn usual_rules(&self, target: &Target, model: &Utf8Path) -> Result<Rules> {
        if let Some(rules) = self.project.broken_rules.lock().get(model) {
            return Ok(rules.clone());
        }
        let complaints = self.complaints(target, &[], model)?.into_iter();
        let rules: Rules = complaints.map(|it| (it.tool, it.rule)).collect();
        (self.project.broken_rules.lock()).insert(model.to_owned(), rules.clone());
        Ok(rules)
    }

    fn complaints(
        &self,
        target: &Target,
        edits: &[Edit],
        path: &Utf8Path,
    ) -> Result<Vec<Complaint>> {
        let project = self.project;
        project.load(edits)?;
        let runner = project.units[target.unit].runner();
        (project.timings).time("linters", || runner.complaints(&project.tree, path))
    }
}
