//! The session's JSON document. Its fields are a stable contract: add, but never rename.

use serde_json::{Value, json};

use super::wording;
use crate::journal::{Iteration, Red, Summary};

const FORMAT: u32 = 1;

pub fn json(summary: &Summary) -> Value {
    let Summary {
        start,
        baseline,
        usage,
        ..
    } = summary;
    let (reason, detail) = wording::stop(summary);
    let targets = summary.targets.iter().map(|target| {
        json!({
            "path": target.path,
            "reason": target.reason,
            "before": target.before,
            "after": summary.target_after(target),
            "end": target.end,
        })
    });
    let rejected = summary.rejections.iter().map(|rejection| {
        json!({
            "target": rejection.target,
            "function": rejection.function,
            "behaviour": rejection.behaviour,
            "kind": rejection.refusal.kind,
            "detail": rejection.refusal.detail,
            "code": rejection.code,
        })
    });
    json!({
        "format": FORMAT,
        "version": start.version,
        "base": start.base,
        "branch": summary.branch(),
        "writer": start.writer,
        "command": start.command,
        "stop": {"reason": reason, "detail": detail},
        "coverage": {"before": summary.before(), "after": summary.after()},
        "tests_added": wording::test_count(summary),
        "bugs_fixed": summary.commits().filter(wording::is_fix).count(),
        "targets": Value::from_iter(targets),
        "iterations": Value::from_iter(summary.iterations.iter().map(iteration)),
        "findings": Vec::from_iter(wording::ranked(&summary.findings)),
        "dropped": Value::from_iter(summary.dropped.iter().map(iteration)),
        "not_reached": Vec::from_iter(summary.not_reached().map(|it| &it.path)),
        "deferred": summary.deferred,
        "rejected": Value::from_iter(rejected),
        "warnings": summary.warnings,
        "baseline": {
            "runners": baseline.runners,
            "protections": baseline.protections,
            "tests": baseline.tests,
            "failing": baseline.failing,
            "seconds": baseline.seconds,
        },
        "usage": {
            "seconds": usage.seconds,
            "requests": usage.requests,
            "prompt_tokens": usage.prompt_tokens,
            "completion_tokens": usage.completion_tokens,
            "cost": usage.cost,
            "classes": usage.classes,
            "timings": summary.stop.as_ref().map(|stop| &stop.timings),
        },
    })
}

fn iteration(iteration: &Iteration) -> Value {
    let commit = iteration.commit.as_ref();
    let proof = commit.map(|commit| match commit.red {
        Red::Mutant { .. } => "mutant",
        Red::Fix { .. } => "fix",
    });
    json!({
        "behaviour": iteration.behaviour,
        "target": iteration.target,
        "function": iteration.function,
        "outcome": iteration.outcome,
        "proof": proof,
        "oracle": iteration.oracle,
        "basis": iteration.basis,
        "tests": commit.map_or(&[][..], |commit| &commit.tests),
        "commit": commit.map(|commit| &commit.sha),
        "gain": iteration.gain,
        "red": commit.map(|commit| &commit.red),
        "reason": iteration.reason,
    })
}
