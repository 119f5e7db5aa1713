//! How each framework's tests end, and what they cover.

use super::*;

const PYTEST_CASES: &str = "\
import pytest
from calc import half
@pytest.fixture
def broken(): half(-1)
@pytest.fixture
def messy():
    yield
    assert False
def test_passes(): assert half(4) == 2
def test_fails(): assert half(4) == 3
def test_no_error_came():
    with pytest.raises(ValueError): half(1)
def test_source_raises(): half(-1)
def test_source_asserts(): half(13)
def test_source_exits(monkeypatch): raise SystemExit(0)
def test_typo(): halve(1)
def test_imports(): import your_module
def test_fixture(broken): pass
def test_teardown(messy): pass
def test_skips(): pytest.skip()
@pytest.mark.xfail
def test_xfails(): assert False
@pytest.mark.xfail
def test_xpasses(): pass
async def test_async(): pass
def test_subtests(subtests):
    for n in (1, 2):
        with subtests.test(n=n): assert n == 1
class TestTable:
    @pytest.mark.parametrize('n', [2, 4])
    def test_case(self, n): assert half(n) == 1
";

const UNITTEST_CASES: &str = "\
import unittest
from calc import half
class A(unittest.TestCase):
    def test_a_passes(self): self.assertEqual(half(4), 2)
    def test_b_fails(self): self.assertEqual(half(4), 3)
    def test_c_no_error_came(self): self.assertRaises(ValueError, half, 1)
    def test_d_source_asserts(self): half(13)
    def test_e_typo(self): halve(1)
    @unittest.expectedFailure
    def test_f_expected(self): self.fail()
    async def test_g_async(self): self.fail()
class B(unittest.TestCase):
    def setUp(self): half(-1)
    def test_it(self): pass
class C(unittest.TestCase):
    @classmethod
    def setUpClass(cls): assert False
    def test_it(self): pass
class D(unittest.TestCase):
    def test_sub(self):
        for n in (1, 2):
            with self.subTest(n=n): self.assertEqual(n, 1)
";

