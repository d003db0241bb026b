//! The main command-line interface.

fn main() -> std::process::ExitCode {
    gatepost::main()
}
