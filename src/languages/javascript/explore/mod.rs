//! What the built-in writer knows of JavaScript and TypeScript.

mod facts;
mod instrument;
mod outline;
mod write;

use std::sync::LazyLock;

use camino::Utf8Path;
use regex::Regex;

use crate::explore::hunt::{Contents, Hunting};
use crate::explore::{Callables, Dialect, Edited, Expr, Repairs, Spelling, Step, read};
use crate::pattern::pattern;
use crate::source::Module;

pub static DIALECT: Dialect = Dialect {
    name: "javascript",
    worker: &[
        ("tw-start.cjs", include_str!("tw-start.cjs")),
        ("tw-host.cjs", include_str!("tw-host.cjs")),
        ("tw-guest.cjs", include_str!("tw-guest.cjs")),
        ("tw-fence.cjs", include_str!("tw-fence.cjs")),
        ("tw-worker.cjs", include_str!("tw-worker.cjs")),
        ("tw-api.cjs", include_str!("tw-api.cjs")),
        ("tw-loading.cjs", include_str!("tw-loading.cjs")),
        ("tw-monitor.cjs", include_str!("tw-monitor.cjs")),
        ("tw-observe.cjs", include_str!("tw-observe.cjs")),
    ],
    application: Some(super::application::EXPLORER),
    hash_seed: None,
    variant,
    guards: Some(facts::guards),
    aliases,
    // Coverage tools number a line's branches each in their own way, so any of them may be meant.
    takes: |_, (_, to)| to < 0,
    checks_types: is_typescript,
    write: write::file,
    spelling: Spelling {
        null: "null",
        yes: "true",
        no: "false",
        omitted: "undefined",
        declare: "const ",
        bare_keys: true,
        loose_types: true,
    },
    width: 80,
    scenery: crate::explore::Scenery::BARE,
    samples: SAMPLES,
    non_finite: &["Infinity", "-Infinity", "NaN"],
    callables: Callables {
        predicates: &["(x) => x > 2", "(x) => x % 2 === 1", "Boolean"],
        by_arity: [
            &["() => 42"],
            &["(x) => x * 2", "(x) => x % 3", "String", "(x) => x.length"],
            &["(a, b) => a + b", "(a, b) => a - b"],
        ],
        recorder: "(...args) => calls.push(args)",
    },
    usages: USAGES,
    keys: &[
        r"\bNAME\??\.([a-z]\w*)\b(?:[^(\w]|$)",
        r#"\bNAME\[["'](\w+)["']\]"#,
    ],
    not_keys: &["length", "size"],
    repairs: Repairs {
        families: FAMILIES,
        wrappers: &[
            "!{0}",
            "-{0}",
            "Math.abs({0})",
            "Math.floor({0})",
            "Math.round({0})",
            "{0}.length",
            "Number({0})",
            "String({0})",
            "{0}.toLowerCase()",
            "{0}.toUpperCase()",
            "{0}.trim()",
            "{0}.slice(1)",
            "{0}.reverse()",
            "{0}.sort((a, b) => a - b)",
            "[...new Set({0})]",
        ],
        nothing: "{}",
    },
    hunting: Hunting {
        laws: include_str!("laws.yaml"),
        accidents: "^(Type|Reference|Range)Error",
        inherited_key: Some("constructor"),
        contents: CONTENTS,
        is_like,
    },
};

