//! The rule that `--strict` adds.

use itertools::Itertools;

use super::{Judged, Standing};
use crate::gate::policy::{changed_lines, check_size};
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
    let files = review.changed_source.iter();
    if fixes == 0 {
        let detail = "source changed, and no new test fails without the change";
        return files
            .map(|it| Breach::new(RefusalKind::SourceChanged, &it.new.path, detail))
            .collect();
    }
    let sizes = files
        .map(|it| (changed_lines(&it.old, &it.new), &it.new.path))
        .collect_vec();
    let size = sizes.iter().map(|(size, _)| size).sum();
    let refusal = check_size(size, fixes, settings.max_patch_lines).err();
    let largest = refusal.zip(sizes.iter().max());
    Vec::from_iter(largest.map(|(it, (_, path))| Breach::new(it.kind, path, it.detail)))
}
