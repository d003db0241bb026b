//! File metadata, read relative to an open directory, which halves the cost of a path lookup.

use std::io;
use std::path::Path;

use gatepost_core::time::Timestamp;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum FileType {
    File,
    Symlink,
    Directory,
}

#[derive(Debug, Clone, Copy)]
pub(crate) struct FileStat {
    pub file_type: FileType,
    pub mode: u32,
    pub size: u64,
    pub inode: u64,
    /// Nanoseconds since the Unix epoch. Where there is no ctime, both are the mtime.
    pub mtime: u64,
    pub ctime: u64,
}

impl FileStat {
    /// A hash that changes whenever the file or the directory's list of names does.
    pub fn compute_signature(&self) -> u64 {
        let fields = [self.file_type as u64, self.mode.into(), self.size, self.inode, self.mtime, self.ctime];
        fields
            .into_iter()
            .fold(1, |hash: u64, field| (hash ^ field).wrapping_mul(0x9e37_79b9_7f4a_7c15).rotate_left(29))
    }

    pub fn change_time(&self) -> Timestamp {
        (std::time::UNIX_EPOCH + std::time::Duration::from_nanos(self.ctime)).into()
    }

    /// Whether a write after `scan_start` could leave the timestamps as they are.
    pub fn is_racy(&self, scan_start: Timestamp) -> bool {
        let granularity_micros = if self.ctime.is_multiple_of(1_000_000_000) { 2_000_000 } else { 20_000 };
        self.ctime / 1000 + granularity_micros >= scan_start.as_micros()
    }
}

/// The metadata of `path` itself. `None` if it is absent, a pipe or a socket. A device is an error:
/// a sandbox mounts `/dev/null` over a file to hide it.
pub(crate) fn read_stat(path: &Path) -> io::Result<Option<FileStat>> {
    match platform::read_stat(path) {
        Err(error) if matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory) => Ok(None),
        result => result,
    }
}

pub(crate) fn has_entries(directory: &Path) -> bool {
    directory.read_dir().is_ok_and(|mut entries| entries.next().is_some())
}

/// Whether an empty tmpfs is mounted at `directory`, which is how a sandbox hides one.
pub(crate) fn is_masked_directory(_directory: &Path) -> bool {
    #[cfg(target_os = "linux")]
    {
        const TMPFS_MAGIC: rustix::fs::FsWord = 0x0102_1994;
        let get_device = |path: &Path| rustix::fs::stat(path).ok().map(|stat| stat.st_dev);
        rustix::fs::statfs(_directory).is_ok_and(|file_system| file_system.f_type == TMPFS_MAGIC)
            && get_device(_directory) != _directory.parent().and_then(get_device)
            && !has_entries(_directory)
    }
    #[cfg(not(target_os = "linux"))]
    false
}

pub(crate) fn read_signature(path: &Path) -> u64 {
    read_stat(path).ok().flatten().map_or(0, |stat| stat.compute_signature())
}

pub(crate) fn read_inode(path: &Path) -> u64 {
    read_stat(path).ok().flatten().map_or(0, |stat| stat.inode)
}

pub(crate) use platform::OpenDirectory;

#[cfg(unix)]
mod platform {
    use std::io;
    use std::os::fd::{AsFd, OwnedFd};
    use std::path::Path;

    use gatepost_core::paths::RepoPath;
    use rustix::fs::{AtFlags, Mode, OFlags};

    use super::{FileStat, FileType};

    const OPEN_FLAGS: OFlags = OFlags::DIRECTORY.union(OFlags::CLOEXEC).union(LOOKUP_ONLY);
    /// The directory is never listed through its handle, so Linux need not open it.
    const LOOKUP_ONLY: OFlags = cfg_select! {
        target_os = "linux" => OFlags::PATH,
        _ => OFlags::empty(),
    };

    pub(crate) struct OpenDirectory(OwnedFd);

    impl OpenDirectory {
        pub fn open(path: &Path) -> io::Result<Self> {
            Ok(Self(rustix::fs::open(path, OPEN_FLAGS, Mode::empty())?))
        }

        pub fn open_subdirectory(&self, path: &RepoPath) -> io::Result<Self> {
            let path = if path.as_bytes().is_empty() { b"." } else { path.as_bytes() };
            Ok(Self(rustix::fs::openat(&self.0, path, OPEN_FLAGS, Mode::empty())?))
        }

