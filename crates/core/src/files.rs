//! All file writes, and reads that return `None` for a missing file and an error for any other failure.

use std::ffi::OsString;
use std::fs::{self, File, TryLockError};
use std::io::{self, ErrorKind, Read, Seek, SeekFrom, Write};
use std::path::Path;
use std::time::{Duration, Instant, SystemTime};

use crate::sharing::{Inheritance, inherit_access};
use crate::time::Timestamp;
use crate::{Context, Error, Result, debug, text};

fn describe_failure<'a>(verb: &'a str, path: &'a Path) -> impl FnOnce() -> String + 'a {
    move || format!("cannot {verb} {}", text::format_path(path))
}

fn none_if_not_found<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => Ok(None),
        other => other.map(Some),
    }
}

/// Runs `create`. If the parent directory of `path` is missing, creates it and retries, so the common case needs no
/// existence check.
fn retry_with_parent_directory<T>(path: &Path, mut create: impl FnMut() -> io::Result<T>) -> io::Result<T> {
    match (create(), path.parent()) {
        (Err(error), Some(directory)) if error.kind() == ErrorKind::NotFound => {
            create_shared_directory(directory)?;
            create()
        }
        (result, _) => result,
    }
}

fn create_shared_directory(path: &Path) -> io::Result<()> {
    match retry_with_parent_directory(path, || fs::create_dir(path)) {
        Err(_) if path.is_dir() => Ok(()),
        result => result.map(|()| inherit_access(path, Inheritance::OwnerAndWriters)),
    }
}

/// Like [`read_file`], but fails above `max_mib` MiB, so that a settings file or record cannot exhaust memory.
pub fn read_with_size_limit(path: &Path, max_mib: u64) -> Result<Option<Vec<u8>>> {
    match none_if_not_found(read_up_to(path, (max_mib << 20) + 1)).context(describe_failure("read", path))? {
        Some(bytes) if bytes.len() as u64 > max_mib << 20 => {
            Err(Error::limit_exceeded(format!("{} is over the limit of {max_mib} MiB", text::format_path(path))))
        }
        content => Ok(content),
    }
}

pub fn read_file(path: &Path) -> Result<Option<Vec<u8>>> {
    none_if_not_found(fs::read(path)).context(describe_failure("read", path))
}

/// At most the first `limit` bytes of a file.
pub fn read_prefix(path: &Path, limit: u64) -> Result<Vec<u8>> {
    read_up_to(path, limit).context(describe_failure("read", path))
}

fn read_up_to(path: &Path, limit: u64) -> io::Result<Vec<u8>> {
    let file = File::open(path)?;
    let mut bytes = Vec::with_capacity(file.metadata()?.len().min(limit) as usize + 1);
    file.take(limit).read_to_end(&mut bytes).map(|_| bytes)
}

/// Returns the metadata of `path` without following a symbolic link.
pub fn get_metadata(path: &Path) -> Result<Option<fs::Metadata>> {
    none_if_not_found(fs::symlink_metadata(path)).context(describe_failure("inspect", path))
}

pub fn read_link(path: &Path) -> Result<std::path::PathBuf> {
    path.read_link().context(describe_failure("read the link", path))
}

pub fn get_mtime(path: &Path) -> Option<Timestamp> {
    Some(fs::metadata(path).ok()?.modified().ok()?.into())
}

/// Returns a digest that changes whenever the file is rewritten. It covers the size, the mtime and the last 32
/// bytes, where git stores a checksum.
pub fn compute_change_id(path: &Path) -> Result<String> {
    let read = || -> io::Result<String> {
        let mut file = File::open(path)?;
        let metadata = file.metadata()?;
        let mut bytes = format!("{} {:?} ", metadata.len(), metadata.modified()?).into_bytes();
        file.seek(SeekFrom::Start(metadata.len().saturating_sub(32)))?;
        file.read_to_end(&mut bytes)?;
        Ok(text::compute_short_hash(bytes))
    };
    read().context(describe_failure("read", path))
}

/// Whether both paths are symbolic links to the same target, or files with the same mode and content.
pub fn are_identical(left_path: &Path, right_path: &Path) -> Result<bool> {
    Ok(match (get_metadata(left_path)?, get_metadata(right_path)?) {
        (Some(left), Some(right)) if left.is_symlink() && right.is_symlink() => {
            read_link(left_path)? == read_link(right_path)?
        }
        (Some(left), Some(right)) if left.is_file() && right.is_file() => {
            (left.len(), get_mode(&left)) == (right.len(), get_mode(&right))
                && read_file(left_path)? == read_file(right_path)?
        }
        _ => false,
    })
}

