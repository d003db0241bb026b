//! Keeps a directory usable by all of its users when one of them creates a file in it, as in a clone that is mounted
//! in a container.

use std::path::Path;

/// What a new file inherits from its directory.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Inheritance {
    /// The owner, if this process may change it, as root may.
    Owner,
    /// Also, the group and others get the owner's permissions if they may write to the directory.
    OwnerAndWriters,
}

/// Errors are ignored: most users may not change an owner, and some file systems have none.
#[cfg(unix)]
pub(crate) fn inherit_access(path: &Path, inheritance: Inheritance) {
    use std::os::unix::fs::{MetadataExt, PermissionsExt, lchown};
    const STICKY: u32 = 0o1000;
    const GROUP_WRITE: u32 = 0o020;
    const OTHERS_WRITE: u32 = 0o002;

    let (Some(Ok(directory)), Ok(file)) = (path.parent().map(Path::metadata), path.symlink_metadata()) else { return };
    // The users of a directory such as `/tmp` share nothing.
    if directory.mode() & STICKY != 0 {
        return;
    }
    if inheritance == Inheritance::OwnerAndWriters && !file.is_symlink() {
        let is_group_writer = directory.mode() & GROUP_WRITE != 0
            && (file.gid() == directory.gid() || lchown(path, None, Some(directory.gid())).is_ok());
        let (mode, owner_bits) = (file.mode() & 0o7777, (file.mode() >> 6) & 0o7);
        let group_bits = if is_group_writer { owner_bits << 3 } else { 0 };
        let shared_mode = mode | group_bits | if directory.mode() & OTHERS_WRITE != 0 { owner_bits } else { 0 };
        if shared_mode != mode {
            let _ = std::fs::set_permissions(path, PermissionsExt::from_mode(shared_mode));
        }
    }
    if file.uid() != directory.uid() {
        let _ = lchown(path, Some(directory.uid()), Some(directory.gid()));
    }
}

/// A new file inherits its directory's access control list.
#[cfg(not(unix))]
pub(crate) fn inherit_access(_path: &Path, _inheritance: Inheritance) {}
