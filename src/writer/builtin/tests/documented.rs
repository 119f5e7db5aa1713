//! Documented examples and errors as tests, findings and repairs.

use super::*;

const FORMS: &str = r#"
def double(number):
    """Doubles a number.

    >>> double(1)
    2
    >>> double(2) == 4
    >>> print(double("ab"))
    abab

    * double(3) => 6, and double(4) -> 8.
    double(5)  # returns 10
    `double(6)` returns `12`
    Input: number = 7
    Output: 14
    For number = 8 the result should be 16.
    """
    return number * 2
"#;

#[test]
fn examples_in_every_form_share_a_table_and_quote_their_doc() {
    let readme = (
        "README.md",
        "```python\nimport calc\ncalc.double(9)  # 18\n```\n",
    );
    let project = Project::new(&[("calc.py", FORMS), PYTEST, readme]);
    project.with_brief(|brief| {
        let mut writer = Builtin::default();
        let (target, mut lab) = writer.open(brief).unwrap().unwrap();
        let examples = examples::run(&target, &mut lab).unwrap();
        let expected = examples
            .iter()
            .map(|it| target.source(it.expected().unwrap()))
            .join(" ");
        assert_eq!(expected, r#"2 4 "abab" 6 8 10 12 14 16 18"#);
        assert!(examples.iter().all(|it| {
            it.holds
                && examples::squeezed(&[FORMS, readme.1].concat())
                    .contains(&examples::squeezed(&it.script.quote))
        }));
    });
    let candidates = project.propose(0).candidates;
    assert_eq!(candidates.len(), 1);
    assert_holds(
        &candidates[0].code,
        &[r#""number, expected""#, "        (3, 6),\n"],
        &[],
    );
    assert_eq!(project.run(&candidates), (vec![], vec![]));
}

#[test]
fn an_example_in_a_manual_is_about_the_call_that_returns_last() {
    let source = "
class Tally:
    def __init__(self, count):
        self.count = count

    def doubled(self):
        count = self.count * 2
        return count

def parse(text):
    count = int(text)
    return Tally(count)
";
    let manual = ">>> from tally import parse\n>>> str(parse('2').doubled())\n'4'\n>>> parse('3').count\n3\n";
    let project = Project::new(&[("tally.py", source), PYTEST, ("README.md", manual)]);
    let candidates = project.propose(0).candidates;
    let subjects = candidates.iter().flat_map(|it| &it.function).sorted();
    assert_eq!(subjects.collect_vec(), ["Tally.doubled", "parse"]);
}

#[test]
fn an_example_that_fails_only_by_its_form_or_its_setting_is_left_alone() {
    let source = r#"
import random, time

def third(x):
    """third(1) => 0.33, third(3) => '1.0', 2 * third(3) == 2, third(n) = n / 3, third(6) => 1 + 1"""
    return x / 3

def pair(x):
    """pair(1) -> [1, 1]"""
    return (x, x)

def single(x):
    """single(1) ==> (1)"""
    return ()

def letters(text):
    """letters("abcdef") == ["a", "b", "c", "d", "e", "f"]"""
    return list(set(text))

def roll():
    """roll() => 7"""
    return random.randint(1, 6)

def now():
    """now() => 1700000000"""
    return int(time.time())

def greet():
    return "hello"
"#;
    let readme = (
        "README.md",
        ">>> import calc\n>>> calc.locale.use('fr')\n>>> calc.greet()\n'salut'\n",
    );
    let candidates = Project::new(&[("calc.py", source), PYTEST, readme])
        .propose(0)
        .candidates;
    assert_eq!(code(&candidates), "");
}

const BUGS: &str = r#"
def total(n):
    """total(3) == 6, total(4) == 10, total(0) == 0"""
    return sum(range(n))

def last(items):
    """last([1, 2, 3]) == 3"""
    return items[-2]

def is_small(n):
    """is_small(1) is True. is_small(2) => True, is_small(3) => True, is_small(50) => False"""
    return n > 10

def price(quantity):
    """Raises ValueError if quantity is negative."""
    return quantity * 3
"#;

#[test]
fn failing_examples_and_broken_promises_are_red_and_never_pinned() {
    let project = Project::new(&[("calc.py", BUGS), PYTEST]);
    let (red, _) = project.run(&project.propose(0).candidates);
    let expected = [
        "test_is_small_gives_the_documented_results",
        "test_last_gives_the_documented_result",
        "test_price_rejects_negative_quantity",
        "test_total_gives_the_documented_results",
    ];
    assert_eq!(red.into_iter().sorted().collect_vec(), expected);
    assert_holds(
        &code(&project.propose(1).candidates),
        &[],
        &["total(", "last(", "is_small("],
    );
}

#[test]
fn a_repair_is_committed_only_when_two_examples_fail_and_it_has_no_rival() {
    let project = Project::new(&[("calc.py", BUGS), PYTEST]);
    let (Witness::Test(second), Some(patch)) = project.claim("total") else {
        panic!("total has a second failing example, and a repair");
    };
    assert_holds(&second, &["total(4) == 10"], &["total(3)"]);
    assert_holds(&patch.edits[0].text, &["sum(range(n + 1))"], &[]);
    assert!(!patch.suggestion_only);

    let (witness, patch) = project.claim("last");
    assert!(matches!(witness, Witness::None) && patch.unwrap().suggestion_only);
    // Both `<` and `<=` meet the examples, and they differ at 10.
    assert!(project.claim("is_small").1.unwrap().suggestion_only);
}

#[test]
fn jsdoc_examples_are_checked_and_repaired() {
    let source = "/**
 * @example
 * area(2, 3) // => 6
 * area(4, 5);
 * //=> 20
 * assert.equal(area(2, 2), 4)
 */
const area = (width, height) => width + height;
module.exports = { area };
";
    let project = Project::new(&[("shapes.js", source), PACKAGE]);
    assert_eq!(
        project.run(&project.propose(0).candidates).0,
        ["area gives the documented results"]
    );
    let patch = project.claim("area").1.unwrap();
    assert_holds(&patch.edits[0].text, &["=> width * height;"], &[]);
    assert!(!patch.suggestion_only);
}

/// Whether each example that counts holds, by its quote.
fn verdicts(files: &[(&str, &str)]) -> Vec<(String, bool)> {
    Project::new(files).with_brief(|brief| {
        let mut writer = Builtin::default();
        let (target, mut lab) = writer.open(brief).unwrap().unwrap();
        let examples = examples::run(&target, &mut lab).unwrap();
        let verdict = |it: &Example| (it.script.quote.lines().last().unwrap().to_owned(), it.holds);
        examples.iter().map(verdict).collect()
    })
}

#[track_caller]
fn assert_verdicts(files: &[(&str, &str)], expected: &[(&str, bool)]) {
    let found = verdicts(files);
    let found = found.iter().map(|(quote, holds)| (quote.trim(), *holds));
    assert_eq!(found.collect_vec(), expected);
}

#[test]
fn a_jsdoc_example_is_run_with_every_line_or_left_alone() {
    let source = "let step = 1;
const counter = (n) => ({ n });
const setStep = (n) => { step = n; return true; };
/**
 * @example
 * const a = counter(1); a.n += 1; read(a); // 2
 * const b = counter(5);
 * b['n']++;
 * read(b); // 6
 * const c = counter(0);
 * for (const x of [3, 4]) {
 *   c.n += x;
 * }
 * read(c); // 7
 * const d = { n: 0, add(x) { this.n += x; return this; } };
 * d
 *   .add(2)
 *   .add(3);
 * [4].forEach((x) => d.add(x));
 * read(d); // 9
 */
function read(c) { return c.n; }
/**
 * @example
 * const c = counter(1);
 * c.n = 4;
 * twice(c); // 9
 * setStep(10);
 * twice(counter(1)); // 20
 */
function twice(c) { return c.n * 2 * step; }
/**
 * @example
 * isFinite('3'); // => true
 * _.isFinite('3'); // => false
 */
function isFinite(n) { return Number.isFinite(n); }
let issued = 0;
/** @example nextId() // => 104 */
function nextId() { return ++issued; }
module.exports = { counter, read, twice, setStep, isFinite, nextId };
";
    let expected = [
        ("read(a); // 2", true),
        ("read(b); // 6", true),
        ("read(c); // 7", true),
        ("read(d); // 9", true),
        ("twice(c); // 9", false),
    ];
    assert_verdicts(&[("count.js", source), PACKAGE], &expected);
}

#[test]
fn a_doctest_is_run_with_every_line_or_left_alone() {
    let source = r#"
class View:
    def __init__(self, items):
        self.items = items

    def size(self):
        """
        >>> items = [1, 2]
        >>> view = View(items)
        >>> items.append(3)

        The view follows the list.

        >>> view.size()
        3
        >>> for n in range(2):
        ...     items.append(n)
        ...     items.append(n)
        >>> view.size()
        7
        >>> import decimal
        >>> decimal.getcontext().prec = 1
        >>> View([]).size()
        5
        """
        return len(self.items)

def loads(text):
    """
    >>> from json import loads
    >>> loads("[1]")
    [1]
    """
    return text

RATE = 1

def charge(n):
    """
    >>> import views
    >>> views.RATE = 3
    >>> charge(2)
    6
    """
    return n * RATE

def apply(function, value):
    """
    >>> from math import pow, sqrt
    >>> apply(lambda n: f"{sqrt(n)}", 4)
    '2.0'
    >>> apply(lambda n: str(pow(n, 2)), 3)
    '9.0'
    """
    return function(value)
"#;
    assert_verdicts(&[("views.py", source), PYTEST], &[("3", true)]);
}

#[test]
fn an_example_that_its_document_disowns_is_no_example() {
    let source = "def nights(arrival, departure):\n    return departure - arrival\n";
    let manual = "# Stays\n\n## Fixed bugs\n\n    nights(1, 4) == 4\n\n## Use\n\nYou might expect:\n\n```python\nnights(2, 4) == 3\n```\n
It counts nights:\n\n```python\nnights(1, 2) == 1\nnights(1, 3) == 3  # wrong\n```\n\nSo:\n\n    nights(5, 6) == 2\n\nThat was a bug.\n\nA week:\n\n    nights(1, 8) == 6\n";
    let expected = [("nights(1, 2) == 1", true), ("nights(1, 8) == 6", false)];
    assert_verdicts(
        &[("stay.py", source), PYTEST, ("README.md", manual)],
        &expected,
    );
}
