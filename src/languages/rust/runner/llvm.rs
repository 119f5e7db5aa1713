//! LLVM's coverage tools: finding a pair that matches the compiler, fetching one, and using it.

use camino::{Utf8Path, Utf8PathBuf};

use super::INSTALL;
use crate::error::{Error, Result};
use crate::runner::Tool;
use crate::runner::toolchain::{self, FETCH_LIMIT};
use crate::workspace::{Command, Worktree};

const RUSTUP_COMPONENT: &str = "rustup component add llvm-tools";

pub struct Rustc {
    pub host: String,
    release: String,
    /// Raw profiles can be read only by the major version of LLVM that wrote them.
    llvm_major: String,
    sysroot: Utf8PathBuf,
}

impl Rustc {
    pub fn ask(rustc: Command) -> Result<Self> {
        let version = toolchain::fetch(rustc.clone().arg("-vV"), "run rustc", INSTALL)?;
        let sysroot = toolchain::fetch(rustc.arg("--print=sysroot"), "run rustc", INSTALL)?;
        let field = |name| {
            version
                .lines()
                .find_map(|line| line.strip_prefix(name))
                .unwrap_or_default()
        };
        Ok(Self {
            host: field("host: ").to_owned(),
            release: field("release: ").to_owned(),
            llvm_major: field("LLVM version: ")
                .split('.')
                .next()
                .unwrap_or_default()
                .to_owned(),
            sysroot: sysroot.trim().into(),
        })
    }

    fn tools_in(&self, sysroot: &Utf8Path) -> Utf8PathBuf {
        sysroot.join("lib/rustlib").join(&self.host).join("bin")
    }

    fn cache_name(&self) -> String {
        format!("llvm-{}", self.llvm_major)
    }
}

pub struct Llvm {
    cov: Utf8PathBuf,
    profdata: Utf8PathBuf,
}

impl Llvm {
    /// The user's own choice, then rustup's component, then the `PATH`, then tw-loop's cache.
    pub fn find(rustc: &Rustc) -> Option<Self> {
        let major = &rustc.llvm_major;
        let variable = |name| std::env::var(name).ok().map(Utf8PathBuf::from);
        let chosen = variable("LLVM_COV").map(|cov| Self {
            profdata: variable("LLVM_PROFDATA").unwrap_or(cov.with_file_name("llvm-profdata")),
            cov,
        });
        let on_path = [format!("-{major}"), String::new()].map(|suffix| Self {
            cov: format!("llvm-cov{suffix}").into(),
            profdata: format!("llvm-profdata{suffix}").into(),
        });
        let cached = toolchain::installed_at(&rustc.cache_name()).ok();
        let cached = cached.filter(|folder| toolchain::is_installed(folder));
        (chosen.into_iter())
            .chain([Self::in_folder(&rustc.tools_in(&rustc.sysroot))])
            .chain(on_path)
            .chain(
                cached
                    .iter()
                    .flat_map(|folder| Self::fetched(rustc, folder)),
            )
            .find(|llvm| llvm.is_version(major))
    }

    fn in_folder(folder: &Utf8Path) -> Self {
        Self {
            cov: folder.join("llvm-cov"),
            profdata: folder.join("llvm-profdata"),
        }
    }

    /// Where conda, or rustup, leaves the tools in `folder`.
    fn fetched(rustc: &Rustc, folder: &Utf8Path) -> Vec<Self> {
        let toolchains = toolchain::entries(&folder.join("toolchains"));
        let folders = toolchains.iter().map(|sysroot| rustc.tools_in(sysroot));
        let folders = folders.chain([folder.join("bin")]);
        folders.map(|folder| Self::in_folder(&folder)).collect()
    }

    fn is_version(&self, major: &str) -> bool {
        let output = Command::new(&self.cov).arg("--version").run();
        output.is_ok_and(|output| output.stdout.contains(&format!("version {major}.")))
            && which::which(&self.profdata).is_ok()
    }

