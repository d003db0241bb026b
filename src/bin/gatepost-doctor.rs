//! The same as `gatepost doctor`.

fn main() -> std::process::ExitCode {
    gatepost::doctor_main()
}
