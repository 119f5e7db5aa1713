//! The coverage floor.

use serde_json::{Value, json};

use crate::support::shop;

const FLOOR: &str = "tw-loop-floor.json";

fn test_of(name: &str) -> String {
    format!("from shop.{name} import {name}\n\n\ndef test_it():\n    assert {name}(1) == 2\n")
}

#[test]
fn the_floor_only_rises() {
    let repo = shop(&["apples", "beans"]);
    let floor = || serde_json::from_str::<Value>(&repo.read(FLOOR)).unwrap();
    repo.run(&["ratchet"]).exits(2).says("ratchet --update");

    repo.commit("Test apples", &[("tests/test_food.py", &test_of("apples"))]);
    repo.run(&["ratchet", "--update", "shop/apples.py"]).ok();
    let first = json!({"format": 1, "total": 50.0, "paths": {"shop/apples.py": 100.0}});
    assert_eq!(floor(), first);

    repo.commit(
        "Test beans instead",
        &[("tests/test_food.py", &test_of("beans"))],
    );
    let fallen = repo.run(&["ratchet", "--update", "--json"]).exits(1).json();
    assert_eq!(
        [&fallen["levels"][0]["ok"], &fallen["levels"][1]["ok"]],
        [true, false]
    );
    assert_eq!(floor(), first);

    repo.commit("Test both", &[("tests/test_more.py", &test_of("apples"))]);
    repo.run(&["ratchet"]).ok().says("--update");
    assert_eq!(floor(), first);
    repo.run(&["ratchet", "--update"]).ok();
    assert_eq!(floor()["total"], 100.0);
}

#[test]
fn no_tests_and_bad_floors_are_failures() {
    let repo = shop(&["apples"]);
    repo.commit(
        "No tests",
        &[
            ("tests/test_shop.py", ""),
            (FLOOR, "\u{feff}{\"format\": 1, \"total\": 0}"),
        ],
    );
    repo.run(&["ratchet"]).exits(1).says("no test");
    for (text, words) in [
        ("{\"format\": 2}", "upgrade"),
        ("{\"format\": 1, \"total\": 101}", "not a percentage"),
        ("<<<<<<<", "not a floor file"),
    ] {
        repo.write(FLOOR, text);
        repo.run(&["ratchet"]).exits(2).says(words);
    }
}
