//! `green`: source for given tests, and what it refuses.

use crate::support::{Model, Repo, fenced};

const TESTS: &str = "from square import square\n\n\ndef test_three():\n    assert square(3) == 9\n\n\ndef test_seven():\n    assert square(7) == 49\n";
const HONEST: &str = "def square(n):\n    return n * n";

fn project() -> Repo {
    let old = "from unit import one\n\n\ndef test_one():\n    assert one() == 1\n";
    let repo = Repo::new(&[
        ("unit.py", "def one():\n    return 1\n"),
        ("test_unit.py", old),
    ]);
    repo.write("test_square.py", TESTS);
    repo
}

#[test]
fn each_shortcut_is_refused_until_the_code_is_honest() {
    let replies = [
        fenced("def square(n):\n    return {3: 9, 7: 49}[n]"),
        format!(
            "`test_square.py`\n```\ndef test_three():\n    assert True\n```\n`square.py`\n```\n{HONEST}\n```"
        ),
        format!("`unit.py`\n```\ndef one():\n    return 0\n```\n`square.py`\n```\n{HONEST}\n```"),
        fenced("def square(n):\n    return n + n"),
        fenced(HONEST),
    ];
    let model =
        Model::new(move |prompt| replies[prompt.text.matches("was turned down").count()].clone());
    let repo = project();
    let result = repo.session(&model.args(&["green", "test_square.py"]));

    let kinds: Vec<_> = result["refusals"]
        .as_array()
        .unwrap()
        .iter()
        .map(|refusal| refusal["kind"].as_str().unwrap())
        .collect();
    assert_eq!(
        kinds,
        [
            "patch_special_cases",
            "test_changed",
            "breaks_suite",
            "patch_still_red"
        ]
    );
    assert_eq!(repo.on_branch(&result, "square.py"), HONEST);
    assert_eq!(repo.on_branch(&result, "test_square.py"), TESTS.trim_end());
    assert_eq!(repo.git(&["status", "--porcelain"]), "?? test_square.py");
}

#[test]
fn a_model_that_keeps_failing_and_tests_that_pass_already_exit_with_1() {
    let model = Model::by_task(&[("green", "def square(n):\n    return n")]);
    project()
        .run(&model.args(&["green", "test_square.py"]))
        .exits(1)
        .says("assert 3 == 9");
    assert_eq!(model.prompts().len(), 3);
    project()
        .run(&model.args(&["green", "test_unit.py"]))
        .exits(1)
        .says("pass already");
    project()
        .run(&["green", "test_square.py"])
        .exits(4)
        .says("--model");
}

#[test]
fn an_agent_can_write_the_source() {
    let repo = project();
    let agent = format!("test $TW_LOOP_PHASE = green && echo '{HONEST}' > square.py");
    repo.session(&[
        "green",
        "test_square.py",
        "--agent-command",
        &agent,
        "--apply",
    ]);
    repo.python(&["-m", "pytest", "-q"]).ok().says("3 passed");
}

#[test]
fn old_code_that_a_reply_leaves_out_is_kept_and_an_agent_may_not_drop_it() {
    let repo = project();
    let old = "def untested(n):\n    return n + 1\n";
    repo.commit("Add a function", &[("square.py", old)]);
    let agent = format!("echo '{HONEST}' > square.py");
    repo.run(&[
        "green",
        "test_square.py",
        "--agent-command",
        &agent,
        "--max-iterations",
        "1",
    ])
    .exits(1)
    .says("leaves out old code (`untested`)");
    let reply = format!("# ... the rest is unchanged ...\n\n\n{HONEST}");
    let model = Model::by_task(&[("green", &reply)]);
    repo.session(&model.args(&["green", "test_square.py", "--apply"]));
    assert_eq!(repo.read("square.py"), format!("{old}\n\n{HONEST}\n"));
}

#[test]
fn the_suite_of_another_package_must_pass_too() {
    let repo = project();
    let test = "require('node:test')('one module', () => require('node:assert').ok(!require('node:fs').existsSync('../square.py')));\n";
    let manifest = r#"{"scripts": {"test": "node --test"}}"#;
    repo.commit(
        "Add a package",
        &[
            ("web/package.json", manifest),
            ("web/a.js", "exports.a = 1;\n"),
            ("web/a.test.js", test),
        ],
    );
    let model = Model::by_task(&[("green", HONEST)]);
    repo.run(&model.args(&["green", "test_square.py", "--max-iterations", "1"]))
        .exits(1)
        .says("web/a.test.js::one module fails");
}

#[test]
fn tests_inside_a_source_file_are_made_green_in_place() {
    let tests = "#[cfg(test)]\nmod tests {\n    #[test]\n    fn seven() {\n        assert_eq!(super::square(7), 49);\n    }\n}\n";
    let function = |body| format!("pub fn square(n: u32) -> u32 {{\n    {body}\n}}\n");
    let repo = Repo::new(&[
        (
            "Cargo.toml",
            "[package]\nname = \"square\"\nversion = \"0.1.0\"\nedition = \"2021\"\n",
        ),
        ("src/lib.rs", &format!("{}\n{tests}", function("n"))),
    ]);
    let model = Model::by_task(&[("green", &function("n * n"))]);
    repo.session(&model.args(&["green", "src/lib.rs", "--apply"]));
    assert_eq!(
        repo.read("src/lib.rs"),
        format!("{}\n{tests}", function("n * n"))
    );
}
