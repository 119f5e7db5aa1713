//! Snapshots of all that the binary prints, with what differs from run to run masked.

use regex::Regex;

use crate::support::{Model, Repo, module, shop};

const MASKS: [(&str, &str); 5] = [
    (
        r"or (use an agent that is on your PATH:|--agent NAME).*",
        "or [agents]",
    ),
    (r"\b\d{8}-\d{6}\b", "[session]"),
    (r"\b[0-9a-f]{8}\b", "[commit]"),
    (r"\b(under )?[\d.]+ (s|min)\b", "[time]"),
    (r"\b\d+ (prompt|completion|tokens)\b", "[count] $1"),
];

/// The command as typed, each stream, and the exit code. `unshown` flags are passed too.
fn transcript(repo: &Repo, typed: &[&str], unshown: &[&str]) -> String {
    let ran = repo.run(&[typed, unshown].concat());
    let text = format!(
        "$ {}\n--- stderr\n{}--- stdout\n{}--- exit {}\n",
        [&["tw-loop"], typed].concat().join(" "),
        ran.stderr,
        ran.stdout,
        ran.code.unwrap()
    );
    let text = text.replace(repo.root.to_str().unwrap(), "[project]");
    MASKS.iter().fold(text, |text, (varying, mask)| {
        let varying = Regex::new(varying).unwrap();
        varying.replace_all(&text, *mask).into_owned()
    })
}

fn transcripts(repo: &Repo, commands: &[&[&str]]) -> String {
    let each = commands.iter().map(|typed| transcript(repo, typed, &[]));
    each.collect::<Vec<_>>().join("\n")
}

#[test]
fn a_ranking_a_session_that_finds_a_bug_and_its_resumption() {
    let repo = shop(&["apples"]);
    repo.commit("Add beans", &[("shop/beans.py", &module("beans", 3))]);
    let shown = transcripts(&repo, &[&["rank"], &[], &["resume"]]);
    insta::assert_snapshot!("session", shown);
}

#[test]
fn a_session_in_which_a_models_test_is_refused() {
    let repo = shop(&[]);
    repo.commit(
        "Add prices",
        &[("shop/price.py", "def price(n):\n    return n * 2\n")],
    );
    let tests = "from shop.price import price\n\ndef test_is_only_called():\n    price(1)\n\ndef test_doubles():\n    assert price(3) == 6\n";
    let model = Model::by_task(&[("gaps", tests)]);
    let shown = transcript(&repo, &["-v", "--max-iterations", "1"], &model.args(&[]));
    insta::assert_snapshot!("model", shown);
}

#[test]
fn mistakes() {
    let repo = shop(&["apples"]);
    let on_the_command_line = transcripts(
        &repo,
        &[
            &["--max-iteration", "3"],
            &["--min-gain", "101"],
            &["shop/aples.py"],
            &["resume"],
            &["report"],
        ],
    );
    repo.write("tw-loop.yaml", "seed: 1\nmax_iteratons: 3\n");
    let in_the_settings = transcript(&repo, &[], &[]);
    let no_runner = transcript(&Repo::new(&[("notes.txt", "No code.\n")]), &[], &[]);
    let shown = [on_the_command_line, in_the_settings, no_runner].join("\n");
    insta::assert_snapshot!("mistakes", shown);
}
