//! The files outside the clone that the extraction of an archive would replace.

use std::io::{BufRead, BufReader};
use std::path::{Component, Path, PathBuf};
use std::process::{self, Stdio};
use std::time::Instant;

use gatepost_core::{Context, Error, Result, paths};
use gatepost_policy::SystemRule;
use gatepost_shell::{Command, Extraction};

use super::files::{OutsideData, is_in_program_directory, report_loss};
use crate::context::GateContext;
use crate::output::GateOutput;

const MAX_LISTED_MEMBERS: usize = 10_000;

pub(super) fn check_extractions(context: &GateContext, output: &mut GateOutput, commands: &[Command]) -> Result<()> {
    for extraction in commands.iter().filter_map(Extraction::from_command) {
        let (outside_data, directory) = (OutsideData::new(context), paths::resolve_path(&extraction.directory));
        if !directory.is_dir() || !outside_data.exists_inside(&directory)? {
            continue;
        }
        let names = list_members(&extraction, context.deadline)?;
        if let Some(path) = find_overwritten_file(&outside_data, &directory, &names)? {
            let description = "this extracts an archive over a file outside the clone";
            report_loss(context, output, SystemRule::Overwrite, &path, description);
        } else if names.len() > MAX_LISTED_MEMBERS {
            output.errors.push(Error::limit_exceeded(format!(
                "the files that an archive overwrites after its first {MAX_LISTED_MEMBERS} members"
            )));
        } else {
            context.check_deadline(|| "members of an archive".to_owned())?;
        }
    }
    Ok(())
}

fn find_overwritten_file(outside_data: &OutsideData, directory: &Path, names: &[PathBuf]) -> Result<Option<PathBuf>> {
    for path in names.iter().map(|name| directory.join(name)) {
        if path.is_file() && !is_in_program_directory(&path) && outside_data.exists_at(&path)? {
            return Ok(Some(path));
        }
    }
    Ok(None)
}

/// Returns the relative paths of the members, up to one more than [`MAX_LISTED_MEMBERS`]. If the archive cannot be
/// listed, it cannot be extracted either.
fn list_members(extraction: &Extraction, deadline: Instant) -> Result<Vec<PathBuf>> {
    let (program, arguments) = &extraction.listing_command;
    let mut command = process::Command::new(program);
    command.args(arguments).stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::null());
    // These variables add options, which could make the program write.
    let mut child = match command.env_remove("TAR_OPTIONS").env_remove("ZIPINFO").spawn() {
        Err(error) if error.kind() == std::io::ErrorKind::NotFound => return Ok(Vec::new()),
        result => result.context(|| format!("cannot start {program} to list an archive"))?,
    };
    let to_relative_path = |name: &Path| {
        let components = name.components().filter(|component| !matches!(component, Component::RootDir));
        components.skip(extraction.stripped_count).collect::<PathBuf>()
    };
    let lines = child.stdout.take().into_iter().flat_map(|stdout| BufReader::new(stdout).split(b'\n'));
    let lines = lines.map_while(std::io::Result::ok).take_while(|_| Instant::now() < deadline);
    let names =
        lines.take(MAX_LISTED_MEMBERS + 1).map(|line| to_relative_path(&paths::from_bytes(line.trim_ascii_end())));
    let names: Vec<_> = names.collect();
    // It has exited already, unless a limit ended the listing.
    let _ = child.kill();
    child.wait().context(|| format!("cannot wait for {program}")).map(|_| names)
}
