//! The scripts that run inside the project's Python, unpacked where tests cannot change them.

use camino::Utf8PathBuf;

use crate::digest::digest;
use crate::error::Result;
use crate::workspace::{Worktree, unpack_once};

macro_rules! scripts {
    ($($name:literal),+) => { [$(($name, include_str!(concat!("drivers/", $name)))),+] };
}

const SCRIPTS: &[(&str, &str)] = &scripts![
    "sitecustomize.py",
    "tw_loop_cache.py",
    "tw_loop_children.py",
    "tw_loop_code.py",
    "tw_loop_coverage.py",
    "tw_loop_forks.py",
    "tw_loop_format.py",
    "tw_loop_later.py",
    "tw_loop_probe.py",
    "tw_loop_pytest.py",
    "tw_loop_pytest_speed.py",
    "tw_loop_record.py",
    "tw_loop_resident.py",
    "tw_loop_run.py",
    "tw_loop_settings.py",
    "tw_loop_unittest.py"
];

const ALTERED: (&str, &str) = ("tw_loop_altered.py", include_str!("../queries/altered.py"));

/// The folder that holds them, named after their content.
pub fn unpack(tree: &Worktree) -> Result<Utf8PathBuf> {
    let scripts = || SCRIPTS.iter().chain([&ALTERED]);
    let version = digest(scripts().map(|(_, text)| *text).collect::<String>(), 6);
    let folder = tree.cache().join(format!("python/drivers-{version}"));
    unpack_once(&folder, scripts().copied())?;
    Ok(folder)
}
