//! Sessions with the default number of jobs, which the other tests set to one.

use crate::support::{Model, Ran, Repo, outcomes};

const OPERATIONS: [(&str, char, u8); 4] = [
    ("add", '+', 9),
    ("subtract", '-', 3),
    ("multiply", '*', 18),
    ("divide", '/', 2),
];

/// `line` for each operation, with its name, sign and result for 6 and 3 filled in.
fn for_each_operation(line: &str) -> String {
    let filled = OPERATIONS.map(|(name, sign, result)| {
        line.replace("NAME", name)
            .replace("SIGN", &sign.to_string())
            .replace("RESULT", &result.to_string())
    });
    filled.concat()
}

/// A session uses a worktree for each core, up to four, and makes the commits that one job makes.
fn check(files: &[(&str, &str)], tests: &str) {
    let [alone, by_default] = [Some("1"), None].map(|jobs| {
        let (repo, model) = (Repo::new(files), Model::by_task(&[("gaps", tests)]));
        let mut command = repo.command(&model.args(&["--json"]));
        command.env_remove("TW_LOOP_JOBS");
        command.envs(jobs.map(|jobs| ("TW_LOOP_JOBS", jobs)));
        let session = Ran::from(command.output().unwrap()).ok().json();
        assert_eq!(outcomes(&session), ["kept"; 4], "{session:#}");
        assert_eq!(repo.git(&["status", "--porcelain"]), "");

        let range = format!("main..{}", session["branch"].as_str().unwrap());
        let slots = std::fs::read_dir(repo.temp.path().join("cache/worktrees")).unwrap();
        let worktrees = slots.flatten().filter(|slot| slot.path().is_dir()).count();
        (worktrees, repo.git(&["log", "--format=%s %T", &range]))
    });
    let cores = std::thread::available_parallelism().unwrap().get();
    assert_eq!(alone.0, 1);
    assert_eq!(by_default, (cores.min(4), alone.1));
}

#[test]
fn python() {
    let source = for_each_operation("def NAME(a, b):\n    return a SIGN b\n\n\n");
    let tests = for_each_operation("def test_NAME():\n    assert calc.NAME(6, 3) == RESULT\n\n");
    let old = "import calc\n\n\ndef test_name():\n    assert calc.__name__ == 'calc'\n";
    check(
        &[("calc.py", &source), ("test_calc.py", old)],
        &format!("import calc\n\n{tests}"),
    );
}

#[test]
fn javascript() {
    let head = "const { test } = require('node:test');\nconst assert = require('node:assert');\nconst calc = require('./calc');\n\n";
    let source = for_each_operation("exports.NAME = function (a, b) {\n  return a SIGN b;\n};\n");
    let tests = for_each_operation(
        "test('NAME', () => {\n  assert.strictEqual(calc.NAME(6, 3), RESULT);\n});\n",
    );
    let old = format!("{head}test('loads', () => {{\n  assert.ok(calc.add);\n}});\n");
    let manifest = r#"{"scripts": {"test": "node --test"}}"#;
    check(
        &[
            ("package.json", manifest),
            ("calc.js", &source),
            ("calc.test.js", &old),
        ],
        &format!("{head}{tests}"),
    );
}
