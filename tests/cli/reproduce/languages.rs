//! One report in each other language, on the projects of the conformance test.

use super::{file_report, reproduce, scripted};
use crate::conformance::{project, reply};
use crate::support::outcomes;

fn check(layers: &[&str], replies: &str) {
    let repo = project(&layers.iter().map(|it| (*it, "")).collect::<Vec<_>>());
    file_report(&repo, "I ask for the larger of 2 and 7, and get 2.");
    let [test, patch] = ["witness", "fix"].map(|task| reply(replies, task).unwrap());
    let session = reproduce(&repo, &scripted(&[&test], &[&patch]), &[])
        .ok()
        .json();
    assert_eq!(outcomes(&session), ["fixed"], "{session:#}");
    assert_eq!(session["iterations"][0]["basis"], "report");
    assert_eq!(session["usage"]["requests"], 2);
}

#[test]
fn javascript() {
    check(&["javascript", "node-test"], "node-test");
}

#[test]
fn go() {
    check(&["go"], "go");
}

#[test]
fn rust() {
    check(&["cargo"], "cargo");
}

#[test]
#[ignore = "slow; run scripts/test -- --ignored"]
fn java() {
    check(&["java", "junit5", "maven-junit5"], "junit5");
}
