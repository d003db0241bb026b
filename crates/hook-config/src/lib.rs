//! The definition of a complete installation, shared by the installer that writes it and the doctor that checks it.

pub mod build;
pub mod entries;
pub mod git;
pub mod include;
pub mod layout;
pub mod manager;
pub mod outdated;
mod powershell;
pub mod receipt;
pub mod shim;
pub mod team;
pub mod user;
