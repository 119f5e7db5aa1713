//! What a `test` script comes down to.

use super::super::manifest::Manifest;
use super::super::plan::Plan;

/// `expected` is the framework, variables, Node's flags, the framework's flags and the patterns.
#[track_caller]
fn check(script: &str, expected: &str) {
    let scripts = serde_json::json!({"scripts": {
        "test": script, "lint": "eslint .", "spec": "mocha spec -R spec", "check:unit": "jest", "loop": "npm run loop",
    }});
    let shown = match Plan::from_scripts(&Manifest::parse(&scripts.to_string()).unwrap()) {
        Some(Plan {
            unknown_runner: Some(runner),
            ..
        }) => format!("unsupported {runner}"),
        Some(plan) => {
            let env: Vec<_> = plan
                .env
                .iter()
                .map(|(name, value)| format!("{name}={value}"))
                .collect();
            let parts = [env, plan.node_flags, plan.flags.concat(), plan.patterns]
                .map(|words| words.join(" "));
            format!("{}|{}", plan.framework.name(), parts.join("|"))
        }
        None => "nothing".into(),
    };
    assert_eq!(shown, expected);
}

#[test]
fn flags_that_fight_ours_are_dropped_with_their_values() {
    check(
        "vitest run --coverage --reporter verbose --config a.ts src",
        "vitest|||--config a.ts|src",
    );
    check(
        "jest src --coverageReporters text lcov --bail 2 --watchAll=false -i",
        "jest|||-i|src",
    );
    check(
        "mocha -r ts-node/register -R spec --retries 2 'test/**/*.ts'",
        "mocha|||-r ts-node/register --retries 2|test/**/*.ts",
    );
    check(
        "node --import tsx --test --test-reporter spec --test-concurrency=1 t/*.ts",
        "node:test||--import tsx|--test-concurrency=1|t/*.ts",
    );
}

#[test]
fn wrappers_are_taken_off() {
    check(
        "cross-env TZ=UTC c8 --lines 90 -r text ./node_modules/.bin/mocha",
        "mocha|TZ=UTC|||",
    );
    check(
        "NODE_OPTIONS=\"$NODE_OPTIONS --trace-warnings\" npx jest",
        "jest|NODE_OPTIONS=--trace-warnings|||",
    );
    check(
        "node --experimental-vm-modules node_modules/jest/bin/jest.js --silent",
        "jest||--experimental-vm-modules|--silent|",
    );
    check("pnpm exec vitest > log.txt", "vitest||||");
    check("yarn jest", "jest||||");
    check(
        "istanbul cover _mocha -- --recursive",
        "mocha|||--recursive|",
    );
}

#[test]
fn other_scripts_are_followed() {
    check(
        "npm run lint && nyc npm run -s spec -- --recursive",
        "mocha|||--recursive|spec",
    );
    check("jest --clearCache && jest src", "jest||||src");
    check("xo && c8 ava -v --serial && tsd", "ava|||--serial|");
    check("run-s lint check:*", "jest||||");
    check("node scripts/make-test-data.js&&yarn spec", "mocha||||spec");
    check("npm run loop", "nothing");
}

#[test]
fn a_plain_script_runs_under_node_test() {
    check("node test.js", "node:test||||test.js");
    check(
        "node --test $(find src -name '*.test.js')",
        "node:test||||**/*.{test,spec}.*",
    );
}

#[test]
fn scripts_without_a_known_framework() {
    check("xo && tape t.js", "unsupported tape");
    check("echo \"Error: no test specified\" && exit 1", "nothing");
    check("npm test --workspaces", "nothing");
    check("pnpm -r test", "nothing");
    check("jest 'unclosed", "nothing");
}