/// Returns the sorted entry names of `directory`. A missing directory yields an empty list.
pub fn list_directory(directory: &Path) -> Result<Vec<OsString>> {
    let read = || -> io::Result<Vec<OsString>> {
        none_if_not_found(fs::read_dir(directory))?.into_iter().flatten().map(|entry| Ok(entry?.file_name())).collect()
    };
    let mut names = read().context(describe_failure("list", directory))?;
    names.sort();
    Ok(names)
}

/// Replaces a file atomically, by rename. An existing file keeps its mode.
pub fn replace_file(path: &Path, bytes: &[u8]) -> Result<()> {
    replace_with_permissions(path, bytes, fs::metadata(path).ok().map(|old| old.permissions()))
}

/// Like [`replace_file`], with mode 0755.
pub fn replace_executable(path: &Path, bytes: &[u8]) -> Result<()> {
    replace_with_mode(path, bytes, 0o755)
}

/// Like [`replace_file`], with mode 0600.
pub fn replace_private(path: &Path, bytes: &[u8]) -> Result<()> {
    replace_with_mode(path, bytes, 0o600)
}

/// Like [`replace_private`], but whoever may write to the file's directory has access too.
pub fn replace_restricted(path: &Path, bytes: &[u8]) -> Result<()> {
    replace_private(path, bytes).map(|()| inherit_access(path, Inheritance::OwnerAndWriters))
}

pub fn replace_with_mode(path: &Path, bytes: &[u8], mode: u32) -> Result<()> {
    replace_with_permissions(path, bytes, permissions_from_mode(mode))
}

pub fn replace_with_link(path: &Path, target: &Path) -> Result<()> {
    #[cfg(unix)]
    use std::os::unix::fs::symlink;
    #[cfg(windows)]
    use std::os::windows::fs::symlink_file as symlink;
    remove_file(path)?;
    retry_with_parent_directory(path, || symlink(target, path)).context(describe_failure("link", path))
}

fn permissions_from_mode(_mode: u32) -> Option<fs::Permissions> {
    #[cfg(unix)]
    return Some(std::os::unix::fs::PermissionsExt::from_mode(_mode));
    #[cfg(not(unix))]
    None
}

/// Returns the permission bits, or 0755 on a platform that has none.
pub fn get_mode(_metadata: &fs::Metadata) -> u32 {
    #[cfg(unix)]
    return std::os::unix::fs::PermissionsExt::mode(&_metadata.permissions()) & 0o7777;
    #[cfg(not(unix))]
    0o755
}

/// The name prefix of temporary files that are still being written.
pub const PARTIAL_PREFIX: &str = ".gatepost-partial-";

fn replace_with_permissions(path: &Path, bytes: &[u8], permissions: Option<fs::Permissions>) -> Result<()> {
    write_sibling_temp_file(path, bytes, permissions)
        .and_then(|temp_file| Ok(temp_file.persist(path)?))
        .context(describe_failure("write", path))
}

/// Creates a file atomically. Returns `false` if it exists; exactly one concurrent caller gets `true`.
pub fn create_atomically(path: &Path, bytes: &[u8]) -> Result<bool> {
    match write_sibling_temp_file(path, bytes, None).and_then(|temp_file| Ok(temp_file.persist_noclobber(path)?)) {
        Err(error) if error.kind() == ErrorKind::AlreadyExists && path.exists() => Ok(false),
        other => other.map(|()| true).context(describe_failure("create", path)),
    }
}

fn write_sibling_temp_file(
    path: &Path,
    bytes: &[u8],
    permissions: Option<fs::Permissions>,
) -> io::Result<tempfile::TempPath> {
    let directory = path.parent().unwrap_or(Path::new("."));
    let mut temp_file = retry_with_parent_directory(path, || {
        tempfile::Builder::new().prefix(PARTIAL_PREFIX).make_in(directory, |path| File::create_new(path))
    })?;
    let inheritance = if permissions.is_some() { Inheritance::Owner } else { Inheritance::OwnerAndWriters };
    if let Some(permissions) = permissions {
        temp_file.as_file().set_permissions(permissions)?;
    }
    inherit_access(temp_file.path(), inheritance);
    temp_file.as_file_mut().write_all(bytes)?;
    Ok(temp_file.into_temp_path())
}

pub fn is_executable(metadata: &fs::Metadata) -> bool {
    metadata.is_file() && get_mode(metadata) & 0o100 != 0
}

/// Whether the current user has write access to `path`. Writes nothing.
pub fn is_writable(path: &Path) -> bool {
    #[cfg(unix)]
    return rustix::fs::access(path, rustix::fs::Access::WRITE_OK).is_ok();
    #[cfg(not(unix))]
    path.metadata().is_ok_and(|metadata| metadata.is_dir() || !metadata.permissions().readonly())
}

