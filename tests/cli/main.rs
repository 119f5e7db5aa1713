//! The binary, end to end, on real repositories. Only the model and remote forges are scripted.

// Helpers outside `#[test]` functions may panic too.
#![allow(clippy::unwrap_used)]

mod applications;
mod audit;
mod bad_input;
mod branches;
mod conformance;
mod coverage_command;
mod docs;
mod drop;
mod fixes;
mod green;
mod hunt;
mod init;
mod init_ci;
mod intent;
mod javascript;
mod jobs;
mod merge;
mod mutants;
mod nightly;
mod numbers;
mod publish;
mod ratchet;
#[cfg(target_os = "linux")]
mod real_agents;
mod reports;
mod reproduce;
mod robustness;
mod rogues;
mod secrets;
mod sessions;
mod stored;
mod support;
mod terminal;
mod tidy;
mod tools;
mod untested;
