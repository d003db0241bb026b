//! A command and its descendants. Dropping the group kills them all.

#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(not(unix), path = "windows.rs")]
mod platform;

pub(super) use platform::{Group, was_interrupted};
