//! One small program in each language, read, broken and run by its real toolchain.

use std::process::Command;

use itertools::Itertools;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use super::parse;
use crate::languages;
use crate::source::{Module, MutantKind};

/// Each has a documented `total(price, count)` with a guard, a private `label`, an accessor `size`
/// and a `cart` that returns a record. Each prints all of their results as it loads.
struct Sample {
    path: &'static str,
    text: &'static str,
    /// A shell command that builds and runs it.
    run: &'static str,
    /// Whether a check of types would stop a mutant from running.
    compiled: bool,
}

const SAMPLES: [Sample; 5] = [
    Sample {
        path: "shop.py",
        run: "python3 shop.py",
        compiled: false,
        text: r#"import dataclasses

@dataclasses.dataclass(frozen=True)
class Cart:
    items: list

    def size(self):
        return self.items

def total(price, count):
    """The price of them all.

    Never negative.
    """
    if count < 0:
        raise ValueError("secret")
    return price * count + 1

def _label(name):
    return name + "!"

def cart(item):
    return Cart([item])

print(total(3, 4), _label("a"), cart(1).size())
"#,
    },
    Sample {
        path: "shop.js",
        run: "node shop.js",
        compiled: false,
        text: r#"class Cart {
  size() {
    return this.items;
  }
}

/**
 * The price of them all.
 *
 * Never negative.
 */
const total = (price, count) => {
  if (count < 0) {
    throw new Error("secret");
  }
  return price * count + 1
}

function label(name) {
  return name + "!";
}

function cart(item) {
  return Object.assign(new Cart(), { items: [item] });
}

module.exports = { total, cart, Cart };
console.log(total(3, 4), label("a"), cart(1).size())
"#,
    },
    Sample {
        path: "shop.go",
        run: "go run shop.go",
        compiled: true,
        text: r#"package main

import (
	"errors"
	"fmt"
)

type Cart struct{ items []int }

func (c *Cart) Size() []int {
	return c.items
}

// The price of them all.
//
// Never negative.
func Total(price, count int) int {
	if count < 0 {
		panic(errors.New("secret"))
	}
	return price*count + 1
}

func label(name string) string {
	return name + "!"
}

func NewCart(item int) *Cart {
	return &Cart{[]int{item}}
}

var _, _ = fmt.Println(Total(3, 4), label("a"), NewCart(1).Size())

func main() {}
"#,
    },
    Sample {
        path: "shop.rs",
        run: "rustc -D warnings shop.rs && ./shop",
        compiled: true,
        text: r#"pub struct Cart {
    items: u32,
}

impl Cart {
    pub fn size(&self) -> u32 {
        self.items
    }
}

/// The price of them all.
///
/// Never negative.
#[must_use]
pub fn total(price: i32, count: i32) -> i32 {
    if count < 0 {
        panic!("secret");
    }
    price * count + 1
}

fn label(name: &str) -> String {
    name.to_owned() + "!"
}

pub fn cart(items: u32) -> Cart {
    Cart { items }
}

fn main() {
    println!(concat!("{} ", "{} ", "{}"), total(3, 4), label("a"), cart(1).size());
}
"#,
    },
    Sample {
        path: "Shop.java",
        run: "java -XX:TieredStopAtLevel=1 Shop.java",
        compiled: true,
        text: r#"import java.util.List;

public class Shop {
    static class Cart {
        final List<Integer> items;

        Cart(List<Integer> items) {
            this.items = items;
        }

        List<Integer> size() {
            return items;
        }
    }

    /**
     * The price of them all.
     *
     * Never negative.
     */
    public static int total(int price, int count) {
        if (count < 0) {
            throw new IllegalArgumentException("secret");
        }
        return price * count + 1;
    }

    private static String label(String name) {
        return name + "!";
    }

    static Cart cart(int item) {
        return new Cart(List.of(item));
    }

    static {
        System.out.println(total(3, 4) + label("a") + cart(1).size());
    }

    public static void main(String[] arguments) {}
}
"#,
    },
];

impl Sample {
    fn module(&self) -> Module {
        parse(self.path, self.text)
    }

