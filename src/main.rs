//! The `tw-loop` binary.

fn main() -> std::process::ExitCode {
    tw_loop::main()
}
