//! Which projects are found, and where their tests go.

use super::*;

/// Each project as "root: sources".
fn check_layout(files: &str, expected: &str) {
    let files: Vec<Utf8PathBuf> = files.split(' ').map(Utf8PathBuf::from).sorted().collect();
    let show = |layout: &Layout| format!("{}: {}", layout.root, layout.sources.iter().join(" "));
    assert_eq!(layout::find(&files).iter().map(show).join("; "), expected);
}

#[test]
fn projects_and_their_source_are_told_from_paths() {
    check_layout("a.py scripts/b.py", ": a.py scripts/b.py");
    check_layout(
        "setup.py p/__init__.py p/tests/x.py docs/conf.py scripts/b.py",
        ": p/__init__.py",
    );
    check_layout("package.json scripts/release.py", "");
    check_layout(
        "Cargo.toml pyproject.toml src/run/shim.py tests/fixtures/p/test_a.py",
        "",
    );
    check_layout(
        "Cargo.toml pyproject.toml python/p/__init__.py",
        ": python/p/__init__.py",
    );
    check_layout("package.json pyproject.toml app.py", ": app.py");
    check_layout(
        "setup.py app.py lib/__init__.py release/export/__init__.py src/p/__init__.py",
        ": app.py lib/__init__.py src/p/__init__.py",
    );
    check_layout("go.mod api/requirements.txt api/app.py", "api: api/app.py");
    check_layout(
        "a/setup.py a/x.py b/pyproject.toml b/y.py noxfile.py",
        "a: a/x.py; b: b/y.py",
    );
    check_layout(
        "pyproject.toml tests/test_x.py libs/a/setup.py libs/a/x.py",
        ": libs/a/x.py",
    );
    check_layout(
        "setup.py p.py examples/e/setup.py examples/e/x.py tests/data/setup.py",
        ": p.py",
    );
    check_layout(
        "setup.py p/__init__.py p/setup.py p/docs/x.py",
        ": p/__init__.py p/docs/x.py p/setup.py",
    );
}

/// The first file is the source. The answer is "path module companions".
fn check_home(files: &[(&str, &str)], topic: Option<&str>, expected: &str) {
    let fixture = Fixture::new(files);
    let layout = layout::find(fixture.tree.files()).remove(0);
    let project = Project::study(&fixture.tree, layout, None);
    let home = home::find(&fixture.tree, &project, files[0].0.into(), topic).unwrap();
    let companions = home.companions.iter().join(" ");
    assert_eq!(
        format!("{} {} {companions}", home.path, home.module).trim_end(),
        expected
    );
}

#[test]
fn tests_go_where_the_project_keeps_them() {
    let plain = "def test_a(): pass\n";
    for (files, expected) in [
        ("calc.py", "tests/test_calc.py calc tests/__init__.py"),
        (
            "src/calc.py",
            "tests/test_calc.py src.calc tests/__init__.py",
        ),
        ("my-app/calc.py", "my-app/test_calc.py calc"),
        ("calc.py test_other.py other.py a.py", "test_calc.py calc"),
        (
            "src/p/_a.py setup.py tests/test_a.py",
            "tests/test_a.py p._a",
        ),
        ("p/a.py p/__init__.py test/b_test.py", "test/a_test.py p.a"),
        ("p/a.py p/b.py p/test_b.py", "p/test_a.py a"),
        (
            "p/q/a.py p/__init__.py p/tests/test_b.py",
            "p/tests/test_a.py p.q.a",
        ),
        (
            "p/q/a.py tests/test_c.py tests/q/test_b.py",
            "tests/q/test_a.py p.q.a",
        ),
        (
            "p/a.py tests/unit/test_b.py tests/e2e/test_c.py tests/e2e/test_d.py",
            "tests/unit/test_a.py p.a",
        ),
        (
            "p/x/utils.py p/y/utils.py tests/y/test_utils.py",
            "tests/test_x_utils.py p.x.utils",
        ),
        (
            "p/__init__.py p/q/__init__.py tests/test_p.py",
            "tests/test_p.py p",
        ),
        (
            "shop/a.py shop/__init__.py manage.py",
            "shop/tests/test_a.py shop.a shop/tests/__init__.py",
        ),
    ] {
        let text = |path: &str| if path.contains("test") { plain } else { "" };
        let files: Vec<_> = files.split(' ').map(|path| (path, text(path))).collect();
        check_home(&files, None, expected);
    }
    check_home(
        &[("a.py", ""), ("t/test_a.py", plain)],
        Some("edges"),
        "t/test_a_edges.py a",
    );
    let config = "[pytest]\ntestpaths = checks\npython_files = check_*.py\npythonpath = lib\n";
    check_home(
        &[
            ("lib/a.py", ""),
            ("pytest.ini", config),
            ("checks/check_b.py", plain),
        ],
        None,
        "checks/check_a.py a",
    );
}

