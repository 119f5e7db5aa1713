//! Runs load the worktree's code as it is now: not the checkout's, nor a cached or preloaded copy.

use super::*;

const HALF: &str = "tests/test_calc.py::test_half";

fn check_sees_edits(trial: &Trial, source: &str) {
    // Each edit is as long as the text before, and comes within the same second.
    for (operator, outcome) in [
        ("//", "Passed"),
        ("**", "Failed"),
        ("//", "Passed"),
        ("<<", "Failed"),
    ] {
        trial.write(source, &CALC.replace("//", operator));
        assert_eq!(
            trial.warm(HALF),
            format!("test_half: {outcome}"),
            "{source}"
        );
    }
}

#[test]
fn every_kind_of_install_is_led_to_the_worktree() {
    let by_path = "package_dir={'': 'code'}";
    for (source, place, install) in [
        ("code/calc/__init__.py", by_path, "$PIP -e ."),
        ("calc/__init__.py", "", "$PIP -e ."),
        (
            "inner/__init__.py",
            "package_dir={'calc': 'inner'}",
            "$PIP -e .",
        ),
        (
            "inner/__init__.py",
            "package_dir={'calc': 'inner'}",
            "$PIP -e . --config-settings editable_mode=strict",
        ),
        ("src/calc/__init__.py", "package_dir={'': 'src'}", "$PIP ."),
    ] {
        let setup = format!(
            "import setuptools\nsetuptools.setup(name='calc', packages=['calc'], {place})\n"
        );
        let in_child = "import subprocess, sys\ndef test_half():\n    \
            assert subprocess.check_output([sys.executable, '-c', 'import calc; print(calc.half(4))'], cwd='/') == b'2\\n'\n";
        let files = [
            ("setup.py", &*setup),
            ("pyproject.toml", ""),
            (source, CALC),
            ("tests/test_calc.py", TEST_CALC),
        ];
        let trial = Trial::after(Has::Everything, &files, install).prepared();
        check_sees_edits(&trial, source);
        let home = trial
            .runner()
            .test_home(trial.tree(), source.into(), None)
            .unwrap();
        assert_eq!(home.module, "calc", "{install} {place}");
        trial.write("tests/test_calc.py", in_child);
        assert_eq!(trial.warm(HALF), "test_half: Failed", "{install} {place}");
        trial.write(source, CALC);
        assert_eq!(trial.warm(HALF), "test_half: Passed", "{install} {place}");
    }
}

#[test]
fn bytecode_from_the_set_up_is_never_read() {
    let files = [("calc.py", CALC), ("tests/test_calc.py", TEST_CALC)];
    let compile =
        ".venv/bin/python -m compileall --invalidation-mode unchecked-hash \"$TREE/calc.py\"";
    check_sees_edits(
        &Trial::after(Has::Pytest, &files, compile).prepared(),
        "calc.py",
    );
}

#[test]
fn a_plugin_that_imports_the_project_makes_runs_start_cold() {
    let files = [("calc.py", CALC), ("tests/test_calc.py", TEST_CALC)];
    let plugin = "cd .venv/lib/*/site-packages; echo 'import calc' > plug.py; mkdir plug-1.dist-info; \
        printf 'Name: plug\\nVersion: 1\\n' > plug-1.dist-info/METADATA; \
        printf '[pytest11]\\nplug = plug\\n' > plug-1.dist-info/entry_points.txt";
    check_sees_edits(
        &Trial::after(Has::Pytest, &files, plugin).prepared(),
        "calc.py",
    );
}

#[test]
fn generated_modules_come_along_and_private_ones_do_not() {
    let files = [
        ("calc/__init__.py", "from ._version import V\n"),
        ("calc/_version.py", "V = 1\n"),
        ("calc/local_settings.py", "PASSWORD = 1\n"),
        (
            "tests/test_calc.py",
            "import calc\ndef test_half(): assert calc.V\n",
        ),
    ];
    let trial = Trial::new(Has::Pytest, &files);
    trial.tree().restore().unwrap();
    assert_eq!(trial.warm(HALF), "test_half: Passed");
    assert_eq!(
        trial.tree().read("calc/local_settings.py".into()).unwrap(),
        None
    );
}

#[test]
fn warm_runs_share_nothing_and_vary_on_several_threads() {
    let test = "import builtins, time\ndef test_it():\n    assert not hasattr(builtins, 'seen')\n    \
        builtins.seen = True\n    assert False, (hash('a'), time.timezone)\n";
    let trial = Trial::new(Has::Pytest, &[("calc.py", CALC), ("test_a.py", test)]);
    let seen = |variation| {
        let run = trial.run(Selection::Suite, |request| {
            (request.warm, request.variation) = (true, variation)
        });
        run.results[0].message.lines().next().unwrap().to_owned()
    };
    let pairs = std::thread::scope(|scope| {
        let threads =
            [0, 1, 2, 2].map(|variation| scope.spawn(move || [seen(variation), seen(variation)]));
        threads.map(|thread| thread.join().unwrap())
    });
    assert!(pairs.iter().all(|[first, second]| first == second));
    assert_eq!(pairs.iter().flatten().unique().count(), 3);
}
