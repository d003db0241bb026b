//! Finds the credentials that a read would print, and those that a call has printed.

use std::fs::File;
use std::io::{self, ErrorKind, Read, Seek, SeekFrom};
use std::path::Path;

use bstr::ByteSlice;
use gatepost_core::{Context, Result, env, paths, text};
use gatepost_scan::Text;
use gatepost_scan::leak::{self, Leak};
use gatepost_shell::read::{FileRead, OutputFilter};

/// How much is scanned of an output, of each file in a recursive search, and of a file whose start or end is printed.
const MAX_SCANNED_BYTES: usize = 1 << 20;
/// How much is scanned of any other file that a call names.
const MAX_NAMED_FILE_BYTES: usize = 32 << 20;
/// A line of a private key, or half of a value, counts as the credential from this length on.
const MIN_PART_LENGTH: usize = 16;

/// Returns the names by which the scanner classifies the file of `read`: its own, and that of a symlink to it.
pub fn list_scan_paths(read: &FileRead) -> Vec<Vec<u8>> {
    let link = (read.requested_path != read.path).then_some(&read.requested_path);
    [&read.path].into_iter().chain(link).map(|path| to_scan_path(path)).collect()
}

/// Omits the directories above the worktree or the home directory, whose names say nothing about the file.
fn to_scan_path(path: &Path) -> Vec<u8> {
    let home = env::home_dir();
    let is_root = |directory: &&Path| Some(*directory) == home.as_deref() || directory.join(".git").exists();
    let root = path.ancestors().skip(1).find(is_root).or(path.parent());
    paths::to_bytes(root.and_then(|root| path.strip_prefix(root).ok()).unwrap_or(path)).to_vec()
}

/// Returns the credentials in the file of `read` that pass its filters. `origin` is the read that reaches the file.
pub(super) fn find_printed(read: &FileRead, origin: &FileRead) -> Result<Vec<Leak>> {
    let max_bytes = if origin.search.is_some() { MAX_SCANNED_BYTES } else { MAX_NAMED_FILE_BYTES };
    let bytes = match read_scanned_part(read, max_bytes) {
        // The call fails in the same way.
        Err(error) if matches!(error.kind(), ErrorKind::PermissionDenied | ErrorKind::NotFound) => Vec::new(),
        result => result.context(|| format!("cannot read {}", text::format_path(&read.path)))?,
    };
    let content = Text::decode(&bytes);
    if bytes.is_empty() || content.is_binary_ignoring_nul() {
        return Ok(Vec::new());
    }
    let scan_paths = list_scan_paths(read);
    let mut leaks: Vec<_> = scan_paths.iter().flat_map(|path| leak::find_credentials(path, &content)).collect();
    leaks.retain(|leak| !leak.waived_inline);
    if leaks.is_empty() {
        return Ok(leaks);
    }
    leaks.sort_by_key(|leak| leak.range.start);
    leaks.dedup_by_key(|leak| leak.range.start);
    let name = scan_paths.last().map(|path| String::from_utf8_lossy(path)).unwrap_or_default();
    let output = read.apply_filters(&name, content.as_verbatim_str()).unwrap_or_default();
    leaks.retain(|leak| is_disclosed(&content.as_str()[leak.range.clone()], &output));
    Ok(leaks)
}

/// Returns nothing for a directory, and for a pipe or a device, which could block.
fn read_scanned_part(read: &FileRead, max_bytes: usize) -> io::Result<Vec<u8>> {
    let Some(metadata) = read.path.metadata().ok().filter(|it| it.is_file()) else { return Ok(Vec::new()) };
    let (mut file, size) = (File::open(&read.path)?, metadata.len().min(MAX_SCANNED_BYTES as u64));
    let first_filter = read.filters.first();
    if matches!(first_filter, Some(OutputFilter::LastLines(_) | OutputFilter::LastBytes(_))) {
        file.seek(SeekFrom::Start(metadata.len() - size))?;
    }
    let mut bytes = Vec::with_capacity(size as usize);
    file.by_ref().take(size).read_to_end(&mut bytes)?;
    let prints_later_part = || match first_filter {
        Some(OutputFilter::Lines { skipped_count, max_count }) => {
            skipped_count.saturating_add(*max_count) > bytes.find_iter("\n").count()
        }
        Some(OutputFilter::FirstBytes(count)) => *count > bytes.len(),
        Some(OutputFilter::LastLines(_) | OutputFilter::LastBytes(_) | OutputFilter::Unknown) => false,
        _ => true,
    };
    if size < metadata.len() && prints_later_part() && !Text::decode(&bytes).is_binary_ignoring_nul() {
        file.take((max_bytes - bytes.len()) as u64).read_to_end(&mut bytes)?;
    }
    Ok(bytes)
}

/// Whether `output` has `value`, a half of it, or one of its lines. The markers of a private key do not count.
fn is_disclosed(value: &str, output: &str) -> bool {
    let lines = value.split("\\n").flat_map(str::lines).map(str::trim).filter(|line| !line.contains("-----"));
    let halves = |line| <[&str; 2]>::from(str::split_at(line, str::floor_char_boundary(line, str::len(line) / 2)));
    let mut parts = lines.flat_map(|line| [line].into_iter().chain(halves(line)));
    output.contains(value) || parts.any(|part| part.len() >= MIN_PART_LENGTH && output.contains(part))
}

/// Returns the credentials in the `output` of a call, except those in its `input`, which the model wrote itself.
/// `read` is a file that the call printed.
pub fn find_in_output(output: &str, input: &str, read: Option<&FileRead>) -> Vec<Leak> {
    let output = &output[..output.floor_char_boundary(MAX_SCANNED_BYTES)];
    let path = read.map(|read| to_scan_path(&read.path)).unwrap_or_default();
    // A search prints the file's name before each line.
    let is_from_fixture = |leak: &Leak| {
        let line = output.get(..leak.range.start).and_then(|before| before.rsplit('\n').next()).unwrap_or_default();
        line.split_once(':')
            .is_some_and(|(name, _)| !name.contains([' ', '=']) && leak::is_fixture_path(name.as_bytes()))
    };
    let mut leaks = leak::find_credentials(&path, &Text::decode(output.as_bytes()));
    leaks.retain(|leak| !leak.waived_inline && !input.contains(&leak.secret) && !is_from_fixture(leak));
    leaks
}
