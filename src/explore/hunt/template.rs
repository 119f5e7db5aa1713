//! Fills in the holes of a law's text: `$name`, or `$name(arguments)`.

use crate::explore::{Argument, Expr, Subject, read};

/// The holes that take arguments. After any other, a bracket is the text's own.
const FUNCTIONS: &[&str] = &["f", "g", "op", "change"];

/// Gives what a hole stands for, or nothing where this input has no such thing.
pub type Holes<'a> = &'a dyn Fn(&str, Vec<Expr>) -> Option<Expr>;

pub fn fill(subject: &Subject, template: &str, holes: Holes) -> Option<Expr> {
    let (mut form, mut operands) = (String::new(), Vec::new());
    let mut rest = template;
    while let Some((before, after)) = rest.split_once('$') {
        let (name, after) = split_name(after);
        let end = read::bracketed(after).filter(|_| FUNCTIONS.contains(&name));
        let inside = end.map_or("", |end| &after[1..end - 1]);
        let arguments = read::split(inside, ',').into_iter();
        let arguments = arguments.map(|it| fill(subject, it, holes));
        form += &format!("{before}{{{}}}", operands.len());
        operands.push(Argument::new(
            "",
            holes(name, arguments.collect::<Option<_>>()?)?,
        ));
        rest = &after[end.unwrap_or(0)..];
    }
    form += rest;
    Some(match form.as_str() {
        _ if operands.is_empty() => subject.read(template),
        "{0}" => operands.remove(0).value,
        _ => Expr::Form(form, operands),
    })
}

pub fn holes(template: &str) -> impl Iterator<Item = &str> {
    template.split('$').skip(1).map(|it| split_name(it).0)
}

fn split_name(text: &str) -> (&str, &str) {
    let end = text.find(|c: char| !c.is_ascii_lowercase());
    text.split_at(end.unwrap_or(text.len()))
}

/// Whether the module gives a meaning of its own to a name that the text relies on.
pub fn is_shadowed(subject: &Subject, template: &str) -> bool {
    let is_own = |name: &&str| (subject.api.names.get(*name)).is_some_and(|it| it.module.is_none());
    read::names(template).iter().any(is_own)
}
