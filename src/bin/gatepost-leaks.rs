//! The standalone leak scanner.

fn main() -> std::process::ExitCode {
    gatepost::scan::leaks_main()
}
