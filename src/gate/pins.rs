//! Keeps `observed` tests from pinning what may be a bug.

use super::{Admitted, Evidence, Gain};
use crate::coverage::FileCoverage;
use crate::journal::{Finding, FindingKind, Refusal, RefusalKind};
use crate::project::Target;

/// Refuses a pin of a function with one of the target's `findings`. Once it is known what the test
/// has `covered`, that includes a function that it gains in, and a buggy one that it merely runs.
pub fn check_pin(
    target: &Target,
    admitted: &Admitted,
    covered: Option<&FileCoverage>,
    findings: &[Finding],
) -> Result<(), Refusal> {
    let reaches = |finding: &Finding, function: &str| {
        let (covered, function) = covered.zip(target.module.function(function))?;
        let mut lines = function.body_lines.clone();
        let gain = Gain::between(&target.coverage, covered);
        let gains_in_it = gain.all_lines().any(|line| lines.contains(&line));
        Some(gains_in_it || finding.kind == FindingKind::Bug && lines.any(|it| covered.covers(it)))
    };
    // A writer that only asked has left the doubtful result out of its tests.
    let with_red_test = findings.iter().filter(|finding| finding.test.is_some());
    let pinned = with_red_test.flat_map(|finding| {
        finding.functions().filter(|function| {
            admitted.function.as_ref() == Some(function) || reaches(finding, function) == Some(true)
        })
    });
    match { pinned }
        .next()
        .filter(|_| admitted.evidence == Evidence::Observed)
    {
        Some(function) => Err(Refusal::new(
            RefusalKind::OpenFinding,
            format!("it would pin {function}, which has an open finding"),
        )),
        None => Ok(()),
    }
}
