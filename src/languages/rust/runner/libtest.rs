//! The text that a Rust test binary prints, which is all that stable Rust offers.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use regex::Regex;

use crate::pattern::pattern;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Ending {
    Passed,
    Failed,
    Ignored,
}

#[derive(Debug, Default)]
pub struct Log<'a> {
    /// By full name. `None` for a test that started and never ended.
    pub tests: BTreeMap<&'a str, Option<Ending>>,
    /// What each failed test printed.
    pub failures: BTreeMap<&'a str, &'a str>,
    pub started: bool,
    pub finished: bool,
}

pub fn read(text: &str) -> Log<'_> {
    static START: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?m)^running \d+ tests?$"));
    static TEST: LazyLock<Regex> = LazyLock::new(|| {
        let name = r"[\w:#]+|\S+ - .*?\(line \d+\)";
        let mode = "should panic|compile fail|compile";
        let source = format!(r"test ({name})(?: - (?:{mode}))? \.\.\. (ok\b|FAILED|ignored)?");
        pattern(&source)
    });
    static SECTION: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"(?m)^(?:---- (.+) stdout ----|failures:|test result: .*)$"));

    let mut log = Log {
        started: START.is_match(text),
        ..Log::default()
    };
    let sections: Vec<_> = SECTION.captures_iter(text).collect();
    let mut quoted = vec![];
    let mut listed = vec![];
    for (index, section) in sections.iter().enumerate() {
        let next = sections.get(index + 1).map(|next| next.get_match().start());
        let body = section.get_match().end()..next.unwrap_or(text.len());
        if let Some(name) = section.get(1) {
            log.failures
                .insert(name.as_str(), text[body.clone()].trim());
            quoted.push(body);
        } else if &section[0] == "failures:" {
            listed.extend(text[body].lines().map(str::trim));
        } else {
            log.finished = true;
        }
    }
    for test in TEST.captures_iter(text) {
        let Some(name) = test.get(1) else { continue };
        if quoted.iter().any(|body| body.contains(&name.start())) {
            continue;
        }
        // What a test's child process prints may come between its name and its ending.
        let ending = match test.get(2).map(|ending| ending.as_str()) {
            _ if listed.contains(&name.as_str()) => Some(Ending::Failed),
            Some("FAILED") => Some(Ending::Failed),
            Some("ignored") => Some(Ending::Ignored),
            Some(_) => Some(Ending::Passed),
            None => log.finished.then_some(Ending::Passed),
        };
        log.tests.insert(name.as_str(), ending);
    }
    log
}

/// The test whose thread ran out of stack, which ends the whole binary.
pub fn overflowed(text: &str) -> Option<&str> {
    static OVERFLOW: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"thread '([\w:#]+)'(?: \(\d+\))? has overflowed its stack"));
    Some(OVERFLOW.captures(text)?.get(1)?.as_str())
}
