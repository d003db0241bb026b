//! The build step of the GitHub Action, with stubs for rustup and cargo that print how they were called.

use crate::create_repo;

#[test]
fn action_builds_with_its_own_toolchain() {
    let (repo, action) = (create_repo(), include_str!("../../action.yml"));
    let step = action.split("    - name: ").find(|step| step.contains("cargo install")).unwrap();
    repo.write("rust-toolchain.toml", "[toolchain]\nchannel = \"1.60\"\n")
        .write("../action/Cargo.toml", include_str!("../../Cargo.toml"))
        .write_executable("../stubs/rustup", "#!/bin/sh\necho \"rustup $*\"\n")
        .write_executable("../stubs/cargo", "#!/bin/sh\necho \"cargo $RUSTUP_TOOLCHAIN in ${PWD##*/} [$RUSTFLAGS]\"\n");
    let output = repo
        .sh("PATH=\"$PWD/../stubs:$PATH\" bash -eo pipefail -c \"$SCRIPT\"")
        .env("SCRIPT", step.split_once("run: |\n").unwrap().1)
        .env("GITHUB_ACTION_PATH", repo.path("../action"))
        .env("RUNNER_TEMP", repo.path("../runner"))
        .env("RUSTUP_TOOLCHAIN", "1.60")
        .env("RUSTFLAGS", "-Zunstable-options")
        .assert_success();
    let version = env!("CARGO_PKG_RUST_VERSION");
    output
        .assert_contains(&format!("rustup toolchain install {version} "))
        .assert_contains(&format!("cargo {version} in action []"));
}
