//! Where tw-loop's jobs go in a GitLab pipeline, so that they start no pipeline of their own.

use serde_json::{Map, Value, json};

use super::test_job::{copied, inherited_by, lines, test_job_of};

const DEFAULT_STAGE: &str = "test";

/// The stage and the runners of the test job.
pub fn stage_and_tags(pipeline: &Value) -> Map<String, Value> {
    let mut keys = of_test_job(pipeline, &["stage", "tags"]);
    // A pipeline with only `.pre` and `.post` jobs never starts.
    let is_own = |stage: &String| !stage.starts_with('.');
    let declared = lines(&pipeline["stages"]);
    let stage = (keys.get("stage").map(lines).into_iter().flatten())
        .chain([DEFAULT_STAGE.to_owned()])
        .filter(|it| declared.is_empty() || declared.contains(it))
        .chain(declared.clone())
        .find(is_own);
    keys.insert("stage".into(), stage.unwrap_or(DEFAULT_STAGE.into()).into());
    keys
}

/// The keys that put `verify` in a pipeline only where the test job is in it too.
pub fn rules(pipeline: &Value) -> Value {
    let mut own = of_test_job(pipeline, &["rules", "only", "except"]);
    let theirs = match own.remove("rules") {
        Some(rules) => expanded(pipeline, &rules),
        None if !own.is_empty() => return own.into(),
        // A job with no rules is in merge request pipelines only if the workflow has rules.
        None if pipeline["workflow"]["rules"].is_array() && test_job_of(pipeline).is_some() => {
            Some(vec![json!({"when": "on_success"})])
        }
        None => None,
    };
    let nothing_to_merge = [
        r#"$CI_PIPELINE_SOURCE == "schedule" || $CI_COMMIT_TAG"#,
        r#"$CI_COMMIT_BRANCH && ($CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH || $CI_COMMIT_REF_PROTECTED == "true")"#,
    ];
    let never = nothing_to_merge.map(|it| json!({"if": it, "when": "never"}));
    let theirs = theirs.unwrap_or(vec![json!({"if": "$CI_COMMIT_BRANCH"})]);
    json!({"rules": Vec::from_iter(never.into_iter().chain(theirs))})
}

/// What the user must look at, because the pipeline's file does not settle it.
pub fn doubts(pipeline: &Value) -> Vec<String> {
    let workflow = pipeline["workflow"]["rules"].to_string();
    let allows_schedules = ["schedule", "CI_COMMIT_BRANCH", "CI_COMMIT_REF", "always"];
    let stops_schedules = pipeline["workflow"]["rules"].is_array()
        && !allows_schedules.iter().any(|it| workflow.contains(it));
    let is_partly_elsewhere = !pipeline["include"].is_null();
    let doubts = [
        (
            stops_schedules,
            r#"add `- if: $CI_PIPELINE_SOURCE == "schedule"` to workflow:rules, or the nightly job never starts"#,
        ),
        (
            is_partly_elsewhere,
            "included files were not read: check that the stage and the rules of tw-loop's jobs are those of your test job",
        ),
    ];
    let doubts = doubts.into_iter().filter(|(applies, _)| *applies);
    doubts.map(|(_, words)| words.to_owned()).collect()
}

fn of_test_job(pipeline: &Value, keys: &[&str]) -> Map<String, Value> {
    let layers = test_job_of(pipeline).map(|job| inherited_by(pipeline, job));
    let layers = layers.into_iter().flatten();
    layers.flat_map(|layer| copied(layer, keys)).collect()
}

/// Rules with each `!reference` written out; `None` if one leads to another file.
fn expanded(pipeline: &Value, rules: &Value) -> Option<Vec<Value>> {
    let (mut found, mut rest) = (vec![], vec![rules]);
    // The bound ends a circle of references.
    for _ in 0..1000 {
        match rest.pop() {
            None => return Some(found),
            Some(Value::Array(path)) if path.first().is_some_and(Value::is_string) => {
                rest.push(
                    path.iter()
                        .try_fold(pipeline, |it, key| it.get(key.as_str()?))?,
                );
            }
            Some(Value::Array(items)) => rest.extend(items.iter().rev()),
            Some(rule) => {
                let mut rule = rule.as_object()?.clone();
                rule.shift_remove("needs");
                found.push(rule.into());
            }
        }
    }
    None
}
