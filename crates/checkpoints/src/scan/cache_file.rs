//! The file that stores a checkpoint. It is a sequence of frames, each with a header and some encoded directories. The
//! first frame has every directory, and a later one has those that changed, so most saves append a few kilobytes.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::{Path, PathBuf};

use bstr::{BStr, ByteSlice};
use gatepost_core::paths::RepoPath;
use gatepost_core::{Context, Result, files, record, text};
use serde::Serialize;
use serde::de::{DeserializeOwned, IgnoredAny};

/// The first line. It ends with [`record::FORMAT_VERSION`].
const MAGIC: &[u8] = b"gatepost files 1\n";
/// The file is rewritten when its later frames exceed both this and an eighth of the first frame.
const MIN_BYTES_TO_COMPACT: usize = 64 << 10;

/// A header, and directories with their encoded entries.
type Frame<'a, H> = (H, Vec<(RepoPath, &'a [u8])>);

/// Selects one saved state. Frames after it were never committed, and are ignored.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct CachePosition {
    /// Counts the rewrites of the file. 0 means that there is no file.
    pub generation: u64,
    pub appended_frames: u64,
}

impl CachePosition {
    /// Selects every frame of the newest file in `directory`, for use when the stored position is lost.
    pub fn find_latest(directory: &Path) -> Self {
        let positions = [1, 2].map(|generation| Self { generation, appended_frames: u64::MAX });
        let existing = positions.into_iter().filter_map(|it| Some((files::get_mtime(&it.get_path(directory))?, it)));
        existing.max_by_key(|(mtime, _)| *mtime).map(|(_, position)| position).unwrap_or_default()
    }

    pub fn get_path(self, directory: &Path) -> PathBuf {
        directory.join(format!("files-{}.bin", self.generation % 2))
    }
}

#[derive(Default)]
pub(super) struct CacheFile {
    /// The committed part of the file.
    bytes: Vec<u8>,
    first_frame_end: usize,
    /// Every committed frame was read from the file.
    pub is_intact: bool,
    /// Where in `bytes` the latest encoding of each directory is.
    pub directories: BTreeMap<RepoPath, Range<usize>>,
}

