//! Flags and settings in, exit code out.

pub fn main() -> std::process::ExitCode {
    todo!()
}