#[test]
fn a_suite_that_is_one_file_stays_one() {
    let case = "import unittest\nclass A(unittest.TestCase):\n    def test_a(self): pass\n\
        if __name__ == '__main__':\n    unittest.main()\n";
    for (files, expected) in [
        ("p/api/a.py p/b.py p/c.py tests.py", "tests.py p.api.a"),
        ("p/a.py p/b.py p/c.py tests/tests.py", "tests/tests.py p.a"),
        ("p/a.py p/b.py p/c.py test_all.py", "test_all.py p.a"),
        ("a.py b.py c.py test_b.py", "test_a.py a"),
        (
            "shop/views/a.py shop/tests.py blog/tests.py manage.py",
            "shop/tests.py shop.views.a",
        ),
        (
            "shop/a.py shop/__init__.py blog/tests.py wiki/tests.py manage.py",
            "shop/tests.py shop.a",
        ),
        (
            "shop/a.py shop/__init__.py blog/__init__.py blog/tests.py manage.py",
            "shop/tests.py shop.a",
        ),
    ] {
        let text = |path: &str| if path.contains("test") { case } else { "" };
        let files: Vec<_> = files.split(' ').map(|path| (path, text(path))).collect();
        check_home(&files, None, expected);
    }
}

#[test]
fn each_project_of_a_repository_runs_its_own_suite() {
    let files = [
        ("pyproject.toml", ""),
        ("calc.py", CALC),
        ("test_calc.py", TEST_CALC),
        ("sub/pyproject.toml", ""),
        ("sub/calc.py", "def half(n):\n    return 0\n"),
        ("sub/test_calc.py", TEST_CALC),
    ];
    let mut trial = Trial::new(Has::Pytest, &files);
    for expected in [
        ("test_half: Passed", "calc.py 4/5"),
        ("test_half: Failed", "sub/calc.py 2/2"),
    ] {
        let run = trial.suite();
        assert_eq!((&*told(&run), &*covered(&run)), expected);
        trial.packages.remove(0);
    }
}

#[test]
fn pytest_style_tests_without_pytest_name_the_remedy() {
    let files = [
        ("calc.py", CALC),
        ("test_calc.py", TEST_CALC),
        ("uv.lock", ""),
    ];
    let mut trial = Trial::after(Has::Nothing, &files, "true");
    let error = trial.packages[0]
        .runner
        .prepare(&trial.fixture.tree)
        .unwrap_err();
    assert!(error.hint.unwrap().contains("uv add --dev pytest"));
}

#[test]
fn only_a_configured_formatter_is_used() {
    let link = "ln -s \"$BORROWED/bin/ruff\" .venv/bin/";
    let trial = Trial::after(Has::Everything, &[("calc.py", CALC)], link);
    let format = || {
        trial
            .runner()
            .format(trial.tree(), "tests/test_a.py".into(), "a=\"b\"\n")
            .unwrap()
    };
    assert_eq!(format(), None);
    trial.write("ruff.toml", "[format]\nquote-style = 'single'\n");
    assert_eq!(format().unwrap(), "a = 'b'\n");
}
