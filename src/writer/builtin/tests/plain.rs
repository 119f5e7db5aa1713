//! Explored tests hold only what they need, and are named for what they show.

use super::*;

const FIELDS: &str = r#"
import configparser


class Field:
    def __init__(self, title="", minimum=None, allow_null=False):
        self.title, self.minimum, self.allow_null = title, minimum, allow_null
        self._frozen = False

    def serialize(self, value):
        return value

    def freeze(self):
        self._frozen = True

    def is_frozen(self):
        return self._frozen

    def validate(self, value: int):
        if self.minimum is not None and value < self.minimum:
            raise ValueError("Must be greater")
        return value + 1


def qualify(root: str, member: str):
    return "level:" + root + "." + member


def size_class(size: int):
    if size > 100:
        return "large"
    return "small"


def read_flag(text: str):
    if text != "on":
        raise configparser.ParsingError("flags.ini")
    return True


def lookup(registry, key):
    try:
        return registry.resolve_all(key)[3].target.full_name.upper()[40]
    except Exception:
        return None
"#;

#[test]
fn a_case_keeps_no_idle_part_and_no_name_is_empty() {
    let project = Project::new(&[("fields.py", FIELDS), PYTEST]);
    let proposal = project.propose(1);
    let text = code(&proposal.candidates);
    let wanted = [
        r#"qualify("root", "member")"#,
        "def test_size_class(",
        "pytest.raises(ParsingError",
        "def test_field_freeze_updates_is_frozen(",
        "assert field.is_frozen() is True",
    ];
    let unwanted = [
        "depends_on",
        "the_expected",
        "its_state",
        "lookup(",
        "    field.serialize(",
    ];
    assert_holds(&text, &wanted, &unwanted);
    let refusal = proposal
        .candidates
        .iter()
        .find(|it| it.code.contains("Must be greater"));
    assert_holds(
        &refusal.unwrap().code,
        &["minimum="],
        &["title=", "allow_null=", "freeze"],
    );
    assert!(proposal.deferrals.iter().any(|it| it.function == "lookup"));
    assert_eq!(project.run(&proposal.candidates).0, [""; 0], "{text}");
}

const SHOP: &str = r#"
class Money:
    def __init__(self, locale: str):
        self.locale = locale

    def show(self, value: int):
        if self.locale != "en_US":
            return str(value)
        return f"{value:,}" if value > 999 else str(value)

    def zone(self, moment):
        return self.locale


def is_hidden(filename: str):
    return filename.startswith(".") or filename.endswith(".py")


def tidy(text: str):
    return text.expandtabs()


def settings(context):
    """:param dict context: what the page knows"""
    return {key: str(it) for key, it in context["page"].items()}


def book(day: int, hour: int):
    if day > 31:
        raise KeyError("No such day")
    if hour > 23:
        raise ValueError("Invalid hour for a booking")
    return day * 24 + hour


class Squares(dict):
    def __missing__(self, size):
        self[size] = size * size
        return self[size]


SQUARES = Squares()


def area(size: int):
    return SQUARES[size] + 1


class Order:
    def __init__(self, shop):
        self.shop, self.size = shop, 0

    def place(self, size: int):
        self.size = size
        self.shop.orders.append(self)


class Shop:
    def __init__(self):
        self.orders = []

    def order(self):
        return Order(self)

    def largest(self):
        return max(it.size for it in self.orders)
"#;

#[test]
fn each_case_shows_what_it_is_there_for() {
    let project = Project::new(&[("shop.py", SHOP), PYTEST]);
    let proposal = project.propose(1);
    let text = code(&proposal.candidates);
    let wanted = [
        ".zone(None)",
        r#"{"page": {"#,
        "pytest.raises(KeyError",
        "def test_book_rejects_hour_above_23(",
        "shop.order().place(",
        "shop.largest()",
        "assert area(",
    ];
    assert_holds(
        &text,
        &wanted,
        &["tidy(", "invalid_arguments", r#"{"apple""#],
    );
    let test_of = |name: &str| {
        let mut tests = proposal.candidates.iter();
        &tests.find(|it| it.code.contains(name)).unwrap().code
    };
    assert_holds(test_of("is_hidden("), &["True", "False"], &[]);
    // Below a thousand, every locale writes a number alike.
    let without_comma = crate::pattern::pattern(r#""\d{4,}""#);
    assert!(without_comma.is_match(test_of(".show(")), "{text}");
    assert_eq!(project.run(&proposal.candidates).0, [""; 0], "{text}");
}

#[test]
fn a_doubled_backslash_a_miscalled_lambda_and_an_assertion_with_a_message_are_no_bugs() {
    let source = r#"from typing import Callable, MutableMapping


def lines(text):
    """
    >>> lines('a\\nb')
    2
    """
    return len(text.splitlines())


def spread(fn: Callable[..., int], rows: list[list[int]]):
    return [fn(*column) for column in zip(*rows)]


class Names(MutableMapping):
    def __init__(self, *args):
        self._all = dict(*args)

    def __setitem__(self, key, value):
        assert key not in self._all, "A name is set once."
        self._all[key] = value

    def __getitem__(self, key):
        return self._all[key]

    def __delitem__(self, key):
        del self._all[key]

    def __iter__(self):
        return iter(self._all)

    def __len__(self):
        return len(self._all)
"#;
    let project = Project::new(&[("rows.py", source), PYTEST]);
    let examples = project.propose(0).candidates;
    assert_holds(&code(&examples), &[r"a\nb"], &[r"\\"]);
    assert_eq!(project.run(&examples).0, [""; 0]);
    let hunted = project.with_brief(|brief| Builtin::default().propose(brief, Task::Hunt));
    assert_eq!(code(&hunted.unwrap().unwrap().candidates), "");
}
