//! Git's commit hooks.

fn main() -> std::process::ExitCode {
    gatepost_hooks::git::commit_main()
}