#[rustfmt::skip]
const CONTENTS: &[Contents] = &[
    Contents {
        member: "set",
        numbers: &[r#"[["a", 1], ["b", 2], ["c", 3]]"#, r#"[["b", 1]]"#],
        texts: &[],
        holds: "String(Array.from({0}).sort()) === String({1})",
    },
    Contents {
        member: "iterator",
        numbers: &["[1, 2, 3]", "[3, 1, 4, 0, 2]", "[2]", "[2, 1, 2]"],
        texts: &[r#"["a", "b", "c"]"#, r#"["b"]"#, r#"["b", "a", "b"]"#],
        holds: "{1}.every((each) => Array.from({0}).includes(each))",
    },
];

fn is_like(call: Expr, usual: Option<&Expr>) -> Step {
    let kind = match usual {
        Some(Expr::Text(_)) => "string",
        Some(Expr::Int(_) | Expr::Float(_)) => "number",
        Some(Expr::Bool(_)) => "boolean",
        Some(Expr::Code(code)) if code == "undefined" => "undefined",
        _ => "object",
    };
    Step::Equal {
        actual: call.within("typeof {0}"),
        expected: Expr::text(kind),
    }
}

#[rustfmt::skip]
const SAMPLES: &[(&str, &[&str])] = &[
    ("Date", &[r#"new Date("2024-03-15T10:30:00Z")"#, r#"new Date("2023-12-31T12:00:00Z")"#, r#"new Date("2024-03-17T10:30:00Z")"#]),
    ("RegExp", &["/[a-z]+/"]),
    ("Error", &[r#"new Error("out of range")"#]),
    ("Map", &[r#"new Map([["a", 3], ["b", 5]])"#, "new Map()"]),
    ("bigint", &["12n", "0n"]),
    ("AsyncFunction", &["async () => 42", r#"() => Promise.reject(new Error("offline"))"#]),
];

#[rustfmt::skip]
const USAGES: &[(&str, &str)] = &[
    (r"[^.\w]NAME\(|\bNAME\.(?:call|apply)\(", "Function"),
    (r"\bNAME\.(?:split|trim\w*|toLowerCase|toUpperCase|startsWith|endsWith|replace\w*|charAt|charCodeAt|match|pad\w+|substring)\(", "string"),
    (r"\bNAME\.(?:map|filter|reduce|forEach|push|sort|join|some|every|find)\(|\bof NAME\b", "Array"),
    (r"\bNAME\.(?:getTime|getUTC\w+|getFullYear|getMonth|getDate|getDay|toISOString)\(", "Date"),
    (r"\bNAME\.toFixed\(|\bMath\.\w+\(NAME\b", "number"),
    (r"\bObject\.(?:keys|values|entries)\(NAME\)|\bin NAME\b", "object"),
];

#[rustfmt::skip]
const FAMILIES: &[&[&str]] = &[
    &["<", "<=", ">", ">=", "===", "!=="], &["<", "<=", ">", ">=", "==", "!="],
    &["+", "-", "*", "/", "%", "**"],
    &["=", "+=", "-=", "*=", "/=", "%="],
    &["&", "|", "^", "<<", ">>"],
    &["&&", "||"], &["||", "??"], &["++", "--"], &["true", "false"], &["in", "of"],
    &["break", "continue"], &["if", "while"],
    &["min", "max"], &["some", "every"], &["floor", "ceil", "round", "trunc", "abs"],
    &["toLowerCase", "toUpperCase"], &["trim", "trimStart", "trimEnd"], &["startsWith", "endsWith", "includes"],
    &["indexOf", "lastIndexOf"], &["padStart", "padEnd"], &["push", "unshift"], &["pop", "shift"],
    &["replace", "replaceAll"], &["keys", "values", "entries"], &["map", "filter"], &["slice", "splice"],
];

fn is_typescript(path: &Utf8Path) -> bool {
    matches!(path.extension(), Some("ts" | "tsx" | "mts" | "cts"))
}

fn variant(module: &Module, edited: Option<Edited>) -> serde_json::Value {
    let text = edited.map_or(module.text.as_str(), |it| it.text);
    instrument::instrumented(module.syntax, &module.path, text, edited.is_none()).into()
}

/// Interfaces and type aliases, which leave no trace at run time.
fn aliases(source: &str) -> Vec<(String, String)> {
    static DECLARATION: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r"(?m)^(?:export )?(?:interface (\w+)(?:<[^>]*>)? *(?:extends [^{]*)?|type (\w+)(?:<[^>]*>)? *=\s*)",
        )
    });
    static COMMENT: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"(?s:/\*.*?\*/)|(?m:(?:^|\s)//.*$)"));
    let source = COMMENT.replace_all(source, "");
    let definition = |found: regex::Captures| {
        let rest = &source[found.get(0)?.end()..];
        let ends = |(at, c): &(usize, char)| {
            *c == ';' || (*c == '\n' && !rest[*at..].trim_start().starts_with('|'))
        };
        let end = read::top_level(rest)
            .find(ends)
            .map_or(rest.len(), |(at, _)| at);
        Some((
            found.get(1).or(found.get(2))?.as_str().to_owned(),
            rest[..end].to_owned(),
        ))
    };
    DECLARATION
        .captures_iter(&source)
        .filter_map(definition)
        .collect()
}
