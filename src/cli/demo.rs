//! `tw-loop demo`: a real session on a copy of the bundled example.

use std::fs;

use camino::Utf8PathBuf;
use include_dir::{Dir, include_dir};

use super::flags::SessionFlags;
use super::{Context, Exit, session};
use crate::error::{Context as _, Result};
use crate::workspace::{Repo, cache_dir};

static EXAMPLE: Dir = include_dir!("$CARGO_MANIFEST_DIR/examples/shop");

#[derive(Debug, clap::Args)]
pub struct Args {
    /// Where the reports go [default: in the example's git directory]
    #[arg(long, value_name = "DIR")]
    report_dir: Option<Utf8PathBuf>,
    #[command(flatten)]
    flags: SessionFlags,
}

pub fn run(context: &Context, args: &Args) -> Result<Exit> {
    let dir = unpack()?;
    context.journal().notice(format!(
        "the example, a small shop with one bug, is in {dir}"
    ))?;
    let mut inside = context.clone();
    inside.dir = dir;
    let mut session = session::Args {
        flags: args.flags.clone(),
        ..Default::default()
    };
    session.options.report_dir = args.report_dir.as_ref().map(|dir| context.absolute(dir));
    session::run(&inside, &session)
}

/// A new repository in the cache, which stays for the user to look at.
fn unpack() -> Result<Utf8PathBuf> {
    let parent = cache_dir()?.join("demo");
    fs::create_dir_all(&parent).cannot(format!("create {parent}"))?;
    let folder = tempfile::Builder::new()
        .prefix("shop-")
        .tempdir_in(&parent)
        .cannot(format!("write in {parent}"))?;
    let dir = Utf8PathBuf::try_from(folder.keep()).cannot("name the example's folder")?;
    EXAMPLE
        .extract(&dir)
        .cannot(format!("write the example to {dir}"))?;
    Ok(Repo::create(&dir, "Open the shop")?.root)
}