    pub fn tool(rustc: &Rustc) -> Tool {
        let found = Self::find(rustc).map(|llvm| llvm.cov.into_string());
        Tool {
            name: format!("llvm-cov {}", rustc.llvm_major),
            found,
            install: RUSTUP_COMPONENT.to_owned(),
            fetchable: !installers(rustc, Utf8Path::new("")).is_empty(),
        }
    }

    /// Installs the tools into tw-loop's cache, and leaves the user's toolchains as they are.
    pub fn fetch(rustc: &Rustc, no_install: bool) -> Result<Self> {
        let missing = |detail: &str| {
            let major = &rustc.llvm_major;
            Error::unmeasurable(format!(
                "Rust coverage needs llvm-cov {major}, which is missing{detail}"
            ))
            .hint(format!(
                "run `{RUSTUP_COMPONENT}`, or set LLVM_COV and LLVM_PROFDATA"
            ))
        };
        if no_install {
            return Err(missing(""));
        }
        toolchain::install(&rustc.cache_name(), |folder| {
            let mut detail = String::new();
            for installer in installers(rustc, folder) {
                let output = installer.timeout(FETCH_LIMIT).run()?;
                if output.success() {
                    return Ok(());
                }
                detail = format!(" and could not be installed:\n{}", output.excerpt());
                toolchain::remove_folder(folder)?;
            }
            Err(missing(&detail))
        })?;
        Self::find(rustc).ok_or_else(|| missing(""))
    }

    /// Writes the LCOV report of the raw profiles in `records`. `None` if nothing was counted.
    pub fn export(
        &self,
        tree: &Worktree,
        records: &Utf8Path,
        binaries: &[Utf8PathBuf],
    ) -> Result<Option<Utf8PathBuf>> {
        let mut raw = toolchain::entries(records);
        raw.retain(|path| path.extension() == Some("profraw"));
        raw.retain(|path| path.metadata().is_ok_and(|file| file.len() > 0));
        if raw.is_empty() || binaries.is_empty() {
            return Ok(None);
        }
        let (merged, report) = (records.join("merged.profdata"), records.join("report.lcov"));
        let hint = "check that LLVM's tools match `rustc -vV`";
        let merge = Command::new(&self.profdata).args(["merge", "-sparse", "--failure-mode=all"]);
        let merge = merge.args(["-o", merged.as_str()]).args(&raw);
        toolchain::fetch(merge, "merge the coverage counts", hint)?;
        let export = Command::new(&self.cov)
            .cwd(tree.root())
            .args([
                "export",
                "-format=lcov",
                "-skip-functions",
                "-skip-branches",
            ])
            .arg(format!("-instr-profile={merged}"))
            .args(binaries.iter().map(|binary| format!("-object={binary}")));
        let text = toolchain::fetch(export, "export the coverage", hint)?;
        toolchain::write(&report, &text)?;
        Ok(Some(report))
    }
}

/// The commands on this machine that can install the tools into `folder`.
fn installers(rustc: &Rustc, folder: &Utf8Path) -> Vec<Command> {
    let is_there = |program: &&str| which::which(program).is_ok();
    let conda = ["micromamba", "mamba", "conda"]
        .into_iter()
        .find(is_there)
        .map(|conda| {
            Command::new(conda)
                .args(["create", "--yes", "--quiet", "--prefix", folder.as_str()])
                .args(["--override-channels", "--channel", "conda-forge"])
                .arg(format!("llvm-tools={}", rustc.llvm_major))
        });
    let is_stable = !rustc.release.contains('-');
    let rustup = Some("rustup")
        .filter(|rustup| is_stable && is_there(rustup))
        .map(|rustup| {
            Command::new(rustup)
                .env("RUSTUP_HOME", folder)
                .args(["toolchain", "install", &rustc.release, "--no-self-update"])
                .args(["--profile=minimal", "--component=llvm-tools"])
        });
    conda.into_iter().chain(rustup).collect()
}
