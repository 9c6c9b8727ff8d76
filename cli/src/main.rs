//! The program's code is in a library, which cargo can start to compile before `warpsmith` is finished.

fn main() -> std::process::ExitCode {
    warpsmith_cli::main()
}