/// Whether a sandbox or a read-only mount forbids writing to `path`, or to its closest existing ancestor.
pub fn is_write_protected(_path: &Path) -> bool {
    #[cfg(unix)]
    {
        use rustix::{fs, io::Errno};
        _path.ancestors().find(|ancestor| ancestor.exists()).is_some_and(|existing| {
            match fs::access(existing, fs::Access::WRITE_OK) {
                // Linux checks the mode first.
                Err(Errno::ACCESS) => {
                    fs::statvfs(existing).is_ok_and(|it| it.f_flag.contains(fs::StatVfsMountFlags::RDONLY))
                }
                result => matches!(result, Err(Errno::ROFS | Errno::PERM)),
            }
        })
    }
    #[cfg(not(unix))]
    false
}

/// Creates an empty file. Returns `false` if it exists; exactly one concurrent caller gets `true`.
pub fn create_exclusive(path: &Path) -> Result<bool> {
    match retry_with_parent_directory(path, || File::create_new(path)) {
        Err(error) if error.kind() == ErrorKind::AlreadyExists => Ok(false),
        Err(error) => Err(error).context(describe_failure("create", path)),
        Ok(_) => {
            inherit_access(path, Inheritance::OwnerAndWriters);
            Ok(true)
        }
    }
}

/// Creates a file of `length` zero bytes, sparse if the file system supports that.
pub fn create_sparse(path: &Path, length: u64) -> Result<()> {
    File::create(path).and_then(|file| file.set_len(length)).context(describe_failure("create", path))
}

/// Like [`create_exclusive`], for a directory with mode 0700.
pub fn create_private_directory(path: &Path) -> Result<bool> {
    create_directory_for_owner(path, Inheritance::Owner)
}

/// Like [`create_private_directory`], but whoever may write to its parent has access too.
pub fn create_restricted_directory(path: &Path) -> Result<bool> {
    create_directory_for_owner(path, Inheritance::OwnerAndWriters)
}

fn create_directory_for_owner(path: &Path, inheritance: Inheritance) -> Result<bool> {
    match retry_with_parent_directory(path, || fs::create_dir(path)) {
        Err(error) if error.kind() == ErrorKind::AlreadyExists => Ok(false),
        result => {
            result.and_then(|()| set_mode(path, 0o700)).context(describe_failure("create", path))?;
            inherit_access(path, inheritance);
            Ok(true)
        }
    }
}

/// Gives the entries that another program created in `directory` the access that this module would have given them.
pub fn share_entries(directory: &Path) -> Result<()> {
    let names = list_directory(directory)?;
    names.iter().for_each(|name| inherit_access(&directory.join(name), Inheritance::OwnerAndWriters));
    Ok(())
}

fn set_mode(path: &Path, mode: u32) -> io::Result<()> {
    permissions_from_mode(mode).map_or(Ok(()), |permissions| fs::set_permissions(path, permissions))
}

/// Sets the permission bits, where the system has them.
pub fn change_mode(path: &Path, mode: u32) -> Result<()> {
    set_mode(path, mode).context(describe_failure("change the mode of", path))
}

/// Creates a directory and its missing parents.
pub fn create_directory(path: &Path) -> Result<()> {
    create_shared_directory(path).context(describe_failure("create", path))
}

/// Flushes a file, or the entries of a directory, to disk. A missing `path` is skipped.
pub fn sync_to_disk(path: &Path) -> Result<()> {
    // Windows flushes only handles with write access, which a directory or a read-only file does not give.
    if cfg!(windows) && (path.is_dir() || !is_writable(path)) {
        return Ok(());
    }
    let synced = File::options().read(true).write(cfg!(windows)).open(path).and_then(|file| file.sync_all());
    match none_if_not_found(synced) {
        // Some network and shared file systems do not implement fsync for directories.
        Err(error) if matches!(error.kind(), ErrorKind::InvalidInput | ErrorKind::Unsupported) => Ok(()),
        result => result.map(drop).context(describe_failure("sync", path)),
    }
}

pub fn open_for_append(path: &Path) -> io::Result<File> {
    // Windows can lock a file only if it is open for reading.
    let open = |should_create| File::options().read(true).append(true).create(should_create).open(path);
    match open(false) {
        Err(error) if error.kind() == ErrorKind::NotFound => retry_with_parent_directory(path, || open(true))
            .inspect(|_| inherit_access(path, Inheritance::OwnerAndWriters)),
        result => result,
    }
}

/// Sets the mtime of `path` to now, creating an empty file if it is missing.
pub fn touch_file(path: &Path) -> Result<()> {
    let touch = |file: File| match file.set_modified(SystemTime::now()) {
        // Only the owner may choose the time.
        #[cfg(unix)]
        Err(error) if error.kind() == ErrorKind::PermissionDenied => {
            let now = rustix::fs::Timespec { tv_sec: 0, tv_nsec: rustix::fs::UTIME_NOW };
            Ok(rustix::fs::futimens(&file, &rustix::fs::Timestamps { last_access: now, last_modification: now })?)
        }
        result => result,
    };
    open_for_append(path).and_then(touch).context(describe_failure("touch", path))
}

