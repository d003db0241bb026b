//! Errors, paths, text, files, records and the environment: the utilities that every gatepost crate uses.
//!
//! Only [`env`] reads the environment (except for `GATEPOST_LOG`), and only [`files`] writes files.

pub mod collections;
pub mod debug;
pub mod env;
pub mod error;
mod escape;
pub mod files;
pub mod git_bash;
pub mod lines;
pub mod parallel;
pub mod paths;
pub mod platform;
pub mod process_table;
pub mod record;
mod sharing;
pub mod text;
pub mod time;

pub use error::{Context, Error, ErrorKind, Result};

/// The version of this build.
pub const VERSION: &str = env!("CARGO_PKG_VERSION");
