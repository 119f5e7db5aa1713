//! Tests from explored inputs, in real interpreters.

use super::*;

const SHOP: &str = r#"
import enum
import re
from dataclasses import dataclass
from decimal import Decimal


class Tier(enum.Enum):
    BASIC = 1
    GOLD = 2


@dataclass
class Item:
    name: str
    price: Decimal


class Cart:
    def __init__(self):
        self._items = []

    def add(self, item: Item, quantity: int = 1):
        if quantity < 0:
            raise ValueError("quantity must not be negative")
        self._items += [item] * quantity

    def __len__(self):
        return len(self._items)

    def total(self, tier: Tier):
        """Return the price of all items."""
        amount = sum(item.price for item in self._items)
        if tier is Tier.GOLD and amount > 0:
            return amount / 2
        return amount


def shipping(weight, *, service="post"):
    if service == "express":
        return weight / 7 + 0.123456789012
    if weight * 3 > 9000:
        return 0
    return 5


def order_number(text):
    found = re.fullmatch(r"ORD-(\d{4})", text)
    if found:
        return int(found.group(1))
    return -1


def keep(pred, items):
    for item in items:
        if pred(item):
            yield item


async def fee(count: int):
    return count + 2
"#;

#[test]
fn exploring_covers_objects_options_patterns_iterators_and_coroutines() {
    let project = Project::new(&[("shop.py", SHOP), PYTEST]);
    let candidates = project.propose(1).candidates;
    let wanted = [
        "def test_cart_add_rejects_negative_quantity(",
        "def test_cart_total_",
        r#"service="express""#,
        "pytest.approx(",
        "list(keep(",
        "asyncio.run(fee(",
        "assert len(",
    ];
    let text = code(&candidates);
    assert_holds(
        &text,
        &wanted,
        &["__len__", "_items)", "._items", "TypeError"],
    );
    assert!(text.lines().all(|line| line.len() <= 88), "{text}");
    assert_eq!(project.run(&candidates), (vec![], vec![]), "{text}");
    assert_eq!(
        project.propose(1).candidates,
        candidates,
        "one seed gives the same tests"
    );
}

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
        "roll: it uses randomness",
        "shell: it starts a process",
        "address: no sensible input was found that reaches line 24 and gives a result to check",
        "unique: no input that reaches line 27 has a steady result that a test could check",
    ];
    assert_eq!(reasons.collect_vec(), expected);
    let tested = proposal
        .candidates
        .iter()
        .filter_map(|it| it.function.as_deref());
    assert_eq!(
        tested.collect_vec(),
        ["save", "age", "register", "spin", "burst"]
    );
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

#[test]
fn a_function_that_blocks_is_deferred_and_its_neighbour_is_still_explored() {
    let source = "exports.pause = function pause(hours, minutes) {
  Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0)
  return hours * 60 + minutes
}
exports.double = function double(count) {
  return count * 2
}
";
    let proposal = Project::new(&[("time.js", source), PACKAGE]).propose(1);
    assert_holds(&code(&proposal.candidates), &["double("], &["pause("]);
    let reasons = format!("{:?}", proposal.deferrals);
    assert_holds(&reasons, &["does not end soon"], &[]);
}

#[test]
fn the_same_search_serves_javascript() {
    let source = "class Stack {
  constructor() {
    this.items = []
  }
  push(item) {
    this.items.push(item)
  }
  pop() {
    if (this.items.length === 0) throw new RangeError('the stack is empty')
    return this.items.pop()
  }
}

function label(user, options = {}) {
  switch (options.style) {
    case 'loud':
      return user.name.toUpperCase()
    default:
      return user.name + '.'
  }
}

async function twice(count) {
  if (count < 0) {
    throw new Error('count must not be negative')
  }
  return count * 2
}

function token(size) {
  return Math.random() * size
}

module.exports = { Stack, label, twice, token }
";
    let project = Project::new(&[("kit.js", source), PACKAGE]);
    let proposal = project.propose(1);
    let text = code(&proposal.candidates);
    assert_holds(
        &text,
        &[
            "stack.push(",
            "style: 'loud'",
            "await assert.rejects(twice(",
            "RangeError",
        ],
        &[";\n"],
    );
    assert!(
        proposal.deferrals[0]
            .reason
            .starts_with("it uses randomness")
    );
    let (red, missed) = project.run(&proposal.candidates);
    assert!(
        red.is_empty() && missed.iter().all(|line| *line >= 30),
        "{red:?} {missed:?}\n{text}"
    );
}

#[test]
fn a_readme_that_works_through_variables_gives_an_example_and_the_shape_of_inputs() {
    let source = "var depth = module.exports = function (tree) {\n  if (!tree.kids) return 1\n  return 1 + Math.max(...tree.kids.map(depth))\n}\n";
    let readme = "```js\nconst tree = {\n  kids: [{ kids: [{}] }]\n}\nconst levels = depth(tree)\nassert.equal(levels, 3)\n```\n";
    let project = Project::new(&[("index.js", source), PACKAGE, ("README.md", readme)]);
    let example = project.propose(0).candidates;
    assert_holds(&code(&example), &["const depth = require(", ", 3)"], &[]);
    assert_eq!(project.run(&example), (vec![], vec![]));
    assert_holds(&code(&project.propose(1).candidates), &["kids: ["], &[]);
}

#[test]
fn typescript_is_explored_by_its_types() {
    let source = "interface Line {
  price: number;
  kind: 'book' | 'food';
}

export class Till {
  private sum = 0;
  add(line: Line): void {
    this.sum += line.kind === 'food' ? line.price : line.price * 2;
  }
  get total(): number {
    return this.sum + 1;
  }
}
";
    let manifest = r#"{"type": "module", "scripts": {"test": "tsx --test *.test.ts"}}"#;
    let files = [("till.ts", source), ("package.json", manifest)];
    let project = Project::with_tools(&files, ("node_modules", "javascript/mocha/node_modules"));
    let candidates = project.propose(1).candidates;
    assert_holds(
        &code(&candidates),
        &[
            "import { Till } from",
            "kind: 'food'",
            "kind: 'book'",
            "till.total",
        ],
        &["till.sum"],
    );
    assert_eq!(project.run(&candidates).0, [""; 0]);
}

#[test]
fn a_cache_that_an_earlier_case_filled_hides_no_line_and_no_mutant() {
    let source = "_cache = {}\n\n\ndef limit():\n    if \"limit\" not in _cache:\n        _cache[\"limit\"] = 6 * 7\n    return _cache[\"limit\"]\n";
    let project = Project::new(&[("limits.py", source), PYTEST]);
    let candidates = project.propose(1).candidates;
    assert_holds(&code(&candidates), &["limit() == 42"], &[]);
    let mutants = project.module.mutants();
    let mut caught = candidates[0].likely_catches.iter();
    assert!(caught.any(|at| mutants[*at].line == 6));
}

#[test]
fn a_hook_that_draws_stacks_is_not_taken_for_the_functions_own_effect() {
    let hook = "Error.prepareStackTrace = (error) => process.cwd() && String(error)\n";
    let source = "require('./hook')
function check(n) {
  if (n < 0) throw new RangeError(new Error('below zero').stack)
  return n + 1
}
module.exports = { check }
";
    let project = Project::new(&[("index.js", source), PACKAGE, ("hook.js", hook)]);
    assert_holds(
        &code(&project.propose(1).candidates),
        &["assert.throws("],
        &[],
    );
}
