//! What the built-in writer knows of Python.

mod scenery;
mod write;

use crate::coverage::Branch;
use crate::explore::hunt::{Contents, Hunting};
use crate::explore::protocol::Arc;
use crate::explore::{Callables, Dialect, Edited, Expr, Repairs, Spelling, Step};
use crate::source::Module;

pub static DIALECT: Dialect = Dialect {
    name: "python",
    worker: &[
        ("tw_worker.py", include_str!("tw_worker.py")),
        ("tw_child.py", include_str!("tw_child.py")),
        ("tw_api.py", include_str!("tw_api.py")),
        ("tw_facts.py", include_str!("tw_facts.py")),
        ("tw_loading.py", include_str!("tw_loading.py")),
        ("tw_outline.py", include_str!("tw_outline.py")),
        ("tw_monitor.py", include_str!("tw_monitor.py")),
        ("tw_observe.py", include_str!("tw_observe.py")),
        ("tw_patch.py", include_str!("tw_patch.py")),
        ("tw_runner.py", include_str!("tw_runner.py")),
        ("tw_suite.py", include_str!("tw_suite.py")),
        ("tw_fixtures.py", include_str!("tw_fixtures.py")),
        ("tw_state.py", include_str!("tw_state.py")),
        ("tw_models.py", include_str!("tw_models.py")),
        ("tw_usage.py", include_str!("tw_usage.py")),
        ("tw_trees.py", include_str!("tw_trees.py")),
        ("tw_types.py", include_str!("tw_types.py")),
        ("tw_argparse.py", include_str!("tw_argparse.py")),
        ("tw_clock.py", include_str!("tw_clock.py")),
        ("tw_wishes.py", include_str!("tw_wishes.py")),
    ],
    application: Some(super::application::EXPLORER),
    hash_seed: Some("PYTHONHASHSEED"),
    variant,
    guards: None,
    aliases: |_| Vec::new(),
    takes,
    checks_types: |_| false,
    write: write::file,
    spelling: Spelling {
        null: "None",
        yes: "True",
        no: "False",
        omitted: "None",
        declare: "",
        bare_keys: false,
        loose_types: false,
    },
    width: 88,
    scenery: scenery::SCENERY,
    samples: SAMPLES,
    non_finite: &[r#"float("inf")"#, r#"float("-inf")"#, r#"float("nan")"#],
    callables: Callables {
        predicates: &[
            "lambda x: x > 2",
            "lambda x: x % 2 == 1",
            "str.isupper",
            "bool",
        ],
        recorder: "calls.append",
        by_arity: [
            &["lambda: 42", "list"],
            &[
                "lambda x: x * 2",
                "lambda x: x % 3",
                "str",
                "str.upper",
                "len",
                "lambda x: [x, x]",
            ],
            &["lambda a, b: a + b", "lambda a, b: a - b", "max"],
        ],
    },
    usages: USAGES,
    keys: &[
        r#"\bNAME(?:\[|\.get\(|\.pop\()["'](\w+)["']"#,
        r#"["'](\w+)["'] (?:not )?in NAME\b"#,
    ],
    not_keys: &[],
    repairs: Repairs {
        families: FAMILIES,
        wrappers: &[
            "not {0}",
            "-{0}",
            "abs({0})",
            "len({0})",
            "set({0})",
            "sorted({0})",
            "sum({0})",
            "int({0})",
            "str({0})",
            "list({0})",
            "{0}.lower()",
            "{0}.upper()",
            "{0}.strip()",
            "{0}[1:]",
            "{0}[:-1]",
            "{0}[::-1]",
        ],
        nothing: "pass",
    },
    hunting: Hunting {
        laws: include_str!("laws.yaml"),
        accidents: r"^(Type|Attribute|Index|ZeroDivision|Name|UnboundLocal|Unicode\w+)Error|^ValueError: .*(to unpack|empty sequence|is empty$|math domain)|^RuntimeError: .*(StopIteration|during iteration)",
        inherited_key: None,
        contents: CONTENTS,
        is_like,
    },
};

#[rustfmt::skip]
const CONTENTS: &[Contents] = &[
    Contents {
        member: "keys",
        numbers: &[r#"{"a": 1, "b": 2, "c": 3}"#, r#"{"b": 1}"#, r#"[("a", 1), ("b", 2), ("a", 3)]"#],
        texts: &[r#"{"a": "x", "b": "y", "c": "z"}"#, r#"{"b": "x"}"#, r#"[("a", "x"), ("b", "y"), ("a", "z")]"#],
        holds: "set({0}) == set(dict({1}))",
    },
    Contents {
        member: "__len__",
        numbers: &["[1, 2, 3]", "[3, 1, 4, 0, 2]", "[2]", "[2, 1, 2]", 
            "[0, 1, 2, 3, 4, 5, 6, 7, 8, 9]", "[0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19]"],
        texts: &[r#"["a", "b", "c"]"#, r#"["c", "a", "d", "e", "b"]"#, r#"["b"]"#, r#"["b", "a", "b"]"#],
        holds: "set({0}) == set({1})",
    },
];

fn is_like(call: Expr, usual: Option<&Expr>) -> Step {
    let check = match usual {
        Some(Expr::Null) => "{0} is None",
        Some(Expr::Text(_)) => "isinstance({0}, str)",
        Some(Expr::List(_)) => "isinstance({0}, list)",
        Some(Expr::Map(_)) => "isinstance({0}, dict)",
        _ => "{0} is not None",
    };
    Step::Equal {
        actual: call.within(check),
        expected: Expr::Bool(true),
    }
}

#[rustfmt::skip]
const SAMPLES: &[(&str, &[&str])] = &[
    ("date", &["datetime.date(2024, 3, 15)", "datetime.date(2023, 12, 31)", "datetime.date(2024, 2, 29)", "datetime.date(2024, 3, 17)"]),
    ("datetime", &["datetime.datetime(2024, 3, 15, 10, 30)", "datetime.datetime(2023, 12, 31, 23, 59, 59)", "datetime.datetime(2024, 3, 17, 8, 0)", "datetime.datetime(2024, 3, 15, 8, 0)", "datetime.datetime(2024, 3, 14, 9, 0)"]),
    ("time", &["datetime.time(10, 30)", "datetime.time(23, 59, 59)"]),
    ("timedelta", &["datetime.timedelta(days=3)", "datetime.timedelta(seconds=45)", "datetime.timedelta(hours=5, minutes=30)", "datetime.timedelta(days=400)"]),
    ("Decimal", &[r#"Decimal("12.50")"#, r#"Decimal("3")"#, r#"Decimal("0.075")"#, r#"Decimal("0")"#, r#"Decimal("-4.25")"#, r#"Decimal("1000")"#]),
    ("Fraction", &["Fraction(3, 4)", "Fraction(-7, 2)"]),
    ("Pattern", &[r#"re.compile("[a-z]+")"#]),
    ("PurePath", &[r#"PurePosixPath("docs/guide.txt")"#]),
    ("UUID", &["UUID(int=7)"]),
    ("Iterator", &["iter([3, 1, 2])", "iter([])"]),
    ("slice", &["slice(0, 2)", "slice(1, None)", "slice(-2, 3)"]),
    ("type", &["int", "str", "list"]),
    ("Exception", &[r#"ValueError("out of range")"#]),
];

#[rustfmt::skip]
const USAGES: &[(&str, &str)] = &[
    (r"(?:[^.\w]NAME\(|\bkey=NAME\b|\b(?:map|filter)\(NAME,)", "Callable"),
    (r"\bNAME\.(?:r?split|[lr]?strip|lower|upper|title|startswith|endswith|replace|encode|splitlines|is[a-z]+|r?partition|r?find)\(", "str"),
    (r"\bNAME\.decode\(", "bytes"),
    (r"\bNAME\.(?:items|keys|values|setdefault|get)\(", "dict"),
    (r"\bNAME\.(?:append|extend|sort|insert)\(", "list"),
    (r"\bNAME\.(?:total_seconds\(|days\b)", "timedelta"),
    (r"\bNAME\.(?:hour\b|tzinfo\b|timestamp\(|date\()", "datetime"),
    (r"\bNAME\.(?:year\b|month\b|weekday\(|isoformat\(|strftime\()", "date"),
    (r"\bNAME\.quantize\(", "Decimal"),
    (r"\brange\([^()]*[ (]NAME[,)]|\brange\(NAME[,)]", "int"),
];

#[rustfmt::skip]
const FAMILIES: &[&[&str]] = &[
    &["<", "<=", ">", ">=", "==", "!="],
    &["+", "-", "*", "/", "//", "%", "**"],
    &["=", "+=", "-=", "*=", "/=", "//=", "%="],
    &["&", "|", "^", "<<", ">>"],
    &["and", "or"], &["in", "not in"], &["is", "is not"], &["True", "False"],
    &["break", "continue"], &["if", "while"], &["if", "elif"],
    &["min", "max", "sum", "len"], &["any", "all"], &["int", "float", "round", "abs"],
    &["floor", "ceil"], &["sorted", "reversed", "list", "set", "tuple"],
    &["lower", "upper", "swapcase", "title", "capitalize"],
    &["islower", "isupper", "isalpha", "isdigit", "isalnum"],
    &["strip", "lstrip", "rstrip"], &["startswith", "endswith"], &["find", "rfind", "count"],
    &["split", "rsplit"], &["ljust", "rjust"], &["append", "extend"], &["keys", "values", "items"],
];

/// The whole module to load it. For an edit, only the function, on its own lines, since compiling
/// all of a large module for every mutant would take most of the time.
fn variant(module: &Module, edited: Option<Edited>) -> serde_json::Value {
    let Some(Edited { function, text }) = edited else {
        return module.text.as_str().into();
    };
    let before = module.text.get(..function.bytes.start).unwrap_or_default();
    let start = before.rfind('\n').map_or(0, |at| at + 1);
    let end = (function.bytes.end + text.len()).saturating_sub(module.text.len());
    let definition = text.get(start..end).unwrap_or_default();
    let opening = match &function.owner {
        Some(owner) => format!("class {}:\n", owner.rsplit('.').next().unwrap_or(owner)),
        None if definition.starts_with([' ', '\t']) => "if True:\n".to_owned(),
        None => String::new(),
    };
    let padding = before
        .matches('\n')
        .count()
        .saturating_sub(opening.lines().count());
    format!("{}{opening}{definition}\n", "\n".repeat(padding)).into()
}

/// coverage.py names a branch after the line that it leads to, with none above 0 for an exit.
fn takes(branch: &Branch, (_, to): Arc) -> bool {
    let last = branch
        .id
        .rsplit([' ', ',', ':', '>'])
        .next()
        .unwrap_or_default();
    last.parse::<i32>().unwrap_or(0).max(0) == to
}
