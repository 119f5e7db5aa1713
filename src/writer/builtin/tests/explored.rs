use super::*;

#[test]
fn what_touches_the_world_is_deferred_and_what_hangs_is_survived() {
    let source = r#"
import datetime, os, random, subprocess

REGISTRY = []

def save(text: str):
    with open("notes.txt", "w") as file:
        return file.write(text)

def roll(sides: int):
    return random.random() * sides

def shell():
    return subprocess.call(["true"])

def age(year: int):
    return datetime.date.today().year - year

def register(name: str):
    REGISTRY.append(name)
    return len(REGISTRY)

def address():
    return repr(object())

def unique(words: "list[str]"):
    return list(set(words + ["a", "b", "c", "d", "e"]))

def spin(n: int):
    while n != 3:
        n += 0
    return n + 1

def burst(n: int):
    if n == 7:
        os._exit(1)
    return len("a" * 10**12) if n == 5 else n * 2
"#;
    let project = Project::new(&[("world.py", source), PYTEST]);
    let proposal = project.propose(1);
    let reasons = proposal
        .deferrals
        .iter()
        .map(|it| format!("{}: {}", it.function, it.reason.split(',').next().unwrap()));
    let expected = [
        "save: it touches files",
        "roll: it uses randomness",
        "shell: it starts a process",
        "age: it reads the clock",
        "register: it changes the module's state",
    ];
    assert_eq!(reasons.collect_vec(), expected);
    let tested = proposal
        .candidates
        .iter()
        .filter_map(|it| it.function.as_deref());
    assert_eq!(tested.collect_vec(), ["spin", "burst"]);
    assert!(!project.trial.fixture.tree.root().join("notes.txt").exists());
}

#[test]
fn only_gaps_and_survivors_get_tests_and_in_the_project_s_framework() {
    let source = "def grade(score):\n    if score >= 60:\n        return 'pass'\n    return 'fail'\n\n\ndef half(n):\n    return n / 3\n";
    let tests = "import unittest\nfrom marks import grade\n\n\nclass Grades(unittest.TestCase):\n    def test_grade(self):\n        self.assertEqual([grade(90), grade(5)], ['pass', 'fail'])\n";
    let mut project = Project::new(&[("marks.py", source), ("test_marks.py", tests)]);
    assert_holds(
        &code(&project.propose(1).candidates),
        &["(unittest.TestCase):", "half("],
        &["grade(", "pytest"],
    );
    project.survivors = project
        .module
        .mutants()
        .into_iter()
        .filter(|it| it.after.contains("score > 60"))
        .collect();
    assert_holds(
        &code(&project.propose(1).candidates),
        &["self.assertEqual(grade(60), 'pass')"],
        &[],
    );
}