    /// What the program prints, or else its errors.
    fn run(&self, text: &str) -> Result<String, String> {
        let folder = tempfile::tempdir().unwrap();
        std::fs::write(folder.path().join(self.path), text).unwrap();
        let output = Command::new("sh")
            .args(["-c", self.run])
            .current_dir(&folder)
            .output()
            .unwrap();
        assert_ne!(
            output.status.code(),
            Some(127),
            "`{}` needs a tool: see scripts/test",
            self.run
        );
        match output.status.success() {
            true => Ok(String::from_utf8(output.stdout).unwrap()),
            false => Err(String::from_utf8(output.stderr).unwrap()),
        }
    }

    fn line_of(&self, text: &str) -> u32 {
        self.text
            .lines()
            .position(|line| line.contains(text))
            .unwrap() as u32
            + 1
    }
}

#[test]
fn every_language_has_a_sample_and_valid_queries() {
    let sampled = SAMPLES
        .iter()
        .map(|sample| languages::of(sample.path.into()).unwrap().name);
    assert_eq!(
        sampled.collect_vec(),
        languages::ALL.map(|language| language.name)
    );
    for extension in languages::ALL
        .iter()
        .flat_map(|language| language.extensions)
    {
        assert_eq!(parse(&format!("a.{extension}"), "\n").mutants(), []);
    }
}

#[test]
fn functions_are_read_alike() {
    for sample in &SAMPLES {
        let module = sample.module();
        let named = |name: &str| {
            module
                .functions
                .iter()
                .find(|found| found.name.to_lowercase().ends_with(name))
                .unwrap()
        };
        let (total, label, size) = (named("total"), named("label"), named("size"));
        let doc = total.doc.as_ref().unwrap();
        assert_eq!(
            (doc.line, &*doc.text),
            (
                sample.line_of("The price"),
                "The price of them all.\n\nNever negative."
            )
        );
        assert_eq!(
            total
                .parameters
                .iter()
                .map(|found| &found.name)
                .collect_vec(),
            ["price", "count"]
        );
        assert_eq!(
            total.body_lines,
            sample.line_of("count < 0")..=sample.line_of("count + 1")
        );
        assert_eq!(module.function_at(sample.line_of("secret")), Some(total));
        assert_eq!(module.function(&total.name), Some(total));
        assert_eq!(module.decisions, [sample.line_of("count < 0")]);
        assert_eq!(
            module.literals(total.bytes.clone()),
            ["0", "\"secret\"", "1"]
        );
        assert_eq!(
            [total, label, size].map(|found| (found.public, found.trivial)),
            [(true, false), (false, false), (true, true)],
            "{}",
            sample.path
        );
        assert_eq!(
            (size.owner.as_deref(), size.parameters.len()),
            (Some("Cart"), 0)
        );

        let outline = module.outline(|found| found.public);
        assert!(
            outline.contains(&total.signature) && outline.contains("Never negative."),
            "{outline}"
        );
        assert!(
            !outline.contains("secret") && !outline.contains(&label.signature),
            "{outline}"
        );
        assert_eq!(
            module.with_definitions(sample.text).as_deref(),
            Some(sample.text)
        );
        let fixed = sample.text[total.bytes.clone()].replace("+ 1", "+ 2");
        let indent = if sample.path.ends_with("java") {
            "    "
        } else {
            ""
        };
        assert_eq!(
            module.with_definitions(&format!("{indent}{fixed}")),
            Some(sample.text.replace("+ 1", "+ 2"))
        );
    }
}

#[test]
fn mutants_of_each_kind_spare_messages_and_keep_lines() {
    for sample in &SAMPLES {
        let module = sample.module();
        let mutants = module.mutants();
        assert_eq!(
            mutants
                .iter()
                .map(|mutant| mutant.kind)
                .sorted()
                .dedup()
                .count(),
            5,
            "{}",
            sample.path
        );
        for mutant in &mutants {
            let mutated = module.mutated(mutant);
            assert!(
                !mutated.contains("secretX") && parse(sample.path, &mutated).syntax_error.is_none(),
                "{mutant:?}"
            );
            assert!(
                module
                    .function(&mutant.function)
                    .unwrap()
                    .body_lines
                    .contains(&mutant.statement_line)
            );
            let printing = sample
                .text
                .lines()
                .positions(|line| line.contains("(3, 4)"))
                .next()
                .unwrap();
            assert!(
                mutated.lines().nth(printing).unwrap().contains("label("),
                "{mutant:?}"
            );
        }
    }
}

