//! The event stream of `go test -json`, folded into what happened in each package.

use std::collections::BTreeMap;

use serde::Deserialize;

#[derive(Default, Deserialize)]
#[serde(rename_all = "PascalCase", default)]
struct Event {
    action: String,
    package: String,
    test: String,
    output: String,
}

#[derive(Debug, Default)]
pub struct Events {
    /// By import path.
    pub packages: BTreeMap<String, PackageLog>,
    /// What the compiler and vet said. Before Go 1.24 it is on standard error.
    pub build_output: String,
    /// Everything, as `go test -v` would have printed it.
    pub text: String,
}

#[derive(Debug, Default)]
pub struct PackageLog {
    /// By full name, such as `TestSum/empty`.
    pub tests: BTreeMap<String, TestLog>,
    /// The output that belongs to no test.
    pub output: String,
    pub failed: bool,
}

#[derive(Debug, Default)]
pub struct TestLog {
    /// How many of the package's tests started before it.
    pub order: usize,
    /// `None` for a test that started and never ended.
    pub ending: Option<Ending>,
    pub output: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Ending {
    Pass,
    Fail,
    Skip,
}

impl PackageLog {
    pub fn did_not_build(&self) -> bool {
        self.output.lines().any(says_unbuilt)
    }
}

pub fn says_unbuilt(line: &str) -> bool {
    line.starts_with("FAIL\t")
        && (line.ends_with("[build failed]") || line.ends_with("[setup failed]"))
}

pub fn read(stream: &str) -> Events {
    let mut events = Events::default();
    for line in stream.lines() {
        let Ok(event) = serde_json::from_str::<Event>(line) else {
            events.text.extend([line, "\n"]);
            continue;
        };
        events.text += &event.output;
        if event.package.is_empty() {
            events.build_output += &event.output;
            continue;
        }
        let package = events.packages.entry(event.package).or_default();
        if event.test.is_empty() {
            package.output += &event.output;
            package.failed |= event.action == "fail";
            continue;
        }
        let order = package.tests.len();
        let test = package.tests.entry(event.test).or_insert(TestLog {
            order,
            ..TestLog::default()
        });
        test.output += &event.output;
        test.ending = match event.action.as_str() {
            _ if test.ending == Some(Ending::Fail) => test.ending,
            // A test that exits with status 0 is also said to pass, without this line.
            "pass" if test.output.contains("--- PASS: ") => Some(Ending::Pass),
            "fail" => Some(Ending::Fail),
            "skip" => Some(Ending::Skip),
            _ => test.ending,
        };
    }
    events
}
