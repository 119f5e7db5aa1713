//! Why exploring gave no test of a function.

use std::collections::BTreeSet;

use itertools::Itertools;

use super::target::Target;
use crate::explore::search::{Found, Harvest};
use crate::journal::Deferral;
use crate::source::Function;

/// For each public function with `open` lines that no test can call.
pub fn unreachable(target: &Target, open: &BTreeSet<u32>) -> Vec<Deferral> {
    let module = target.module;
    let has_way_in = |function: &Function| {
        let mut callable = target.callees.iter().filter_map(|it| it.function);
        callable.any(|it| it.qualified == function.qualified)
    };
    let functions = open.iter().filter_map(|line| module.function_at(*line));
    let reason = "the built-in writer found no way to call it from a test";
    (functions.dedup())
        .filter(|function| function.public && !has_way_in(function))
        .map(|function| Deferral::new(&module.path, &function.qualified, reason))
        .collect()
}

/// For a callee that was explored, and that leaves `open` lines.
pub fn unexplained(
    target: &Target,
    callee: usize,
    harvest: &Harvest,
    usable: &[Found],
    open: &BTreeSet<u32>,
) -> Option<Deferral> {
    let function = target.callees[callee].function?;
    let lines = open.range(function.body_lines.clone()).collect_vec();
    let of_callee = |found: &&Found| found.callee() == callee;
    let reached: BTreeSet<u32> = (usable.iter().filter(of_callee))
        .filter(|it| !it.is_junk() && !it.is_a_miss(target))
        .flat_map(Found::lines)
        .collect();
    let returns =
        |cases: &[Found]| (cases.iter().filter(of_callee)).any(|it| it.outcome.error.is_none());
    let place = match lines[..] {
        [] => return None,
        [line] => format!("line {line}"),
        [first, .., last] => format!("its untested lines ({first} to {last})"),
    };
    let reason = match &harvest.obstacles[callee] {
        _ if returns(&harvest.found) && !returns(usable) => {
            "it runs a function that breaks a documented example or a law, or crashes, so it could pin a bug".into()
        }
        Some(obstacle) if !returns(usable) => obstacle.clone(),
        _ if lines.iter().any(|line| reached.contains(line)) => {
            format!("no input that reaches {place} has a steady result that a test could check")
        }
        _ => {
            format!("no sensible input was found that reaches {place} and gives a result to check")
        }
    };
    Some(Deferral::new(
        &target.module.path,
        &function.qualified,
        reason,
    ))
}
