//! Git's pre-push hook.

fn main() -> std::process::ExitCode {
    gatepost_hooks::git::push_main()
}
