//! `tw-loop audit`: which tests catch a known bug, and which protect it.

use camino::{Utf8Path, Utf8PathBuf};
use itertools::Itertools;

use super::flags::{TapeFlags, WorkFlags, layer};
use super::{Context, Exit, given_tests, print, print_json};
use crate::commands::Audit;
use crate::error::{Context as _, Error, Result};
use crate::gate::Boxes;
use crate::journal::{Edit, RepoPath};
use crate::paths::without_dots;
use crate::session::new_writer;
use crate::workspace::{Repo, text};
use crate::writer::Sight;

#[derive(Debug, clap::Args)]
pub struct Args {
    /// The revision with the bug, or a source file
    #[arg(long, value_name = "REV")]
    buggy: String,
    /// The revision with the fix, or a source file
    #[arg(long, value_name = "REV")]
    fixed: String,
    /// A test file, or a folder of them [default: the writer writes them from the buggy side]
    #[arg(long, value_name = "PATH")]
    tests: Option<Utf8PathBuf>,
    /// With two files: the path by which the tests know the module [default: the buggy file's]
    #[arg(long, value_name = "PATH")]
    module: Option<RepoPath>,
    /// What the writer sees of the code
    #[arg(long, default_value = "spec", conflicts_with = "tests")]
    show: Sight,
    #[command(flatten)]
    flags: WorkFlags,
    #[command(flatten)]
    tapes: TapeFlags,
}

pub fn run(context: &Context, args: &Args) -> Result<Exit> {
    let scratch = tempfile::tempdir().cannot("make a temporary folder")?;
    let [buggy_file, fixed_file] =
        [&args.buggy, &args.fixed].map(|name| context.absolute(name.as_str().into()));
    let (repo, buggy, fixed) = if buggy_file.is_file() && fixed_file.is_file() {
        let scratch = Utf8Path::from_path(scratch.path())
            .ok_or_else(|| Error::usage("TMPDIR is not UTF-8"))?;
        commits_of_files(context, args, [&buggy_file, &fixed_file], scratch)?
    } else {
        let repo = context.repo()?;
        let (buggy, fixed) = (repo.resolve(&args.buggy)?, repo.resolve(&args.fixed)?);
        (repo, buggy, fixed)
    };
    let journal = context.journal();
    let settings = context.settings(&repo, layer(&args.flags), &journal)?;
    let audit = Audit {
        repo: &repo,
        buggy: &buggy,
        fixed: &fixed,
        settings: &settings,
        journal: &journal,
    };
    let files = match &args.tests {
        Some(path) => read_tests(context, &repo, [&fixed, &buggy], path)?,
        None => {
            let tapes = args.tapes.relative_to(&context.dir).tapes(None);
            audit.write_tests(
                new_writer(&repo, &buggy, &settings, &journal, tapes)?.as_mut(),
                args.show,
            )?
        }
    };
    let boxes = audit.sort(&files)?;
    if context.globals.json {
        let mut document = serde_json::json!(boxes);
        document["written"] = serde_json::json!(if args.tests.is_none() {
            &files[..]
        } else {
            &[]
        });
        document["usage"] = journal.read(|summary| crate::report::json(summary)["usage"].take());
        print_json(&document);
    } else {
        print(&as_text(&boxes));
    }
    Ok(if boxes.misguided.is_empty() {
        Exit::Done
    } else {
        Exit::Refused
    })
}

/// Two commits that differ in one module: on HEAD where the module is part of a repository, else on nothing.
fn commits_of_files(
    context: &Context,
    args: &Args,
    files: [&Utf8Path; 2],
    scratch: &Utf8Path,
) -> Result<(Repo, String, String)> {
    let in_repository = context.repo().ok().and_then(|repo| {
        let real = files[0].canonicalize_utf8().ok()?;
        let path = args
            .module
            .clone()
            .or_else(|| Some(real.strip_prefix(&repo.root).ok()?.into()))?;
        let stands_alone = args.module.is_none()
            && files[0].file_name() == files[1].file_name()
            && files[1].starts_with(&repo.root);
        (!stands_alone && repo.read(&repo.head().ok()?, &path).ok()?.is_some())
            .then_some((repo, vec![path]))
    });
    let (repo, paths) = match in_repository {
        Some(found) => found,
        None => {
            let name = args
                .module
                .clone()
                .or(files[0].file_name().map(RepoPath::from));
            // Given tests may know the module by the name of either file.
            let other = files[1]
                .file_name()
                .map(RepoPath::from)
                .filter(|_| args.tests.is_some());
            (
                Repo::create(scratch, "Start an audit")?,
                name.into_iter().chain(other).unique().collect(),
            )
        }
    };
    let [buggy, fixed] = files.map(|file| {
        let text = text::read(file)?;
        let edits = paths.iter().map(|path| Edit {
            path: path.clone(),
            text: text.clone(),
        });
        repo.write_commit(&repo.head()?, &edits.collect_vec(), "One side of an audit")
    });
    let (buggy, fixed) = (buggy?, fixed?);
    Ok((repo, buggy, fixed))
}

/// From the working tree, or else from the first of `commits` that has them.
fn read_tests(
    context: &Context,
    repo: &Repo,
    commits: [&str; 2],
    path: &Utf8Path,
) -> Result<Vec<Edit>> {
    if !context.absolute(path).exists() {
        let wanted = without_dots(&repo.prefix.join(path));
        for commit in commits {
            let mut files = vec![];
            for path in repo
                .files(commit)?
                .into_iter()
                .filter(|file| file.starts_with(&wanted))
            {
                files.extend(
                    repo.read(commit, &path)?
                        .filter(|text| !text.contains('\0'))
                        .map(|text| Edit { path, text }),
                );
            }
            if !files.is_empty() {
                return Ok(files);
            }
        }
    }
    given_tests::read(&repo.root, &context.absolute(path))
}

fn as_text(boxes: &Boxes) -> String {
    let sections = [
        (
            "misguided (pass on the bug, fail on the fix)",
            &boxes.misguided,
        ),
        (
            "effective (fail on the bug, pass on the fix)",
            &boxes.effective,
        ),
        ("pass on both", &boxes.both_pass),
        ("fail on both", &boxes.both_fail),
        ("skipped", &boxes.skipped),
    ];
    let section = |(title, tests): (&str, &Vec<String>)| {
        format!(
            "{title}: {}\n{}",
            tests.len(),
            tests.iter().map(|id| format!("  {id}\n")).join("")
        )
    };
    sections.into_iter().map(section).collect()
}
