//! Turns the files and variables of a case into statements that use pytest's fixtures.

use crate::explore::search::Case;
use crate::explore::{Argument, ENTER, Expr, Role, Scenery, Step, Subject};

pub const FOLDER: &str = "tmp_path";
const VARIABLES: &str = "monkeypatch";
pub const OUTPUT: &str = "capsys";
/// What tw_types.py calls the values that lie in the folder.
const PLACES: [&str; 3] = ["a_file", "no_file", "a_folder"];

pub const SCENERY: Scenery = Scenery {
    set,
    fixtures: &[FOLDER, VARIABLES, OUTPUT],
    folder: FOLDER,
    output: OUTPUT,
    role,
    places: &PLACES,
    stand_ins: &["Mock", "AsyncMock"],
};

/// By the names that the worker asks for.
fn role(variable: &str) -> Role {
    match variable {
        "sys.stdin" => Role::Input,
        "sys.argv" => Role::CommandLine,
        "os.chdir" => Role::WorkingFolder,
        "pytest.warns" => Role::Warning,
        _ if variable.contains('.') => Role::Attribute,
        _ => Role::Environment,
    }
}

fn set(subject: &Subject, case: &mut Case) -> Vec<Step> {
    let mut scene = Scene {
        subject,
        steps: Vec::new(),
        placed: Vec::new(),
    };
    let (blocks, variables): (Vec<_>, Vec<_>) =
        (case.variables.drain(..)).partition(|(name, _)| role(name) == Role::Warning);
    for (name, mut value) in variables {
        value.iter_mut().for_each(|it| scene.place("path", it));
        scene.steps.push(variable((name, value)));
    }
    if let Some(receiver) = &mut case.receiver {
        scene.place("path", receiver);
    }
    for call in case.before.iter_mut().chain([&mut case.call]) {
        let parameters = &subject.callees[call.callee].parameters;
        for (parameter, value) in parameters.iter().zip(&mut call.values) {
            if let Some(value) = value {
                scene.place(&parameter.name, value);
            }
        }
    }
    scene.steps.extend(blocks.into_iter().map(variable));
    scene.steps
}

fn variable((name, value): (String, Option<Expr>)) -> Step {
    let call = |callee: &str, second: Argument| {
        let arguments = vec![Argument::new("", Expr::text(&name)), second];
        Step::Do(Expr::Call(Box::new(Expr::code(callee)), arguments))
    };
    match (role(&name), value) {
        (Role::Warning, Some(class)) => Step::Do(class.within("pytest.warns({0})").within(ENTER)),
        (Role::WorkingFolder, Some(folder)) => Step::Do(folder.within("monkeypatch.chdir({0})")),
        (Role::Input, Some(Expr::Text(line))) => {
            let line = Argument::new("typed", Expr::Text(format!("{line}\n")));
            let typed = Expr::Call(Box::new(Expr::code("io.StringIO")), vec![line]);
            call("monkeypatch.setattr", Argument::new("", typed))
        }
        (Role::Attribute | Role::CommandLine | Role::Input, Some(value)) => {
            let label = name.rsplit('.').next().unwrap_or_default();
            let label = label.trim_matches('_').to_lowercase();
            call("monkeypatch.setattr", Argument::new(label, value))
        }
        (Role::Environment, Some(value)) => call(
            "monkeypatch.setenv",
            Argument::new(name.to_lowercase(), value),
        ),
        (_, None) => {
            let quietly = Argument {
                keyword: true,
                ..Argument::new("raising", Expr::Bool(false))
            };
            call("monkeypatch.delenv", quietly)
        }
    }
}

struct Scene<'a> {
    subject: &'a Subject<'a>,
    steps: Vec<Step>,
    /// Each place, and what stands for it.
    placed: Vec<(Expr, Expr)>,
}

impl Scene<'_> {
    fn place(&mut self, label: &str, value: &mut Expr) {
        if let Some((_, known)) = self.placed.iter().find(|(it, _)| it == value) {
            *value = known.clone();
        } else if SCENERY.is_place(value) {
            let path = self.prepare(label, value);
            self.placed
                .push((std::mem::replace(value, path.clone()), path));
        } else if let Expr::Call(_, arguments) = value {
            for it in arguments {
                let label = if it.label.is_empty() {
                    label
                } else {
                    &it.label
                };
                self.place(label, &mut it.value);
            }
        } else {
            for child in value.children_mut() {
                self.place(label, child);
            }
        }
    }

    fn prepare(&mut self, label: &str, place: &Expr) -> Expr {
        let path = |field: &str| {
            let name = Argument::new(field, place.argument(field)?.clone());
            Some(Expr::Form(format!("{FOLDER} / {{0}}"), vec![name]))
        };
        let act = |path: Expr, method: &str, arguments| {
            Step::Do(Expr::Call(Box::new(path.within(method)), arguments))
        };
        let mut file = path("file_name");
        let standing = if place.callee() == Some("a_folder") {
            let folder = path("folder_name");
            self.steps
                .extend(folder.map(|it| act(it, "{0}.mkdir", Vec::new())));
            Expr::code(FOLDER)
        } else {
            let is_free = |name: &String| !self.steps.iter().any(|it| it.binds(name));
            let names = (0..).map(|others| format!("{}{label}", "other ".repeat(others)));
            let mut names = names.map(|it| self.subject.variable_or(&it, &format!("{it} path")));
            let name = names.find(is_free).unwrap_or_default();
            let whole = file.or(path("folder_name"));
            self.steps
                .extend(whole.map(|it| Step::Bind(name.clone(), it)));
            file = Some(Expr::code(&name));
            Expr::Code(name)
        };
        if let Some((file, content)) = file.zip(place.argument("content")) {
            let content = vec![Argument::new("content", content.clone())];
            self.steps.push(act(file, "{0}.write_text", content));
        }
        standing
    }
}

/// The arguments of a step that replaces an attribute.
pub fn replacement(step: &Step) -> Option<&[Argument]> {
    match step {
        Step::Do(call @ Expr::Call(_, arguments)) if call.callee()? == "monkeypatch.setattr" => {
            // A command line may name files that only the test's body makes.
            let is_command_line = matches!(&arguments.first()?.value, Expr::Text(name) if role(name) == Role::CommandLine);
            (!is_command_line).then_some(arguments)
        }
        _ => None,
    }
}

/// The statements that do under unittest what a step does by pytest's means.
pub fn for_unittest(step: &Expr) -> Vec<Expr> {
    let (name, arguments) = match step {
        Expr::Form(form, inner) if form == ENTER => {
            let managers = inner.iter().flat_map(|it| for_unittest(&it.value));
            return managers.map(|it| it.within(ENTER)).collect();
        }
        Expr::Form(form, operands) => (form.as_str(), operands),
        Expr::Call(_, arguments) => (step.callee().unwrap_or_default(), arguments),
        _ => return vec![step.clone()],
    };
    let forms: &[&str] = match name {
        "monkeypatch.setenv" => &["os.environ[{0}] = {1}"],
        "monkeypatch.delenv" => &["os.environ.pop({0}, None)"],
        "monkeypatch.chdir({0})" => &["self.addCleanup(os.chdir, os.getcwd())", "os.chdir({0})"],
        "monkeypatch.setattr" => &[
            r#"self.addCleanup(setattr, sys, "argv", sys.argv)"#,
            "sys.argv = {1}",
        ],
        "pytest.warns({0})" => &["self.assertWarns({0})"],
        _ => return vec![step.clone()],
    };
    let filled = |form: &&str| Expr::Form(form.to_string(), arguments.clone());
    forms.iter().map(filled).collect()
}