/// Appends `bytes` in one write, so that lines from concurrent processes do not interleave.
pub fn append_to_file(path: &Path, bytes: &[u8]) -> Result<()> {
    open_for_append(path).and_then(|mut file| file.write_all(bytes)).context(describe_failure("append to", path))
}

pub fn rename_path(from: &Path, to: &Path) -> Result<()> {
    retry_with_parent_directory(to, || fs::rename(from, to)).context(describe_failure("move", from))
}

pub fn copy_file(from: &Path, to: &Path) -> Result<()> {
    retry_with_parent_directory(to, || fs::copy(from, to)).map(drop).context(describe_failure("copy", from))
}

/// Copies a file and preserves its mtime.
pub fn copy_with_mtime(from: &Path, to: &Path) -> Result<()> {
    let copy = || -> io::Result<()> {
        let (mut original, mut copy) = (File::open(from)?, File::create(to)?);
        io::copy(&mut original, &mut copy)?;
        copy.set_modified(original.metadata()?.modified()?)
    };
    copy().context(describe_failure("copy", from))
}

/// Creates a hard link, or renames the file if the file system has no hard links. Does not follow a symbolic link.
pub fn link_or_rename(from: &Path, to: &Path) -> Result<()> {
    fs::hard_link(from, to).or_else(|_| rename_path(from, to))
}

pub fn remove_file(path: &Path) -> Result<()> {
    none_if_not_found(fs::remove_file(path)).map(drop).context(describe_failure("remove", path))
}

/// Removes a file and returns whether this call did so; at most one concurrent caller gets `true`.
pub fn try_remove_file(path: &Path) -> bool {
    fs::remove_file(path).is_ok()
}

pub fn remove_tree(path: &Path) -> Result<()> {
    none_if_not_found(fs::remove_dir_all(path)).map(drop).context(describe_failure("remove", path))
}

/// Removes `directory` only if it is empty.
pub fn remove_if_empty(directory: &Path) {
    let _ = fs::remove_dir(directory);
}

/// Removes `directory` if its tree contains only directories. Returns whether it was removed.
pub fn remove_empty_tree(directory: &Path) -> bool {
    let remove_subtree =
        |entry: fs::DirEntry| entry.file_type().is_ok_and(|kind| kind.is_dir()) && remove_empty_tree(&entry.path());
    fs::read_dir(directory).is_ok_and(|entries| entries.flatten().all(remove_subtree))
        && fs::remove_dir(directory).is_ok()
}

/// An OS file lock. It is released on drop or process exit and never expires.
#[must_use]
pub struct Lock {
    _file: File,
}

type TryLock = fn(&File) -> std::result::Result<(), TryLockError>;

impl Lock {
    /// Returns `None` if another process holds the lock.
    pub fn try_acquire(path: &Path) -> Result<Option<Self>> {
        Self::try_acquire_with(path, File::try_lock)
    }

    fn try_acquire_with(path: &Path, try_lock: TryLock) -> Result<Option<Self>> {
        let file = open_for_append(path).context(describe_failure("open the lock", path))?;
        match try_lock(&file) {
            Ok(()) => Ok(Some(Self { _file: file })),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => Err(error).context(describe_failure("lock", path)),
        }
    }

    /// Waits at most `timeout`, so that a stopped process cannot hang a hook.
    pub fn acquire(path: &Path, timeout: Duration) -> Result<Self> {
        Self::acquire_with(path, timeout, File::try_lock)
    }

    /// Like [`Self::acquire`], but any number of processes can hold it, unless one holds it exclusively.
    pub fn acquire_shared(path: &Path, timeout: Duration) -> Result<Self> {
        Self::acquire_with(path, timeout, File::try_lock_shared)
    }

    fn acquire_with(path: &Path, timeout: Duration, try_lock: TryLock) -> Result<Self> {
        let start_time = Instant::now();
        if let Some(lock) = Self::try_acquire_with(path, try_lock)? {
            return Ok(lock);
        }
        debug!("waiting up to {timeout:?} for the lock {}", path.display());
        loop {
            if let Some(lock) = Self::try_acquire_with(path, try_lock)? {
                debug!("acquired the lock {} after {:?}", path.display(), start_time.elapsed());
                return Ok(lock);
            }
            if start_time.elapsed() > timeout {
                let (path, seconds) = (text::format_path(path), timeout.as_secs());
                return Err(Error::timeout(format!("another process has held {path} for over {seconds} s")));
            }
            std::thread::sleep((start_time.elapsed() / 4).clamp(Duration::from_micros(200), Duration::from_millis(20)));
        }
    }
}
