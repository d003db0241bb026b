//! The standalone ASCII scanner.

fn main() -> std::process::ExitCode {
    gatepost::scan::ascii_main()
}
