//! The hook for every event of an agent client.

fn main() -> std::process::ExitCode {
    gatepost_hooks::client::main()
}