impl CacheFile {
    /// Returns the file and its header at `position`, or `None` if it is absent or its first frame is corrupt.
    pub fn load<H: DeserializeOwned>(directory: &Path, position: CachePosition) -> Result<Option<(Self, H)>> {
        if position.generation == 0 {
            return Ok(None);
        }
        let path = position.get_path(directory);
        let bytes = files::read_file(&path)?.unwrap_or_default();
        let first_line = bytes.lines().next().unwrap_or_default().to_str().unwrap_or_default();
        if let Some(Ok(version)) = first_line.strip_prefix("gatepost files ").map(str::parse::<u32>) {
            record::decode_record::<IgnoredAny>(format!(r#"{{"version":{version}}}"#).as_bytes())
                .map_err(|error| error.with_context(text::format_path(&path)))?;
        }
        Ok(bytes.starts_with(MAGIC).then(|| Self::parse(bytes, position.appended_frames)).flatten())
    }

    fn parse<H: DeserializeOwned>(bytes: Vec<u8>, appended_frames: u64) -> Option<(Self, H)> {
        let mut file = Self { bytes, is_intact: true, ..Self::default() };
        let (mut header, mut end) = file.apply_frame(MAGIC.len())?;
        file.first_frame_end = end;
        for _ in 0..appended_frames {
            let Some(frame) = file.apply_frame(end) else {
                file.is_intact = false;
                break;
            };
            (header, end) = frame;
        }
        file.bytes.truncate(end);
        Some((file, header))
    }

    /// Returns the header and the end of the frame at `offset`. A directory with no bytes was removed.
    fn apply_frame<H: DeserializeOwned>(&mut self, offset: usize) -> Option<(H, usize)> {
        let ((header, directories), rest) = postcard::take_from_bytes::<Frame<H>>(self.bytes.get(offset..)?).ok()?;
        let ranges = directories.into_iter().map(|(path, encoded)| {
            let start = encoded.as_ptr().addr() - self.bytes.as_ptr().addr();
            (path, start..start + encoded.len())
        });
        if self.directories.is_empty() {
            self.directories = ranges.filter(|(_, range)| !range.is_empty()).collect();
        } else {
            for (path, range) in ranges {
                _ = if range.is_empty() {
                    self.directories.remove(&path)
                } else {
                    self.directories.insert(path, range)
                };
            }
        }
        Some((header, self.bytes.len() - rest.len()))
    }

    /// Empty for an unknown directory.
    pub fn get_directory(&self, path: &RepoPath) -> &[u8] {
        self.directories.get(path).and_then(|range| self.bytes.get(range.clone())).unwrap_or_default()
    }

    /// Leaves the state at `position` readable, and returns the position of the new state.
    pub fn save<H: Serialize + DeserializeOwned>(
        &mut self,
        directory: &Path,
        position: CachePosition,
        header: &H,
        changes: &BTreeMap<RepoPath, Vec<u8>>,
    ) -> Result<CachePosition> {
        let (path, start) = (position.get_path(directory), self.bytes.len());
        let frame = encode_frame(header, changes.iter().map(|(path, encoded)| (path, encoded.as_bstr())))?;
        self.bytes.extend_from_slice(&frame);
        self.apply_frame::<H>(start);
        let appended_bytes = self.bytes.len() - self.first_frame_end;
        let is_compact = appended_bytes <= MIN_BYTES_TO_COMPACT.max(self.first_frame_end / 8);
        // A killed process may have left part of a frame at the end.
        let can_append = is_compact && self.is_intact;
        if can_append && files::get_metadata(&path)?.is_some_and(|it| it.len() == start as u64) {
            files::append_to_file(&path, &frame)?;
            return Ok(CachePosition { appended_frames: position.appended_frames + 1, ..position });
        }
        let directories = self.directories.keys().map(|path| (path, self.get_directory(path).as_bstr()));
        let bytes = [MAGIC, &encode_frame(header, directories)?].concat();
        let position = CachePosition { generation: position.generation + 1, appended_frames: 0 };
        // Renaming over an existing file makes ext4 write the new one out at once.
        files::remove_file(&position.get_path(directory))?;
        files::replace_file(&position.get_path(directory), &bytes)?;
        *self = Self::parse::<H>(bytes, 0).map(|(file, _)| file).unwrap_or_default();
        Ok(position)
    }
}

fn encode_frame<'a>(
    header: &impl Serialize,
    directories: impl Iterator<Item = (&'a RepoPath, &'a BStr)>,
) -> Result<Vec<u8>> {
    postcard::to_vec(&(header, Vec::from_iter(directories))).context(|| "cannot encode the checkpoint")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn save(
        file: &mut CacheFile,
        directory: &Path,
        position: CachePosition,
        changes: &[(&str, &str)],
    ) -> CachePosition {
        let changes = changes.iter().map(|&(path, encoded)| (RepoPath::new(path), encoded.into())).collect();
        file.save(directory, position, &position.appended_frames, &changes).unwrap()
    }

    fn load(directory: &Path, position: CachePosition) -> CacheFile {
        CacheFile::load::<u64>(directory, position).unwrap().unwrap().0
    }

    fn list_directories(file: &CacheFile) -> Vec<String> {
        file.directories.keys().map(|path| format!("{path}={}", file.get_directory(path).as_bstr())).collect()
    }

    #[test]
    fn appended_frame_replaces_adds_or_removes_directories() {
        let (directory, mut file) = (tempfile::tempdir().unwrap(), CacheFile::default());
        let first = save(&mut file, directory.path(), CachePosition::default(), &[("a", "1"), ("b", "1"), ("c", "1")]);
        let second = save(&mut file, directory.path(), first, &[("a", "2"), ("b", ""), ("d", "2")]);
        assert_eq!(second.generation, first.generation);
        assert_eq!(list_directories(&load(directory.path(), second)), ["a=2", "c=1", "d=2"]);
    }

    #[test]
    fn uncommitted_frame_is_never_applied() {
        let (directory, mut file) = (tempfile::tempdir().unwrap(), CacheFile::default());
        let first = save(&mut file, directory.path(), CachePosition::default(), &[("a", "1")]);
        save(&mut file, directory.path(), first, &[("a", "uncommitted")]);
        let second = save(&mut load(directory.path(), first), directory.path(), first, &[("b", "2")]);
        assert_eq!(list_directories(&load(directory.path(), first)), ["a=1"]);
        assert_eq!(list_directories(&load(directory.path(), second)), ["a=1", "b=2"]);
    }

    #[test]
    fn file_size_stays_bounded() {
        let (directory, mut file) = (tempfile::tempdir().unwrap(), CacheFile::default());
        let mut position = save(&mut file, directory.path(), CachePosition::default(), &[("a", "1")]);
        for _ in 0..100 {
            position = save(&mut file, directory.path(), position, &[("b", &"x".repeat(10_000))]);
        }
        assert!(position.get_path(directory.path()).metadata().unwrap().len() < 100_000);
        assert_eq!(load(directory.path(), position).get_directory(&RepoPath::new("a")), b"1");
    }
}
