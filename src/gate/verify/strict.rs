//! The rule that `--strict` adds.

use itertools::Itertools;

use super::{Judged, Standing};
use crate::gate::patch_rules::LineChanges;
use crate::guardrails::{Breach, Review};
use crate::journal::RefusalKind;
use crate::settings::Settings;

/// A session changes source only to turn a red test green, and by little.
pub fn unearned_source_changes(
    review: &Review,
    tests: &[Judged],
    settings: &Settings,
) -> Vec<Breach> {
    let fixes = tests
        .iter()
        .filter(|test| test.standing == Standing::ProvenByFix)
        .unique_by(|test| &test.case.test)
        .count();
    let breaches = review.changed_source.iter().filter_map(|file| {
        let lines = LineChanges::between(&file.old.text, &file.new.text);
        let is_test = |line: &u32| file.new.tests.iter().any(|test| test.lines.contains(line));
        let size = lines
            .added
            .iter()
            .filter(|(line, _)| !is_test(line))
            .count()
            + lines.removed;
        let (kind, detail) = match fixes {
            0 => (
                RefusalKind::SourceChanged,
                "source changed, and no new test fails without the change".to_owned(),
            ),
            _ if size <= fixes * settings.max_patch_lines => return None,
            _ => (
                RefusalKind::PatchTooLarge,
                format!(
                    "{size} lines changed, and `max_patch_lines` allows {} for each fix",
                    settings.max_patch_lines
                ),
            ),
        };
        Some(Breach::new(kind, &file.new.path, detail))
    });
    breaches.collect()
}
