//! The retention limits of checkpoints.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase", expecting = "an object")]
pub struct CheckpointPolicy {
    /// The number of days for which a call can be undone.
    pub max_days: u32,
    /// The size in bytes above which old versions are evicted.
    pub max_bytes: u64,
}

impl Default for CheckpointPolicy {
    fn default() -> Self {
        Self { max_days: 14, max_bytes: 2 << 30 }
    }
}
