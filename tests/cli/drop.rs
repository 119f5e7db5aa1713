//! `tw-loop drop` on real sessions.

use serde_json::{Value, json};

use crate::support::{Gitea, Repo, module, shop};

const SIZES: &str = r#"def size(n: int) -> str:
    if n < 0:
        raise ValueError("negative")
    if n > 100:
        return "large"
    return "small"


def rate(n: int) -> int:
    if n < 0:
        raise ValueError("negative")
    return n * 2
"#;
const FILE: &str = "tests/test_sizes.py";
const QUICK: [&str; 1] = ["--no-hunt"];

fn sizes() -> Repo {
    let repo = shop(&[]);
    repo.commit("Add sizes", &[("shop/sizes.py", SIZES)]);
    repo
}

fn session_on(repo: &Repo, branch: &str) -> Value {
    repo.session(&[&QUICK[..], &["--branch", branch]].concat())
}

/// One field of each iteration that has a commit.
fn of_commits(session: &Value, pointer: &str) -> Vec<String> {
    let iterations = session["iterations"].as_array().unwrap().iter();
    let kept = iterations.filter(|it| !it["commit"].is_null());
    kept.map(|it| it.pointer(pointer).unwrap().as_str().unwrap().to_owned())
        .collect()
}

fn commits(repo: &Repo, branch: &str) -> Vec<String> {
    let log = repo.git(&["rev-list", "--reverse", &format!("main..{branch}")]);
    log.lines().map(String::from).collect()
}

#[test]
fn tests_leave_a_shared_file_with_what_only_they_used_and_stay_away() {
    let repo = sizes();
    let first = session_on(&repo, "out");
    let (tests, ids) = (
        of_commits(&first, "/tests/0"),
        of_commits(&first, "/commit"),
    );
    let raising = Vec::from_iter((0..tests.len()).filter(|it| tests[*it].contains("negative")));
    assert!(tests.len() > 3 && raising.len() == 2, "{tests:?}");
    let name = |index: usize| tests[index].rsplit("::").next().unwrap();

    // The commit that made the file, and by an id that this drop outdates, a user of pytest.
    let opener = (0..tests.len()).find(|it| !raising.contains(it)).unwrap();
    repo.session(&["drop", name(opener)]);
    let second = repo.session(&["drop", &ids[raising[0]][..8]]);
    assert!(repo.on_branch(&second, FILE).contains("import pytest"));
    let third = repo.session(&["drop", &tests[raising[1]]]);
    let text = repo.on_branch(&third, FILE);
    assert!(
        !text.contains("pytest") && text.matches("def test_").count() == tests.len() - 3,
        "{text}"
    );
    assert_eq!(of_commits(&third, "/commit"), commits(&repo, "out"));
    assert_eq!(
        (
            &third["tests_added"],
            third["dropped"].as_array().unwrap().len()
        ),
        (&json!(tests.len() - 3), 3)
    );
    assert_eq!(
        repo.run(&["report", "--json"]).ok().json()["dropped"],
        third["dropped"]
    );
    repo.run(&["drop", name(opener)])
        .exits(2)
        .says("no longer on");
    repo.run(&["drop", "test_nothing"])
        .exits(2)
        .says(&of_commits(&third, "/tests/0")[0]);

    repo.git(&["checkout", "-q", "out"]);
    let measured = repo.run(&["coverage", "--json"]).ok().json();
    assert_eq!(
        third["coverage"]["after"]["lines"],
        measured["total"]["lines"]
    );
    repo.git(&["checkout", "-q", "main"]);

    assert_eq!(
        of_commits(&session_on(&repo, "again"), "/tests/0"),
        of_commits(&third, "/tests/0")
    );
    repo.commit(
        "Change rate",
        &[("shop/sizes.py", &SIZES.replace("* 2", "* 3"))],
    );
    let text = repo.on_branch(&session_on(&repo, "changed"), FILE);
    assert!(
        text.contains("test_rate_rejects") && !text.contains("test_size_rejects"),
        "{text}"
    );
}

