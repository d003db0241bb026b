//! Timestamps, as stored in records and displayed to users.

use std::fmt;
use std::time::{SystemTime, UNIX_EPOCH};

use serde::{Deserialize, Serialize};

/// Microseconds since the Unix epoch.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Timestamp(u64);

impl Timestamp {
    pub fn now() -> Self {
        SystemTime::now().into()
    }

    pub fn from_millis(millis: u64) -> Self {
        Self(millis.saturating_mul(1000))
    }

    #[must_use]
    pub fn next_microsecond(self) -> Self {
        Self(self.0.saturating_add(1))
    }

    pub fn as_micros(self) -> u64 {
        self.0
    }

    pub fn as_secs(self) -> u64 {
        self.0 / 1_000_000
    }

    /// The current time of the coarse clock that sets file mtimes. It lags slightly, so no later write has an
    /// older mtime.
    pub fn now_coarse() -> Self {
        #[cfg(target_os = "linux")]
        if let Ok(since_epoch) =
            std::time::Duration::try_from(rustix::time::clock_gettime(rustix::time::ClockId::RealtimeCoarse))
        {
            return (UNIX_EPOCH + since_epoch).into();
        }
        Self::now()
    }

    /// Returns the latest time at which a file with this mtime can have been written, given the coarse clock's lag.
    #[must_use]
    pub fn to_latest_write_time(self) -> Self {
        const MAX_CLOCK_LAG_MICROS: u64 = 20_000;
        Self(self.0.saturating_add(MAX_CLOCK_LAG_MICROS)).min(Self::now())
    }

    /// Returns the time since this timestamp, or zero if it is in the future.
    pub fn elapsed(self) -> std::time::Duration {
        std::time::Duration::from_micros(Self::now().0.saturating_sub(self.0))
    }

    /// "3 min ago".
    pub fn format_age(self) -> String {
        match self.elapsed().as_secs() {
            seconds @ 0..120 => format!("{seconds} s ago"),
            seconds @ 120..7200 => format!("{} min ago", seconds / 60),
            seconds @ 7200..172_800 => format!("{} h ago", seconds / 3600),
            seconds => format!("{} days ago", seconds / 86_400),
        }
    }
}

impl From<SystemTime> for Timestamp {
    fn from(time: SystemTime) -> Self {
        Self(
            time.duration_since(UNIX_EPOCH)
                .map_or(0, |since_epoch| since_epoch.as_micros().try_into().unwrap_or(u64::MAX)),
        )
    }
}

/// RFC 3339, in UTC.
impl fmt::Display for Timestamp {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let seconds = i64::try_from(self.0 / 1_000_000).unwrap_or(i64::MAX);
        jiff::Timestamp::from_second(seconds).unwrap_or(jiff::Timestamp::MAX).fmt(f)
    }
}