#[test]
fn pytest_tells_a_failed_check_from_a_crash() {
    let files = [
        ("calc.py", CALC),
        ("test_a.py", PYTEST_CASES),
        ("test_b.py", "import nowhere\n"),
    ];
    let trial = Trial::new(Has::Pytest, &files);
    let run = trial.suite();
    insta::assert_snapshot!(told(&run), @r#"
    test_passes: Passed
    test_fails: Failed
    test_no_error_came: Failed
    test_source_raises: Raised
    test_source_asserts: Raised
    test_source_exits: Errored
    test_typo: Errored
    test_imports: Errored
    test_fixture: Errored
    test_teardown: Errored
    test_skips: Skipped
    test_xfails: Skipped
    test_xpasses: Skipped
    test_async: Errored
    test_subtests (n=2): Failed
    test_subtests: Passed
    TestTable.test_case 2: Passed
    TestTable.test_case 4: Failed
    Some("test_b.py"): ModuleNotFoundError: No module named 'nowhere'
    "#);
    assert!(run.results[1].message.starts_with("assert 2 == 3\n"));
    assert!(
        run.results[3]
            .message
            .starts_with("ValueError: negative\n  at calc.py:4 in half")
    );
    let some = [
        id("test_a.py::TestTable::test_case"),
        id("test_a.py::test_absent"),
        id("gone.py::test_x"),
    ];
    let reversed = trial.run(Selection::Tests(&some), |request| request.variation = 2);
    assert_eq!(
        told(&reversed),
        "TestTable.test_case 4: Failed\nTestTable.test_case 2: Passed"
    );
    let first = trial.run(Selection::Files(&["test_a.py".into()]), |request| {
        request.fail_fast = true
    });
    assert_eq!(told(&first), "test_passes: Passed\ntest_fails: Failed");
}

#[test]
fn unittest_cases_end_alike_under_either_runner() {
    let expected = "A.test_a_passes: Passed\nA.test_b_fails: Failed\nA.test_c_no_error_came: Failed\n\
        A.test_d_source_asserts: Raised\nA.test_e_typo: Errored\nA.test_f_expected: Skipped\n\
        A.test_g_async: Errored\nB.test_it: Errored\nC.test_it: Errored\nD.test_sub (n=2): Failed";
    for (config, runner) in [("notes.txt", "unittest"), ("pytest.ini", "pytest")] {
        let files = [
            ("calc.py", CALC),
            ("tests/test_a.py", UNITTEST_CASES),
            (config, "[pytest]\n"),
        ];
        let trial = Trial::new(Has::Pytest, &files);
        assert_eq!(trial.runner().describe().runner, runner);
        assert_eq!(
            told(&trial.suite()).trim_end_matches("\nD.test_sub: Passed"),
            expected
        );
        assert_eq!(
            trial.warm("tests/test_a.py::C::test_it"),
            "C.test_it: Errored"
        );
        let home = trial
            .runner()
            .test_home(trial.tree(), "calc.py".into(), None)
            .unwrap();
        assert_eq!(home.framework.name, "unittest");
    }
}

#[test]
fn a_run_that_stops_short_is_never_green() {
    let trial = Trial::new(Has::Pytest, &[("calc.py", CALC), ("test_a.py", TEST_CALC)]);
    for (body, outcome) in [
        ("import os; os._exit(0)", "no results"),
        ("import pytest; pytest.exit('done', 0)", "no results"),
        (
            "(",
            "Some(\"test_a.py\"): SyntaxError: '(' was never closed (test_a.py, line 1)",
        ),
        (
            "import threading; threading.Timer(600, print).start()",
            "test_it: Passed",
        ),
    ] {
        trial.write("test_a.py", &format!("def test_it(): {body}\n"));
        assert_eq!(trial.warm("test_a.py::test_it"), outcome);
    }
    trial.write("test_a.py", "def test_it():\n    while True: pass\n");
    for warm in [true, false] {
        let run = trial.run(Selection::Suite, |request| {
            (request.warm, request.timeout) = (warm, Duration::from_millis(500))
        });
        assert_eq!(told(&run), "timed out");
    }
    trial.tree().restore().unwrap();
    assert_eq!(trial.warm("test_a.py::test_half"), "test_half: Passed");
    trial.write("conftest.py", "import nowhere\n");
    assert_eq!(
        trial.warm("test_a.py::test_half"),
        "None: ModuleNotFoundError: No module named 'nowhere'"
    );
}

#[test]
fn the_projects_options_do_not_spoil_the_numbers() {
    let manifest = "[project]\nname = 'calc'\n\
        [tool.pytest.ini_options]\nfilterwarnings = ['error']\n\
        addopts = '--cov=calc --cov-fail-under=100 --cov-report=html -x -n 2 --doctest-modules --import-mode=importlib'\n\
        testpaths = ['tests', 'src']\n\
        [tool.coverage.run]\nparallel = true\nrelative_files = true\nomit = ['*/left_out.py']\n\
        [tool.coverage.report]\nfail_under = 100\nexclude_also = ['raise ValueError']\n";
    let files = [
        ("pyproject.toml", manifest),
        ("src/calc/__init__.py", CALC),
        ("src/calc/shown.py", "'''\n>>> 1 + 1\n3\n'''\n"),
        ("src/calc/left_out.py", "a = 1\n"),
        ("tests/test_a.py", "def test_first(): assert False\n"),
        ("tests/test_b.py", TEST_CALC),
    ];
    let trial = Trial::new(Has::Everything, &files);
    let run = trial.suite();
    assert_eq!(
        told(&run),
        "test_first: Failed\ntest_half: Passed\ncalc.shown: Failed"
    );
    assert_eq!(
        covered(&run),
        "src/calc/__init__.py 4/4, src/calc/shown.py 0/0"
    );
    assert_eq!(
        trial.warm("tests/test_b.py::test_half"),
        "test_half: Passed"
    );
    assert_eq!(trial.tree().changes().unwrap(), []);
}

#[test]
fn a_project_with_settings_but_no_tests_yet_is_measured() {
    let config = "[pytest]\ntestpaths = tests\nfilterwarnings = error\n";
    let files = [
        ("pytest.ini", config),
        (
            "pyproject.toml",
            "[tool.coverage.run]\nsource_pkgs = ['calc']\n",
        ),
        ("src/calc/__init__.py", CALC),
    ];
    let run = Trial::new(Has::Everything, &files).suite();
    assert!(run.coverage.as_ref().unwrap().totals().branches.is_some());
    assert_eq!(
        (&run.problems, covered(&run).as_str()),
        (&vec![], "src/calc/__init__.py 0/5")
    );
}

#[test]
fn a_bare_folder_is_measured_with_a_fetched_coverage() {
    let files = [
        ("calc.py", CALC),
        ("more/deep.py", "a = 1\n"),
        ("docs/conf.py", "a = 1\n"),
    ];
    let mut trial = Trial::after(Has::Nothing, &files, "true");
    let tree = &trial.fixture.tree;
    let forbidden = Settings {
        no_install: true,
        ..Settings::default()
    };
    let refusal = detect(tree, &forbidden).unwrap()[0]
        .runner
        .prepare(tree)
        .unwrap_err();
    assert!(refusal.hint.unwrap().ends_with("-m pip install coverage`"));
    assert!(
        trial.packages[0].runner.prepare(tree).unwrap()[0].starts_with("installed coverage.py")
    );
    let run = trial.suite();
    assert_eq!(
        (&*told(&run), &*covered(&run)),
        ("", "calc.py 0/5, more/deep.py 0/1")
    );
    trial.write("tests/test_a.py", UNITTEST_CASES);
    let one = [id("tests/test_a.py::A::test_a_passes")];
    // The second run's figures come from the cache.
    for _ in 0..2 {
        let run = trial.run(Selection::Tests(&one), |request| {
            (request.warm, request.coverage) = (true, true)
        });
        assert_eq!(covered(&run), "calc.py 4/5");
    }
}

#[test]
fn django_runs_with_its_own_runner_or_under_pytest() {
    let manage = "import os, sys\nos.environ.setdefault('DJANGO_SETTINGS_MODULE', 'site_.settings')\n\
        from django.core.management import execute_from_command_line as run\nrun(sys.argv)\n";
    let settings = "INSTALLED_APPS = ['shop']\nDEFAULT_AUTO_FIELD = 'django.db.models.AutoField'\n\
        DATABASES = {'default': {'ENGINE': 'django.db.backends.sqlite3', 'NAME': 'db'}}\n";
    let models = "from django.db import models\nclass Item(models.Model): pass\ndef count():\n    return Item.objects.count()\n";
    let tests = "from django.test import SimpleTestCase, TestCase\nfrom .models import count\n\
        class A(TestCase):\n    def test_it(self): self.assertEqual(count(), 0)\n\
        class B(SimpleTestCase):\n    def test_it(self): count()\n";
    let config = "[pytest]\nDJANGO_SETTINGS_MODULE = site_.settings\npython_files = tests.py\npythonpath = web\n";
    for (extra, runner) in [
        (("setup.py", ""), "manage.py test"),
        (("pytest.ini", config), "pytest"),
    ] {
        let files = [
            extra,
            ("web/manage.py", manage),
            ("web/site_/settings.py", settings),
            ("web/shop/__init__.py", ""),
            ("web/shop/models.py", models),
            ("web/shop/tests.py", tests),
        ];
        let trial = Trial::new(Has::Everything, &files);
        assert_eq!(trial.runner().describe().runner, runner);
        let run = trial.suite();
        assert_eq!(told(&run), "A.test_it: Passed\nB.test_it: Errored");
        assert!(covered(&run).contains("web/shop/models.py 4/4"));
        assert_eq!(
            trial.warm("web/shop/tests.py::A::test_it"),
            "A.test_it: Passed"
        );
        let home = trial
            .runner()
            .test_home(trial.tree(), "web/shop/models.py".into(), None)
            .unwrap();
        assert_eq!(home.path, "web/shop/tests.py");
        assert_eq!(
            home.header,
            "from django.test import TestCase\n\nfrom shop.models import NAME\n"
        );
        trial.write("web/shop/tests.py", "import nowhere\n");
        let broken = "Some(\"web/shop/tests.py\"): ModuleNotFoundError: No module named 'nowhere'";
        assert_eq!(trial.warm("web/shop/tests.py::A::test_it"), broken);
    }
}
