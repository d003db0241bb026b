//! Lists the files that a recursive search would read, and whose names suggest a credential.

use std::path::{Component, Path, PathBuf};

use gatepost_core::{Error, Result, parallel, paths, text};
use gatepost_policy::is_known_cache;
use gatepost_scan::leak;
use gatepost_shell::read::{DirectorySearch, FileRead, IgnoredFiles};

/// The limits of the walk, which is breadth-first. Listing a file costs far less than the search's reading it.
const MAX_ENTRIES: usize = 250_000;
/// How many directories are listed, in parallel, before the limit is checked again.
const DIRECTORIES_PER_BATCH: usize = 500;
const MAX_SETTINGS_FILES: usize = 200;
/// For a search that skips ignored files, where only an untracked credential store can be refused.
const MAX_ENTRIES_WITHOUT_IGNORED: usize = 200;

/// Returns `read` itself, or one read for each candidate file in its directory. The last item is an error if that has
/// more than [`MAX_ENTRIES`] entries.
pub(super) fn list_files(read: &FileRead) -> Vec<Result<FileRead>> {
    let Some(search) = &read.search else { return vec![Ok(read.clone())] };
    let is_hidden = |part: Component| part.as_os_str().as_encoded_bytes().starts_with(b".");
    // Such as `~/.aws`, where ignore rules do not apply.
    let is_settings_directory = read.path.components().rev().take(2).any(is_hidden);
    let reads_ignored = search.ignored_files != IgnoredFiles::Skipped;
    let (max_entries, batch_size) =
        if reads_ignored { (MAX_ENTRIES, DIRECTORIES_PER_BATCH) } else { (MAX_ENTRIES_WITHOUT_IGNORED, 1) };
    let mut remaining_settings = if reads_ignored || is_settings_directory { MAX_SETTINGS_FILES } else { 0 };
    let (mut candidates, mut pending, mut entry_count) = (Vec::new(), vec![PathBuf::new()], 0);
    while !pending.is_empty() && entry_count < max_entries {
        let batch = Vec::from_iter(pending.drain(..batch_size.min(pending.len())));
        for listing in parallel::map_items(&batch, &(), |(), directory| Listing::read(&read.path, directory, search)) {
            let settings_count = listing.settings_files.len().min(remaining_settings);
            candidates.extend(listing.credential_stores);
            candidates.extend(listing.settings_files.into_iter().take(settings_count));
            pending.extend(listing.subdirectories);
            (entry_count, remaining_settings) =
                (entry_count + listing.entry_count, remaining_settings - settings_count);
        }
    }
    let error = (reads_ignored && entry_count >= MAX_ENTRIES).then(|| {
        let directory = text::format_path(&read.path);
        Error::limit_exceeded(format!(
            "only the first {MAX_ENTRIES} entries of {directory} were checked for credential files"
        ))
    });
    let to_read = |path| Ok(FileRead::new(read.path.join::<PathBuf>(path)).with_filters(&read.filters));
    candidates.into_iter().map(to_read).chain(error.map(Err)).collect()
}

/// The entries of one directory that a search reads. Paths are relative to the root of the search.
#[derive(Default)]
struct Listing {
    entry_count: usize,
    subdirectories: Vec<PathBuf>,
    credential_stores: Vec<PathBuf>,
    settings_files: Vec<PathBuf>,
}

impl Listing {
    /// Follows no symlink, and skips what cannot be listed, as the search does.
    fn read(root: &Path, directory: &Path, search: &DirectorySearch) -> Self {
        let mut listing = Self::default();
        for entry in root.join(directory).read_dir().into_iter().flatten().flatten().take(MAX_ENTRIES) {
            listing.entry_count += 1;
            let (Ok(file_type), file_name) = (entry.file_type(), entry.file_name()) else { continue };
            if file_type.is_file() && is_program_or_document(Path::new(&file_name)) {
                continue;
            }
            let path = directory.join(&file_name);
            if file_type.is_symlink() || !search.includes_entry(&path, file_type.is_dir()) {
                continue;
            }
            if file_type.is_dir() {
                let is_skipped = file_name == ".git" || is_known_cache(&entry.path());
                listing.subdirectories.extend((!is_skipped).then_some(path));
            } else if leak::is_credential_store(paths::to_bytes(&path)) {
                listing.credential_stores.push(path);
            } else if leak::is_settings_file(paths::to_bytes(&path)) {
                listing.settings_files.push(path);
            }
        }
        listing
    }
}

/// Rejects most files of a project much faster than the scanner's classification does.
fn is_program_or_document(name: &Path) -> bool {
    const EXTENSIONS: [&str; 18] = [
        "rs", "go", "c", "h", "cc", "cpp", "java", "kt", "cs", "swift", "tsx", "jsx", "css", "html", "md", "png",
        "svg", "o",
    ];
    name.extension().is_some_and(|extension| EXTENSIONS.iter().any(|listed| extension == *listed))
}