        pub fn read_stat(&self, name: &[u8]) -> io::Result<Option<FileStat>> {
            read_stat_at(&self.0, name)
        }
    }

    pub(super) fn read_stat(path: &Path) -> io::Result<Option<FileStat>> {
        read_stat_at(rustix::fs::CWD, path)
    }

    // The types of these fields differ between systems.
    #[allow(clippy::unnecessary_cast)]
    fn read_stat_at(directory: impl AsFd, path: impl rustix::path::Arg) -> io::Result<Option<FileStat>> {
        let stat = rustix::fs::statat(directory, path, AtFlags::SYMLINK_NOFOLLOW)?;
        let file_type = match rustix::fs::FileType::from_raw_mode(stat.st_mode) {
            rustix::fs::FileType::RegularFile => FileType::File,
            rustix::fs::FileType::Symlink => FileType::Symlink,
            rustix::fs::FileType::Directory => FileType::Directory,
            rustix::fs::FileType::CharacterDevice => return Err(io::ErrorKind::PermissionDenied.into()),
            _ => return Ok(None),
        };
        let to_nanos = |seconds: u64, nanos: u64| seconds.wrapping_mul(1_000_000_000).wrapping_add(nanos);
        Ok(Some(FileStat {
            file_type,
            mode: stat.st_mode as u32 & 0o7777,
            size: stat.st_size as u64,
            inode: stat.st_ino as u64,
            mtime: to_nanos(stat.st_mtime as u64, stat.st_mtime_nsec as u64),
            ctime: to_nanos(stat.st_ctime as u64, stat.st_ctime_nsec as u64),
        }))
    }
}

#[cfg(not(unix))]
mod platform {
    use std::io;
    use std::path::{Path, PathBuf};

    use gatepost_core::paths::RepoPath;

    use super::{FileStat, FileType};

    pub(crate) struct OpenDirectory(PathBuf);

    impl OpenDirectory {
        pub fn open(path: &Path) -> io::Result<Self> {
            Ok(Self(path.to_owned()))
        }

        pub fn open_subdirectory(&self, path: &RepoPath) -> io::Result<Self> {
            Ok(Self(path.to_absolute(&self.0)))
        }

        pub fn read_stat(&self, name: &[u8]) -> io::Result<Option<FileStat>> {
            read_stat(&self.0.join(gatepost_core::paths::from_bytes(name)))
        }
    }

    pub(super) fn read_stat(path: &Path) -> io::Result<Option<FileStat>> {
        let metadata = path.symlink_metadata()?;
        let file_type = match metadata.file_type() {
            file_type if file_type.is_symlink() => FileType::Symlink,
            file_type if file_type.is_dir() => FileType::Directory,
            _ => FileType::File,
        };
        let mtime = metadata.modified()?.duration_since(std::time::UNIX_EPOCH).unwrap_or_default().as_nanos() as u64;
        let mode = gatepost_core::files::get_mode(&metadata);
        Ok(Some(FileStat { file_type, mode, size: metadata.len(), inode: 0, mtime, ctime: mtime }))
    }
}

#[cfg(test)]
mod tests {
    use std::time::{Duration, UNIX_EPOCH};

    use super::*;

    const STAT: FileStat = FileStat { file_type: FileType::File, mode: 0o644, size: 0, inode: 0, mtime: 0, ctime: 0 };

    #[test]
    fn every_bit_of_the_ctime_changes_the_signature() {
        for ctime in (0..u64::BITS).map(|bit| 1 << bit) {
            assert_ne!(FileStat { ctime, ..STAT }.compute_signature(), STAT.compute_signature(), "{ctime}");
        }
    }

    #[test]
    fn file_is_racy_for_one_tick_of_its_file_system() {
        // A ctime in whole seconds indicates a file system with a granularity of up to two seconds.
        for (ctime_millis, tick_millis) in [(1_000_001, 20), (1_000_000, 2000)] {
            let stat = FileStat { ctime: ctime_millis * 1_000_000, ..STAT };
            let is_racy = |age| stat.is_racy((UNIX_EPOCH + Duration::from_millis(ctime_millis + age)).into());
            assert_eq!([0, tick_millis, tick_millis + 1].map(is_racy), [true, true, false]);
        }
    }
}
