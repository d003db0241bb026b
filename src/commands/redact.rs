//! `gatepost redact`.

use std::io::Read;
use std::path::{Path, PathBuf};

use gatepost_console as console;
use gatepost_core::platform::{Platform, expand_wildcards};
use gatepost_core::{Context, Error, Result, env, files, paths, text};
use gatepost_gates::secret;
use gatepost_scan::Text;
use gatepost_scan::leak::mask_credentials;
use gatepost_shell::read::FileRead;
use gatepost_verdict::Exit;

const MAX_INPUT_BYTES: u64 = 64 << 20;

#[derive(clap::Args)]
pub struct Redact {
    /// The files to print, or - for standard input
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
}

impl Redact {
    pub fn run(self) -> Result<Exit> {
        for file in &expand_wildcards(&self.files, Platform::CURRENT) {
            let masked = mask_file(file)?;
            let escape = |character: char| match character {
                '\n' | '\r' | '\t' => character.to_string(),
                _ if character.is_control() => character.escape_default().to_string(),
                _ => character.to_string(),
            };
            console::print_unescaped(&masked.chars().map(escape).collect::<String>());
        }
        Ok(Exit::Clean)
    }
}

fn mask_file(file: &Path) -> Result<String> {
    let (bytes, scan_paths) = if file == "-" {
        let mut bytes = Vec::new();
        std::io::stdin().take(MAX_INPUT_BYTES + 1).read_to_end(&mut bytes).context(|| "cannot read standard input")?;
        (bytes, Vec::new())
    } else {
        let requested_path = paths::normalize_path(&env::current_dir()?.join(file));
        let read = FileRead { requested_path, ..FileRead::new(paths::resolve_path(&env::current_dir()?.join(file))) };
        (files::read_prefix(file, MAX_INPUT_BYTES + 1)?, secret::list_scan_paths(&read))
    };
    let (content, name) = (Text::decode(&bytes), text::format_path(file));
    if bytes.len() as u64 > MAX_INPUT_BYTES {
        Err(Error::limit_exceeded(format!("{name} is over the limit of {} MiB", MAX_INPUT_BYTES >> 20)))
    } else if content.is_binary_ignoring_nul() {
        Err(Error::new(format!("{name} is a binary file")))
    } else {
        Ok(mask_credentials(&scan_paths, &content))
    }
}