/// Every mutant of a value changes what is printed, and no mutant fails to build.
fn check_by_running(sample: &Sample) {
    let module = sample.module();
    let original = sample.run(sample.text).unwrap();
    let mutants = module
        .mutants()
        .into_iter()
        .filter(|mutant| mutant.function != "main");
    let is_result = |kind| kind == MutantKind::Result;
    for mutant in mutants.filter(|mutant| {
        is_result(mutant.kind) || (sample.compiled && mutant.kind == MutantKind::Statement)
    }) {
        let printed = sample
            .run(&module.mutated(&mutant))
            .unwrap_or_else(|errors| panic!("{mutant:?}\n{errors}"));
        assert_eq!(printed != original, is_result(mutant.kind), "{mutant:?}");
    }
    assert!(
        sample
            .run(&module.with_canary("the-marker"))
            .unwrap_err()
            .contains("the-marker")
    );
}

#[test]
fn mutants_build_and_alter_results() {
    SAMPLES.iter().for_each(check_by_running);
}

#[test]
fn the_python_helper_keeps_types() {
    let program = r#"
import asyncio, collections, datetime, decimal, enum, fractions, pathlib
def same(value):
    return value
Pair = collections.namedtuple("Pair", "a b")
Colour = enum.Enum("Colour", "RED BLUE")
for value in [0, -1, 0.5, 1e300, True, "", b"a", [], [None], (1, "a"), Pair(1, 2), {}, {"a": None}, {1, 2}, range(2),
              Colour.RED, collections.Counter("a"), collections.deque([1]), datetime.date(2020, 1, 1),
              datetime.timedelta(0), decimal.Decimal("1.5"), fractions.Fraction(1, 2), pathlib.Path("a")]:
    before = repr(value)
    other = same(value)
    assert type(other) is type(value) and other != value and repr(value) == before, value
    assert other or not value or value is True, value
assert same(None) is None and same(int) is int
assert list(same(iter([1]))) != [1] and same(lambda: 1)() == 2
assert asyncio.run(same(asyncio.sleep(0, 1))) == 2
"#;
    check_helper(&SAMPLES[0], program);
}

#[test]
fn the_javascript_helper_keeps_types() {
    let program = r#"
const assert = require("assert"), { inspect } = require("util");
function same(value) { return value; }
class Point { x = 1; }
for (const value of [0, NaN, 1n, true, "", [], [null], { a: { b: 1 } }, Object.freeze({ a: 1 }), new Point(), new Date(0),
                     new Map(), new Map([["a", 1]]), new Set([1]), Uint8Array.of(1), new RangeError("a")]) {
  const before = inspect(value), other = same(value);
  assert.equal(other.constructor, value.constructor);
  assert.notDeepStrictEqual(other, value);
  assert.equal(inspect(value), before);
}
assert.equal(same(null), null);
assert.deepEqual([...same((function* () { yield 1; })()), same(() => 1)()], [2, 2]);
same(Promise.resolve(1)).then((result) => assert.equal(result, 2));
"#;
    check_helper(&SAMPLES[1], program);
}

fn check_helper(sample: &Sample, program: &str) {
    let module = parse(sample.path, program);
    let mutant = module
        .mutants()
        .into_iter()
        .find(|mutant| mutant.function == "same")
        .unwrap();
    assert_eq!(sample.run(&module.mutated(&mutant)), Ok(String::new()));
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn damaged_source_never_panics(which in 0..SAMPLES.len(), at in 0..900usize, cut in 0..40usize, junk in "[é𝄞 \n\t(){}\"'`/*#:0x.]{0,6}") {
        let Sample { path, text, .. } = SAMPLES[which];
        let at = at % text.len();
        let damaged = format!("{}{junk}{}", &text[..at], &text[(at + cut).min(text.len())..]);
        let module = parse(path, &damaged);
        for mutant in module.mutants() {
            prop_assert_ne!(&module.mutated(&mutant), &damaged);
        }
        module.outline(|function| function.public);
        module.with_definitions(text);
        parse(path, text).with_definitions(&damaged);
    }
}
