//! The standalone placeholder scanner.

fn main() -> std::process::ExitCode {
    gatepost::scan::placeholders_main()
}