#[test]
fn a_fix_takes_the_tests_that_need_it_along_and_is_not_made_again() {
    let hours = "

def hours(day: int) -> int:
    \"\"\"
    >>> hours(14)
    24
    \"\"\"
    return days_left(day, 14) * 24
";
    let example = include_str!("../../examples/shop/shop/returns.py");
    let buggy = &(example
        .split(
            "

def refund",
        )
        .next()
        .unwrap()
        .to_owned()
        + hours);
    let repo = shop(&["tax"]);
    repo.commit("Add days", &[("shop/days.py", buggy)]);
    let first = session_on(&repo, "out");
    assert_eq!(of_commits(&first, "/outcome")[0], "fixed");

    let ran = repo.run(&["drop", &of_commits(&first, "/commit")[0]]).ok();
    ran.says("the fix for")
        .says("it needs a fix that was dropped");
    let mut others = of_commits(&first, "/function").split_off(1);
    others.retain(|it| it != "hours");
    assert_eq!(of_commits(&repo.session(&["report"]), "/function"), others);
    assert_eq!(repo.git(&["diff", "main", "out", "--", "shop"]), "");
    let again = session_on(&repo, "again");
    assert_eq!(again["bugs_fixed"], 0, "{again:#}");
    assert!(
        !again["findings"]
            .to_string()
            .contains(r#""function":"days_left""#),
        "{again:#}"
    );
    assert_eq!(
        repo.session(&["--ignore-memory", "--max-iterations", "1"])["bugs_fixed"],
        1
    );
}

#[test]
fn a_checked_out_branch_follows_and_keeps_peoples_work() {
    let repo = shop(&["cart", "tax"]);
    session_on(&repo, "out");
    repo.git(&["checkout", "-q", "out"]);
    repo.write("NOTES", "Reviewed\n");
    repo.git(&["add", "NOTES"]);
    repo.git(&[
        "commit",
        "-q",
        "-m",
        "Mine",
        "--author",
        "Ann <ann@example.com>",
    ]);
    repo.write("staged", "kept\n");
    repo.git(&["add", "staged"]);
    let (before, test) = (commits(&repo, "out"), repo.read("tests/test_cart.py"));

    repo.write("tests/test_cart.py", format!("{test}# Mine\n"));
    repo.run(&["drop", &before[0]])
        .exits(2)
        .says("commit or stash");
    assert_eq!(commits(&repo, "out"), before);
    assert!(repo.read("tests/test_cart.py").ends_with("# Mine\n"));
    assert_eq!(
        repo.run(&["report", "--json"]).ok().json()["dropped"],
        json!([])
    );

    repo.write("tests/test_cart.py", test);
    repo.run(&["drop", &before[0]]).ok();
    assert_eq!(repo.git(&["status", "--porcelain"]), "A  staged");
    assert_eq!(repo.git(&["log", "-1", "--format=%an %s"]), "Ann Mine");
    assert_eq!(
        repo.git(&["diff", "--name-only", "main", "out"]),
        "NOTES\ntests/test_tax.py"
    );

    // Their commit needs the test that would go.
    repo.commit(
        "Reuse",
        &[("tests/test_more.py", "from test_tax import *\n")],
    );
    let before = commits(&repo, "out");
    repo.run(&["drop", &before[0]])
        .exits(1)
        .says("nothing was dropped");
    assert_eq!(commits(&repo, "out"), before);
}

#[test]
fn applied_work_is_taken_back_and_the_session_goes_on() {
    let repo = shop(&["cart", "tax", "vat"]);
    let flags = [
        "--branch",
        "out",
        "--apply",
        "--suite",
        "affected",
        "--max-iterations",
        "2",
    ];
    repo.session(&[&QUICK[..], &flags].concat());
    repo.session(&["drop", "out~1"]);
    assert_eq!(repo.git(&["status", "--porcelain"]), "?? tests/test_tax.py");
    let resumed = repo.session(&["resume", "--max-iterations", "5"]);
    assert_eq!(of_commits(&resumed, "/function"), ["tax", "vat"]);
}

#[test]
fn the_bots_pull_request_loses_the_test_and_no_later_night_offers_it() {
    let gitea = Gitea::serving(&shop(&["cart", "tax"]));
    let publish = |repo: &Repo, args: &[&str]| {
        let mut command = repo.command(args);
        crate::support::Ran::from(command.env("GITEA_TOKEN", &gitea.token).output().unwrap()).ok()
    };
    let night = gitea.checkout("main");
    let artifact = night.temp.path().join("artifact");
    let artifact = artifact.to_str().unwrap();
    let session =
        night.session(&[&QUICK[..], &["--branch", "out", "--report-dir", artifact]].concat());
    publish(&night, &["publish"]).says("opened");

    let desk = gitea.checkout("main");
    desk.session(&[
        "drop",
        "--session",
        artifact,
        &of_commits(&session, "/tests/0")[0],
    ]);
    publish(&desk, &["publish", artifact]).says("updated");
    publish(&desk, &["publish", artifact]).says("is up to date");
    let pull = gitea.checkout("out");
    assert_eq!(
        pull.git(&["diff", "--name-only", "origin/main"]),
        "tests/test_tax.py"
    );
    assert_eq!(gitea.get("pulls/1")["title"], "tw-loop: 1 test added");

    // The file changes, so it is no longer exhausted; the function does not.
    gitea.push(
        "main",
        &[(
            "shop/cart.py",
            &format!("{}\n\n{}", module("cart", 2), module("box", 2)),
        )],
    );
    let next = session_on(&gitea.checkout("main"), "next");
    assert_eq!(of_commits(&next, "/function"), ["box"]);
}

#[test]
fn a_kept_test_is_still_offered_although_a_dropped_one_ran_its_line() {
    let source = "def size(n: int) -> int:\n    if n < 0: raise ValueError('negative')\n    doubled = n * 2\n    return doubled + 1\n";
    let repo = shop(&[]);
    repo.commit("Add size", &[("shop/size.py", source)]);
    let flags = ["--no-hunt", "--min-gain", "0"];
    let tests = of_commits(&repo.session(&flags), "/tests/0");
    assert_eq!(tests.len(), 2, "{tests:?}");
    repo.session(&["drop", &tests[0]]);
    assert_eq!(of_commits(&repo.session(&flags), "/tests/0"), tests[1..]);
}
