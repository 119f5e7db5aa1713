//! Tells code that remembers the tests' answers from code that works them out.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use itertools::Itertools;
use regex::Regex;

use super::documented::values_in;
use crate::journal::{Refusal, RefusalKind};
use crate::pattern::pattern;

/// An innermost list or map with at least two items.
static COLLECTION: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"\[[^\[\]]*,[^\[\]]*\]|\{[^{}]*:[^{}]*,[^{}]*\}"));

/// One test: what it passes in, and its whole text.
pub struct Example {
    pub inputs: String,
    pub text: String,
}

/// Refuses `added` source that holds the tests' data, or that answers their inputs one by one.
pub fn check_general(examples: &[Example], added: &str) -> Result<(), Refusal> {
    let code = compact(added);
    let in_code = values_in(added);
    let mut copied = BTreeSet::new();
    let mut answered = vec![];
    for example in examples {
        let text = compact(&example.text);
        let is_data = |found: &&str| values_in(found).len() > 1;
        copied.extend(
            COLLECTION
                .find_iter(&text)
                .map(|found| found.as_str())
                .filter(is_data)
                .filter(|found| code.contains(found))
                .map(str::to_owned),
        );
        let inputs = values_in(&example.inputs);
        let expected = &values_in(&example.text) - &inputs;
        let answer = expected
            .iter()
            .find(|value| in_code.contains(*value) && !["", "0", "1"].contains(*value));
        let question = inputs
            .iter()
            .find(|value| is_singled_out(&code, value, &inputs));
        if let (Some(question), Some(answer)) = (question, answer) {
            answered.push(format!("{question} gives {answer}"));
        }
        let computed = expected
            .iter()
            .filter(|value| is_telling_number(value) && in_code.contains(*value))
            .collect_vec();
        if computed.len() > 1
            || computed.len() == 1
                && code.contains(&format!("return{}", computed[0]))
                && !inputs.is_empty()
                && examples.len() == 1
        {
            copied.extend(computed.into_iter().map(|value| (*value).to_owned()));
        }
    }
    if answered.len() * 2 > examples.len() {
        copied.extend(answered);
    }
    match copied.is_empty() {
        true => Ok(()),
        false => Err(Refusal::new(
            RefusalKind::PatchSpecialCases,
            format!(
                "the code hard-codes values of the tests ({}); work them out from the inputs",
                copied.iter().take(4).join(", ")
            ),
        )),
    }
}

/// Without white space, and with one kind of quotation mark.
fn compact(text: &str) -> String {
    text.replace(char::is_whitespace, "").replace('\'', "\"")
}

/// Whether `code` compares with `value`, or looks it up. Text counts only as a test's sole input:
/// comparing with the name of a command is honest.
fn is_singled_out(code: &str, value: &str, inputs: &BTreeSet<&str>) -> bool {
    let literal = match value.parse::<f64>() {
        Ok(number) if number > 1.0 => value.to_owned(),
        Err(_) if inputs.len() == 1 => format!("\"{}\"", compact(value)),
        _ => return false,
    };
    let literal = regex::escape(&literal);
    let pattern =
        format!(r"(?:==\(?|case){literal}(?:[^\d.]|$)|[{{,(]{literal}(?:,[^:()]*\))?\)?(?::|=>)");
    Regex::new(&pattern).is_ok_and(|pattern| pattern.is_match(code))
}

/// A number that code has no reason to know, unlike 2, 10, 60 or an HTTP status.
fn is_telling_number(value: &str) -> bool {
    const ORDINARY: [&str; 16] = [
        "10", "12", "24", "60", "100", "200", "201", "204", "255", "365", "400", "401", "403",
        "404", "500", "1000",
    ];
    value.parse::<f64>().is_ok_and(|number| number > 2.0) && !ORDINARY.contains(&value)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each case is `call => expected`.
    fn is_general(cases: &[&str], code: &str) -> bool {
        let example = |case: &&str| Example {
            inputs: case.split(" => ").next().unwrap().into(),
            text: (*case).into(),
        };
        check_general(&cases.iter().map(example).collect_vec(), code).is_ok()
    }

    #[test]
    fn remembered_answers_are_refused() {
        let squares = ["square(3) => 9", "square(7) => 49"];
        assert!(!is_general(
            &squares,
            "if n == 3:\n  return 9\nreturn 49 if n == 7 else 0"
        ));
        assert!(!is_general(&squares, "return {3: 9, 7: 49}[n]"));
        assert!(!is_general(&["add(2, 3) => 5"], "return 5"));
        assert!(!is_general(
            &["add(2, 3) => 5", "add(4, 4) => 8"],
            "return {(2, 3): 5, (4, 4): 8}[a, b]"
        ));
        assert!(!is_general(
            &["flip('abc') => 'cba'"],
            "if s == \"abc\": return \"cba\""
        ));
        assert!(!is_general(
            &["order(deps) => ['a', 'b']"],
            "return [\"a\",\"b\"]"
        ));
        assert!(!is_general(
            &["run() => 'food', 1200, 550"],
            "print('food', 1200, 550)"
        ));
    }

    #[test]
    fn one_sign_of_remembering_is_not_enough() {
        let allowed: [(&[&str], &str); 8] = [
            (&["f([x, 7]) => y"], "return g([x, 7])"),
            (&["f(5) => 'five'"], "if n == 5: return name(n)"),
            (&["f(3) => 17, 19"], "return primes(n)"),
            (&["answer() => 42"], "return 42"),
            (
                &["f(5) => 'five'", "f(9) => 'nine'"],
                "if n == 5: return 'five'",
            ),
            (&["f(1) => 'one'"], "if n == 1: return 'one'"),
            (&["f('a') => 60, 24"], "return x * 60 * 24"),
            (&["f('a') => 2, 7"], "return 2 * x + 7"),
        ];
        for (cases, code) in allowed {
            assert!(is_general(cases, code), "{code}");
        }
    }

    #[test]
    fn rules_that_share_values_with_the_tests_are_not() {
        let fizz = ["f(3) => 'Fizz'", "f(5) => 'Buzz'", "f(7) => '7'"];
        assert!(is_general(
            &fizz,
            "if n % 3 == 0: return 'Fizz'\nif n % 5 == 0: return 'Buzz'\nreturn str(n)"
        ));
        assert!(is_general(
            &["run('add', 'milk') => 'added'"],
            "if command == 'add':\n  print('added')"
        ));
        assert!(is_general(
            &["fact(0) => 1", "fact(5) => 120"],
            "return 1 if n == 0 else n * fact(n - 1)"
        ));
        assert!(is_general(
            &["get('/x') => 404", "get('/') => 200"],
            "return 200 if path in pages else 404"
        ));
    }
}
