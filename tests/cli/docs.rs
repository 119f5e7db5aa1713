//! Holds the docs to the code.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::process::Stdio;

use regex::Regex;

use crate::support::{Ran, Repo};
use crate::tidy::{files, root};

fn pages() -> Vec<(PathBuf, String)> {
    let top = ["README.md", "HARNESS.md", "loop.md", "stop-conditions.md"]
        .map(|name| (name.into(), page(name)));
    top.into_iter().chain(files("docs", "md")).collect()
}

fn page(path: &str) -> String {
    std::fs::read_to_string(root().join(path)).unwrap()
}

fn captures<'t>(pattern: &str, text: &'t str) -> Vec<&'t str> {
    Regex::new(pattern)
        .unwrap()
        .captures_iter(text)
        .map(|found| found.get(1).unwrap().as_str())
        .collect()
}

/// The help of the binary and of each command. Options that an earlier one has shown are named once.
fn command_reference() -> String {
    let repo = Repo::empty();
    let help = |command: &[&str]| repo.run(&[command, &["-h"]].concat()).ok().stdout;
    let main = help(&[]);
    let mut reference = format!(
        "# Commands\n\nThis page is made from `--help`.\n\n## `tw-loop`\n\n```text\n{main}```\n"
    );
    let listed = main
        .split("Commands:\n")
        .nth(1)
        .unwrap()
        .split("\n\n")
        .next()
        .unwrap();
    let words = |text: &str| text.split_whitespace().collect::<Vec<_>>().join(" ");
    for name in captures(r"(?m)^  (\w+)", listed)
        .into_iter()
        .filter(|name| *name != "help")
    {
        let own = help(&[name]);
        let section = |text: &str| match text.split_once(":\n") {
            Some((heading, options)) if words(&main).contains(&words(options)) => {
                format!("{heading}: as for a session")
            }
            _ => text.to_owned(),
        };
        let sections: Vec<String> = own.trim_end().split("\n\n").map(section).collect();
        reference += &format!(
            "\n## `tw-loop {name}`\n\n```text\n{}\n```\n",
            sections.join("\n\n")
        );
    }
    reference
}

#[test]
fn the_command_reference_is_current() {
    let (path, reference) = ("docs/commands.md", command_reference());
    if std::env::var_os("UPDATE_DOCS").is_some() {
        std::fs::write(root().join(path), &reference).unwrap();
    }
    assert!(page(path) == reference, "run this test with UPDATE_DOCS=1");
}

#[test]
fn each_flag_in_a_documented_command_exists() {
    let reference = page("docs/commands.md");
    let known: BTreeSet<&str> = captures(r"(--[a-z-]+)", &reference).into_iter().collect();
    let quoted = Regex::new(r#"'[^']*'|"[^"]*""#).unwrap();
    for (path, text) in pages() {
        for command in captures(r"(?m)(?:^\s*|`)tw-loop ([^`\n]*)", &text) {
            for flag in captures(r"(--[a-z-]+)", &quoted.replace_all(command, "")) {
                assert!(known.contains(flag), "{} names {flag}", path.display());
            }
        }
    }
}

#[test]
fn the_defaults_in_the_help_are_those_of_the_settings() {
    let help = Repo::empty().run(&["-h"]).ok().stdout;
    let defaults = page("src/settings/defaults.yaml");
    let options = help
        .split(" --")
        .map(|option| option.split_whitespace().collect::<Vec<_>>().join(" "));
    let mut checked = 0;
    for option in options {
        let key = option.split(' ').next().unwrap().replace('-', "_");
        let set = captures(&format!(r"(?m)^{}: (.+)", regex::escape(&key)), &defaults);
        if let ([set], [shown]) = (
            &set[..],
            &captures(r"<[A-Z]+>.*?\[default: ([\w.]+)\]", &option)[..],
        ) {
            assert_eq!(set, shown, "{key}");
            checked += 1;
        }
    }
    assert!(checked >= 8, "only {checked} defaults were found");
}

#[test]
fn links_and_the_projects_own_paths_exist() {
    for (path, text) in pages() {
        let folder = root().join(path.parent().unwrap());
        for link in captures(r"\]\(([^)#:]+)[)#]", &text) {
            assert!(
                folder.join(link).exists(),
                "{} links to {link}",
                path.display()
            );
        }
        let ours = r"`((?:src/(?:cli|gate|journal|languages|runner|session|settings|source|testfile|writer)|tests/cli|bench|scripts|prompts)/[\w./-]*)`";
        for named in captures(ours, &text) {
            assert!(
                root().join(named).exists(),
                "{} names {named}",
                path.display()
            );
        }
    }
}

#[test]
fn the_readme_lists_every_page() {
    let readme = page("README.md");
    for (path, _) in pages().into_iter().skip(1) {
        assert!(
            readme.contains(&format!("({})", path.display())),
            "{}",
            path.display()
        );
    }
}

#[test]
fn every_stop_reason_is_in_the_manual() {
    let events = page("src/journal/event.rs");
    let variants = events
        .split("pub enum StopReason {")
        .nth(1)
        .unwrap()
        .split('}')
        .next()
        .unwrap();
    let in_code: Vec<String> = captures(r"(\w+),", variants)
        .into_iter()
        .map(|name| heck::AsSnakeCase(name).to_string())
        .collect();
    assert_eq!(
        captures(r"(?m)^\| `(\w+)` \|", &page("stop-conditions.md")),
        in_code
    );
}

#[test]
fn the_readmes_first_command_works_twice_and_its_json_is_documented() {
    let readme = page("README.md");
    let command = captures(r"(?m)^cargo run --release -- (\w+)", &readme)[0];
    let repo = Repo::empty();
    let headline = captures(r"(?m)^(\d+ tests added.*)", &readme)[0];
    repo.run(&[command]).ok().says(headline);

    let session = repo.session(&[command]);
    let documented = page("docs/reports.md");
    let objects = [
        &session,
        &session["stop"],
        &session["targets"][0],
        &session["iterations"][0],
        &session["usage"],
    ];
    for key in objects
        .iter()
        .flat_map(|object| object.as_object().unwrap().keys())
    {
        assert!(
            documented.contains(&format!("`{key}`")),
            "docs/reports.md lacks `{key}`"
        );
    }
}

#[test]
fn every_command_of_the_tutorial_works() {
    let tutorial = page("docs/tutorial.md");
    let repo = Repo::empty();
    let mut shell = repo.program("sh");
    crate::support::with_tw_loop_on_path(&mut shell)
        .args(["-ec", &captures(r"(?s)```sh\n(.*?)```", &tutorial).concat()])
        .current_dir(root())
        .env("TMPDIR", repo.temp.path());
    for role in ["AUTHOR", "COMMITTER"] {
        shell.env(format!("GIT_{role}_NAME"), "Test");
        shell.env(format!("GIT_{role}_EMAIL"), "test@example.com");
    }
    let mut ran = Ran::from(shell.output().unwrap()).ok();
    for said in ["1 bug fixed", "dropped ", "exit code 1", "Passed: 1 of 1"] {
        ran = ran.says(said);
    }
}

#[test]
fn completions_and_the_man_page_come_from_the_flags_and_survive_a_closed_pipe() {
    let repo = Repo::empty();
    repo.run(&["completions", "bash"])
        .ok()
        .says("--max-iterations");
    repo.run(&["completions", "--man"])
        .ok()
        .says(".TH tw-loop 1");

    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let closed = repo
        .command(&["completions", "zsh"])
        .stdout(writer)
        .stderr(Stdio::piped())
        .output()
        .unwrap();
    assert_eq!(Ran::from(closed).ok().stderr, "");
}
