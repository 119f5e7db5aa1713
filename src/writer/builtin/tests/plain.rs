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
