//! `gatepost-ascii --fix`: selects the lines to rewrite, and writes the result.

use std::collections::BTreeSet;
use std::str::FromStr;

use gatepost_console as console;
use gatepost_core::lines::{self, LineSet};
use gatepost_core::paths::RepoPath;
use gatepost_core::{Error, Result, files, text};
use gatepost_gates::content::{DiskFile, MAX_FILE_BYTES, ScanTarget, ScanTrigger};
use gatepost_gates::dispatch::content::ContentScan;
use gatepost_scan::Text;
use gatepost_verdict::Gate;

use super::{ScanContext, inputs};

/// The value of `--lines`: lines of the version of a file that a commit was refused for.
#[derive(Clone)]
pub struct BlobLines {
    blob: String,
    lines: LineSet,
}

impl FromStr for BlobLines {
    type Err = &'static str;

    fn from_str(value: &str) -> std::result::Result<Self, Self::Err> {
        let parse_range = |range: &str| {
            let (first, last) = range.split_once('-').unwrap_or((range, range));
            let range = first.parse::<u32>().ok()?.checked_sub(1)?..last.parse().ok()?;
            (!range.is_empty()).then_some(range)
        };
        let parsed = value.rsplit_once(':').and_then(|(blob, ranges)| {
            Some(Self { blob: blob.to_owned(), lines: ranges.split(',').map(parse_range).collect::<Option<_>>()? })
        });
        parsed.ok_or("expected a blob and line numbers, such as 1a2b3c4d:3,7-9")
    }
}

impl BlobLines {
    /// Returns the lines of `current` that are selected lines of the blob and have not been edited since.
    fn map_to(&self, context: &ScanContext, current: &[u8]) -> Result<LineSet> {
        let repo = inputs::require_repo(context.repo.as_ref())?;
        let blob = repo.resolve_revision(self.blob.as_bytes())?;
        let blob =
            blob.ok_or_else(|| Error::usage(format!("--lines: there is no blob {}", text::quote_name(&self.blob))))?;
        let (bytes, current) = (repo.read_blob(blob)?, Text::decode(current));
        let hunks = lines::compute_hunks(Text::decode(&bytes).as_str().as_bytes(), current.as_str().as_bytes());
        let (removed, added) = (LineSet::from_removed(&hunks), LineSet::from_added(&hunks));
        let blob_lines = (0..).filter(|&line| !removed.contains(line));
        let current_lines = (0..current.as_str().lines().count() as u32).filter(|&line| !added.contains(line));
        let selected = blob_lines.zip(current_lines).filter(|&(line, _)| self.lines.contains(line));
        Ok(selected.map(|(_, line)| line..line + 1).collect())
    }
}

/// Rewrites `files`, except for lines that have an exception. Returns the errors of single files.
pub(super) fn fix_files(
    context: &ScanContext,
    files: &[DiskFile],
    selection: Option<&BlobLines>,
) -> Result<Vec<Error>> {
    let repo = context.repo.as_ref();
    let scan = ContentScan::new(repo, &context.effective_policy, context.actor, ScanTrigger::Review, &[Gate::Ascii])?;
    let report = scan.run(repo, ScanTarget::Files(files))?;
    let allowed_lines =
        report.suppressed.iter().filter_map(|one| Some((&one.location.path, one.location.line?))).collect();
    Ok(files.iter().filter_map(|file| fix_file(context, file, selection, &allowed_lines).err()).collect())
}

fn fix_file(
    context: &ScanContext,
    file: &DiskFile,
    selection: Option<&BlobLines>,
    allowed_lines: &BTreeSet<(&RepoPath, u32)>,
) -> Result<()> {
    let is_fixable = context.effective_policy.policy.covers_path(Gate::Ascii, &file.path)
        && files::get_metadata(&file.absolute_path)?
            .is_some_and(|found| found.is_file() && found.len() <= MAX_FILE_BYTES);
    let Some(original) = is_fixable.then(|| files::read_file(&file.absolute_path)).transpose()?.flatten() else {
        return Ok(());
    };
    let selected_lines = selection.map(|selection| selection.map_to(context, &original)).transpose()?;
    let should_fix_line = |line: u32| {
        selected_lines.as_ref().is_none_or(|lines| lines.contains(line.saturating_sub(1)))
            && !allowed_lines.contains(&(&file.display_path, line))
    };
    let Some(fixed) =
        gatepost_gates::ascii::fix_content(&context.effective_policy, &file.path, &original, &should_fix_line)
    else {
        return Ok(());
    };
    if files::read_file(&file.absolute_path)? != Some(original) {
        return Err(
            Error::io(format!("{} changed while it was being fixed", file.display_path)).hint("run the fix again")
        );
    }
    files::replace_file(&file.absolute_path, &fixed.bytes)?;
    console::print_stderr(format_args!(
        "{}: replaced {}",
        file.display_path,
        text::format_count(fixed.replaced_count, "character")
    ));
    Ok(())
}
