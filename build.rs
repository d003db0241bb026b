//! Sets the linker's options on Linux, each only if the user's linker accepts it.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs, io};

/// Nothing unwinds, because the panic hook in `gatepost-console` never returns. The tables are a sixth of a binary.
const DISCARD_UNWIND_TABLES: &str = "SECTIONS { /DISCARD/ : { *(.eh_frame .gcc_except_table*) } } INSERT AFTER .text;";

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed=build.rs");
    let get_cfg = |name: &str| get_variable(&format!("CARGO_CFG_TARGET_{name}"));
    if get_cfg("OS") != "linux" || get_cfg("ENV") != "gnu" || get_cfg("FEATURE").contains("crt-static") {
        return Ok(());
    }
    let output_directory = PathBuf::from(get_variable("OUT_DIR"));
    let script = output_directory.join("discard.ld");
    fs::write(&script, DISCARD_UNWIND_TABLES)?;
    fs::write(output_directory.join("probe.rs"), "fn main() {}")?;

    // A position-independent executable relocates its tables at every start, which is a quarter of a hook's time. The
    // stack, the heap and the shared libraries keep their random addresses.
    let mut options = vec!["-no-pie".to_owned(), "-Wl,--icf=all".to_owned()];
    // Linking the unwinder statically saves loading `libgcc_s` at every start.
    options.push("-Wl,--whole-archive,-lgcc_eh,--no-whole-archive".to_owned());
    // A debugger and a profiler need the unwind tables.
    if get_variable("DEBUG") == "false" {
        options.push(format!("-Wl,--no-eh-frame-hdr,-T,{}", script.display()));
    }
    for option in options.iter().filter(|option| can_link_with(option, &output_directory)) {
        println!("cargo::rustc-link-arg-bins={option}");
    }
    Ok(())
}

fn can_link_with(option: &str, output_directory: &Path) -> bool {
    Command::new(get_variable("RUSTC"))
        .arg(output_directory.join("probe.rs"))
        .arg("--out-dir")
        .arg(output_directory)
        .args(["--target", &get_variable("TARGET"), &format!("-Clink-arg={option}")])
        .args(env::var("RUSTC_LINKER").map(|linker| format!("-Clinker={linker}")))
        .args(get_variable("CARGO_ENCODED_RUSTFLAGS").split_terminator('\x1f'))
        .stderr(Stdio::null())
        .status()
        .is_ok_and(|status| status.success())
}

fn get_variable(name: &str) -> String {
    env::var(name).unwrap_or_default()
}
