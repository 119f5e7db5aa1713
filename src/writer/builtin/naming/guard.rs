//! The condition before a line, in words.

use std::sync::LazyLock;

use regex::Regex;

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

/// What the condition that directly guards `line` says, as in "negative quantity".
pub fn guard(target: &Target, line: u32) -> Option<String> {
    static CONDITION: LazyLock<Regex> = LazyLock::new(|| {
        pattern(r"^(?:\} )?(?:else if|elif|if) (?:\((.*?)\)(?: \{| throw .*| return.*)?|(.*):)$")
    });
    static PATTERNS: LazyLock<Vec<(Regex, &str)>> = LazyLock::new(|| {
        GUARDS
            .iter()
            .map(|(condition, words)| (pattern(condition), *words))
            .collect()
    });
    let indent = |text: &str| text.len() - text.trim_start().len();
    let own = target.line(line);
    let above = (line.saturating_sub(3)..line)
        .rev()
        .map(|it| target.line(it))
        .find(|it| !it.trim().is_empty() && indent(it) < indent(own));
    let inline = Some(own).filter(|it| it.contains(") throw ") || it.contains(") return"));
    let found = CONDITION.captures(inline.or(above)?.trim())?;
    let condition = found
        .get(1)
        .or(found.get(2))?
        .as_str()
        .replace("self.", "")
        .replace("this.", "");
    if let Some(name) = condition
        .strip_prefix("not ")
        .or(condition.strip_prefix('!'))
    {
        let parameters = &target.module.function_at(line)?.parameters;
        let can_be_empty = |it: &Parameter| {
            it.default.is_none()
                && it.annotation.as_deref().is_none_or(|it| {
                    !["bool", "int", "boolean", "number"].contains(&it.trim_matches([':', ' ']))
                })
        };
        if parameters
            .iter()
            .any(|it| it.name == name && can_be_empty(it))
        {
            return Some(format!("empty {name}"));
        }
    }
    PATTERNS.iter().find_map(|(pattern, words)| {
        let mut phrase = String::new();
        pattern.captures(&condition)?.expand(words, &mut phrase);
        Some(phrase)
    })
}
