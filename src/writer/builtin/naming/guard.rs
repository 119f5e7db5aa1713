//! The condition before a line, in words.

use std::sync::LazyLock;

use regex::Regex;

use crate::explore::{Callee, Expr};
use crate::pattern::pattern;
use crate::source::Parameter;
use crate::writer::builtin::target::Target;

/// Conditions, and what they say of their subject `$1`.
#[rustfmt::skip]
const GUARDS: &[(&str, &str)] = &[
    (r"^not isinstance\((\w+),[^()]*(?:\([^()]*\))?\)$|^(?:typeof |!Array.isArray\()(\w+)(?: !=|\))", "$1$2 of the wrong type"),
    (r"^isinstance\((\w+), (?:\w+\.)*(\w+)\)$", "$1 as $2"),
    (r"^(\w+) (?:is None|===? (?:null|undefined))$", "missing $1"),
    (r"^(?:not len\(|len\()(\w+)\)(?: == 0)?$|^(\w+).length === 0$", "empty $1$2"),
    (r"^(?:not math\.|!Number\.|!)is[fF]inite\((\w+)\)$", "non-finite $1"),
    (r"^(\w+) < 0$", "negative $1"),
    (r"^(\w+) (?:<= 0|< 1)$", "non-positive $1"),
    (r"^(\w+) ===? 0$", "zero $1"),
    (r"^(\w+) not in ", "unknown $1"),
    (r"^not \(?[\w.-]+ <=? (\w+) <", "$1 out of range"),
    (r#"^(\w+) ===? ["'](\w+)["']$"#, "$2 $1"),
    (r"^(\w+) ===? (\w+)$", "$1 equal to $2"),
    (r"^(\w+) > (\w+)$", "$1 above $2"),
    (r"^(\w+) >= (\w+)$", "$1 from $2 up"),
    (r"^(\w+) < (\w+)$", "$1 below $2"),
    (r"^(\w+) <= (\w+)$", "$1 up to $2"),
];

/// Conditions, and the clause that each reads as.
#[rustfmt::skip]
const CLAUSES: &[(&str, &str)] = &[
    (r"^(\w+)$", "$1 is set"),
    (r"^(?:not |!)(\w+)$", "$1 is not set"),
    (r"^(\w+) (?:is None|===? (?:null|undefined))$", "$1 is missing"),
    (r"^(\w+) (?:is not None|!==? (?:null|undefined))$", "$1 is present"),
    (r#"^(\w+)\.starts[wW]ith\(["']\.?(\w+)["']\)$"#, "$1 starts with $2"),
    (r#"^(\w+)\.ends[wW]ith\(["']\.?(\w+)["']\)$"#, "$1 ends with $2"),
    (r#"^["'](\w+)["'] in (\w+)$"#, "$2 holds $1"),
    (r#"^["'](\w+)["'] not in (\w+)$"#, "$2 lacks $1"),
    (r"^(\w+) in (\w+)$", "$1 is in $2"),
    (r#"^(\w+) ===? ["']?(\w+)["']?$"#, "$1 is $2"),
    (r#"^(\w+) !==? ["']?(\w+)["']?$"#, "$1 is not $2"),
    (r"^(\w+) > (\w+)$", "$1 exceeds $2"),
    (r"^(\w+) >= (\w+)$", "$1 reaches $2"),
    (r"^(\w+) < (\w+)$", "$1 is below $2"),
    (r"^(?:len\((\w+)\)|(\w+)\.length) > (\w+)$", "$1$2 is longer than $3"),
    (r"^(?:len\((\w+)\)|(\w+)\.length) < (\w+)$", "$1$2 is shorter than $3"),
];

type Table = Vec<(Regex, &'static str)>;

fn compiled(table: &[(&str, &'static str)]) -> Table {
    let rows = table
        .iter()
        .map(|(condition, words)| (pattern(condition), *words));
    rows.collect()
}

fn in_words(table: &Table, condition: &str) -> Option<String> {
    table.iter().find_map(|(pattern, words)| {
        let mut phrase = String::new();
        pattern.captures(condition)?.expand(words, &mut phrase);
        Some(phrase)
    })
}

/// The condition that directly guards `line`.
pub fn condition<'a>(target: &'a Target, line: u32) -> Option<&'a str> {
    static CONDITION: LazyLock<Regex> = LazyLock::new(|| {
        pattern(r"^(?:\} )?(?:else if|elif|if) (?:\((.*?)\)(?: \{| throw .*| return.*)?|(.*):)$")
    });
    let indent = |text: &str| text.len() - text.trim_start().len();
    let own = target.line(line);
    let above = (line.saturating_sub(3)..line)
        .rev()
        .map(|it| target.line(it))
        .find(|it| !it.trim().is_empty() && indent(it) < indent(own));
    let inline = Some(own).filter(|it| it.contains(") throw ") || it.contains(") return"));
    let found = CONDITION.captures(inline.or(above)?.trim())?;
    Some(found.get(1).or(found.get(2))?.as_str())
}

fn without_receiver(condition: &str) -> String {
    static RECEIVER: LazyLock<Regex> = LazyLock::new(|| pattern(r"\b(self|this)\.[_#]*"));
    RECEIVER.replace_all(condition, "").into_owned()
}

/// A condition on a local variable means nothing to a caller.
fn is_of_input(callee: &Callee, words: &str) -> bool {
    let mut parameters = callee.parameters.iter();
    parameters.any(|it| words.split(' ').any(|word| word == it.name))
}

/// The input that the condition before `line` picks out, as in "negative quantity".
pub fn guard(target: &Target, callee: &Callee, line: u32) -> Option<String> {
    static TABLE: LazyLock<Table> = LazyLock::new(|| compiled(GUARDS));
    let condition = without_receiver(condition(target, line)?);
    let negated = condition
        .strip_prefix("not ")
        .or(condition.strip_prefix('!'));
    let can_be_empty = |it: &&Parameter| {
        it.default.is_none()
            && it.annotation.as_deref().is_none_or(|it| {
                !["bool", "int", "boolean", "number"].contains(&it.trim_matches([':', ' ']))
            })
    };
    let function = target.module.function_at(line)?;
    let parameters = function.parameters.iter();
    // A helper's parameter names what it was handed.
    let is_of_input = |words: &str| {
        let is_named = |it: &Parameter| words.split(' ').any(|word| word == it.name);
        is_of_input(callee, words) || function.parameters.iter().any(is_named)
    };
    let empty = (parameters.filter(can_be_empty)).find(|it| Some(it.name.as_str()) == negated);
    (empty.map(|it| format!("empty {}", it.name)))
        .or_else(|| in_words(&TABLE, &condition))
        .filter(|it| is_of_input(it.split(" as ").next().unwrap_or(it)))
        .map(|words| match words.strip_prefix("missing ") {
            Some(name) => lacking(target, callee, name),
            None => words,
        })
}

/// The words for a parameter that gets nothing. One with a default of its own is not missing then.
pub fn lacking(target: &Target, callee: &Callee, name: &str) -> String {
    let parameter = callee.parameters.iter().find(|it| it.name == name);
    match parameter.and_then(|it| it.default.as_ref()) {
        None | Some(Expr::Null | Expr::Code(_)) => format!("missing {name}"),
        Some(_) => format!("{} as {name}", target.source(&Expr::Null)),
    }
}

/// The condition before `line` as a clause, as in "when size exceeds limit".
pub fn clause(target: &Target, callee: &Callee, line: u32) -> Option<String> {
    static TABLE: LazyLock<Table> = LazyLock::new(|| compiled(CLAUSES));
    let written = condition(target, line)?;
    let condition = without_receiver(written);
    let words = in_words(&TABLE, &condition)?;
    let is_of_receiver = written.trim_start_matches("not ").trim_start_matches('!');
    let is_of_receiver = ["self.", "this."]
        .iter()
        .any(|it| is_of_receiver.starts_with(it));
    (is_of_receiver || is_of_input(callee, &words)).then(|| format!("when {words}"))
}
