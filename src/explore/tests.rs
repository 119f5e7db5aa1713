//! Values, and how each language writes them.

use proptest::prelude::*;

use super::layout::Page;
use super::*;

fn spelling(file: &str) -> &'static Spelling {
    let language = crate::languages::of(file.into()).unwrap();
    &language.dialect.unwrap().spelling
}

fn read(source: &str) -> Expr {
    read::expression(source, spelling("a.py"))
}

#[test]
fn reads_what_people_write_and_keeps_the_rest_as_it_is() {
    for (source, written, literal) in [
        ("[1,2 , 3,]", "[1, 2, 3]", true),
        ("(true, null)", "(True, None)", true),
        ("('a',)", r#"("a",)"#, true),
        ("('a')", r#""a""#, true),
        (
            r"{'k': b'\xff', 2: {1.50}}",
            r#"{"k": b"\xff", 2: {1.5}}"#,
            true,
        ),
        (r"r'\d'", r#""\\d""#, true),
        ("1_000e-3", "1.0", true),
        (
            "f(a, key=lambda x, y: x).b",
            "f(a, key=lambda x, y: x).b",
            false,
        ),
        ("(1 + 2) * 3", "(1 + 2) * 3", false),
        ("[x for x in y]", "[x for x in y]", false),
        ("99999999999999999999", "99999999999999999999", false),
        ("'unclosed", "'unclosed", false),
    ] {
        let value = read(source);
        assert_eq!(
            (value.source(spelling("a.py")).as_str(), value.is_literal()),
            (written, literal)
        );
    }
    let object = read::expression("{a: 1, 'b c': [2.0]}", spelling("a.js"));
    assert_eq!(object.source(spelling("a.js")), r#"{ a: 1, "b c": [2] }"#);
}

#[test]
fn reads_types_in_the_usual_notations() {
    let alias = |name: &str| match name {
        "Options" => Some("{\n  size?: number;\n  mode: 'a' | 'b'\n}".to_owned()),
        "Loop" => Some("Loop[]".to_owned()),
        _ => None,
    };
    for (annotation, admitted, refused) in [
        ("typing.Optional[List[int]]", "[1]", "['a']"),
        ("dict[str, float] | None", "{a: 1}", "{a: 'b'}"),
        ("Literal['up', 'down']", "'up'", "'left'"),
        ("list of str", "['a']", "[1]"),
        ("Array<string | number>", "['a', 1.5]", "[true]"),
        ("readonly [number, string][]", "[[1, 'a']]", "[['a', 1]]"),
        ("Options", "{mode: 'a'}", "{size: 3}"),
        ("Partial<Options>", "{size: 3}", "{mode: 'c'}"),
        ("Loop", "[[]]", "3"),
    ] {
        let kind = Kind::parse(annotation, spelling("a.js"), &alias);
        let admits = |source| kind.admits(&read::expression(source, spelling("a.js")));
        assert!(
            admits(admitted) && !admits(refused),
            "{annotation}: {kind:?}"
        );
    }
}

#[test]
fn a_long_line_breaks_at_its_widest_brackets() {
    let mut page = Page::new(24, 4);
    page.line(
        1,
        read("f(1).g({'first': [1, 2], 'second': 3})").doc(spelling("a.py"), '"'),
    );
    let lines = ["    f(1).g(", "        {", r#"            "first": ["#];
    assert_eq!(page.finish().lines().take(3).collect::<Vec<_>>(), lines);
}

#[test]
fn a_table_has_a_column_for_each_value_that_varies() {
    let scenario = |callee: &str, text: &str, size| {
        let arguments = vec![
            Argument::new("text", Expr::text(text)),
            Argument::new("fill", Expr::Null),
        ];
        vec![Step::Equal {
            actual: Expr::Call(Box::new(Expr::code(callee)), arguments),
            expected: Expr::Int(size),
        }]
    };
    let table = Table::of(&[scenario("f", "a", 1), scenario("f", "bc", 2)], &|name| {
        name == "text"
    })
    .unwrap();
    assert_eq!(table.columns, ["text_value", "expected"]);
    assert_eq!(
        table.steps[0].source(spelling("a.py")),
        "f(text_value, None)"
    );
    assert_eq!(table.rows[1], [Expr::text("bc"), Expr::Int(2)]);
    assert_eq!(
        Table::of(&[scenario("f", "a", 1), scenario("g", "a", 2)], &|_| false),
        None
    );
}

fn values() -> impl Strategy<Value = Expr> {
    let leaf = prop_oneof![
        Just(Expr::Null),
        any::<bool>().prop_map(Expr::Bool),
        any::<i64>().prop_map(Expr::Int),
        prop::num::f64::NORMAL.prop_map(Expr::Float),
        any::<String>().prop_map(Expr::Text),
        r#"(['"\\,:\n\]]|lambda | for ){0,6}"#.prop_map(Expr::Text),
    ];
    leaf.prop_recursive(3, 12, 3, |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..3).prop_map(Expr::List),
            prop::collection::vec(inner.clone(), 0..3).prop_map(Expr::Tuple),
            prop::collection::vec((inner.clone(), inner), 0..3).prop_map(Expr::Map),
        ]
    })
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn a_value_reads_back_as_itself(value in values()) {
        prop_assert_eq!(read(&value.source(spelling("a.py"))), value);
    }

    #[test]
    fn no_text_makes_a_reader_panic(text in r#"[()\[\]{}<>'"\\,:.|=é→ a1e-]{0,24}"#) {
        let value = read(&text);
        prop_assert!(value.agrees_with(&value));
        prop_assert!(read::names(&text).iter().all(|name| text.contains(name)));
        prop_assert!(!Kind::parse(&text, spelling("a.js"), &|_| None).options().is_empty());
    }
}
