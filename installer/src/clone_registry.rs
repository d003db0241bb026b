//! The clones that this user has installed into: one record per clone, in the user's state directory.

use std::path::{Path, PathBuf};

use gatepost_core::paths::{self, Bytes};
use gatepost_core::{Error, Result, env, files, record, text};
use serde::{Deserialize, Serialize};

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct CloneRecord {
    pub git_directory: Bytes,
    /// The clone's absence has been reported. The record is kept, because its file system may be mounted again.
    pub is_missing: bool,
}

fn get_registry_directory() -> Result<PathBuf> {
    let state_directory = env::get_user_state_directory();
    Ok(state_directory.ok_or_else(|| Error::new("this user has no home directory").hint("set HOME"))?.join("clones"))
}

fn get_record_path(common_dir: &Path) -> Result<PathBuf> {
    Ok(get_registry_directory()?.join(text::compute_short_hash(paths::to_bytes(common_dir)) + ".json"))
}

impl CloneRecord {
    pub fn new(common_dir: &Path) -> Self {
        Self { git_directory: Bytes(paths::to_bytes(common_dir).into()), is_missing: false }
    }

    pub fn to_common_dir(&self) -> PathBuf {
        paths::from_bytes(&self.git_directory.0)
    }

    pub fn load_all() -> Result<Vec<Result<Self>>> {
        let directory = get_registry_directory()?;
        let files = files::list_directory(&directory)?.into_iter().map(|name| directory.join(name));
        let load =
            |file: PathBuf| record::load_record(&file).map_err(|error| error.hint("remove the file")).transpose();
        Ok(files
            .filter(|file| file.extension().is_some_and(|extension| extension == "json"))
            .filter_map(load)
            .collect())
    }

    pub fn store(&self) -> Result<()> {
        record::store_record(&get_record_path(&self.to_common_dir())?, self)
    }

    pub fn remove(&self) -> Result<()> {
        files::remove_file(&get_record_path(&self.to_common_dir())?)
    }
}
