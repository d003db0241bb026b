//! The error type: a kind, a cause and an optional hint.

use std::fmt;

pub type Result<T> = std::result::Result<T, Error>;

/// The category of an [`Error`]. Code branches on this, never on the message.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ErrorKind {
    /// The command line is invalid, or the request does not apply to the current state.
    Usage,
    /// A policy file or another configuration file is invalid.
    Policy,
    /// A policy has a key, or the name of a variant, that this build does not know.
    UnknownKey,
    /// Git rejected a pathspec. This is recognized only if git runs with `LC_ALL=C`.
    InvalidPathspec,
    /// A git command failed, or the repository is missing, corrupt or unsupported.
    Repository,
    /// A file system or process operation failed.
    Io,
    /// A payload, a report or other data from another program cannot be parsed.
    InvalidInput,
    /// A state record cannot be parsed or is inconsistent.
    CorruptRecord,
    /// A state record has a higher format version than this build supports.
    NewerVersion,
    /// A deadline passed, or a lock was not released in time.
    Timeout,
    /// The input exceeds a size, count or depth limit.
    LimitExceeded,
    /// A bug in gatepost, or a panic in a library.
    Internal,
    /// No other kind applies.
    Other,
}

/// The reason that a check or an operation failed.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Error {
    kind: ErrorKind,
    cause: String,
    hint: Option<String>,
}

impl Error {
    /// Creates an error of kind [`ErrorKind::Other`]. Prefer the constructor that is named for a kind.
    pub fn new(cause: impl Into<String>) -> Self {
        Self { kind: ErrorKind::Other, cause: cause.into(), hint: None }
    }

    pub fn usage(cause: impl Into<String>) -> Self {
        Self::new(cause).with_kind(ErrorKind::Usage)
    }

    pub fn policy(cause: impl Into<String>) -> Self {
        Self::new(cause).with_kind(ErrorKind::Policy)
    }

    pub fn repository(cause: impl Into<String>) -> Self {
        Self::new(cause).with_kind(ErrorKind::Repository)
    }

    pub fn io(cause: impl Into<String>) -> Self {
        Self::new(cause).with_kind(ErrorKind::Io)
    }

    pub fn invalid_input(cause: impl Into<String>) -> Self {
        Self::new(cause).with_kind(ErrorKind::InvalidInput)
    }

    pub fn corrupt_record(cause: impl Into<String>) -> Self {
        Self::new(cause).with_kind(ErrorKind::CorruptRecord)
    }

    pub fn newer_version(cause: impl Into<String>) -> Self {
        Self::new(cause).with_kind(ErrorKind::NewerVersion)
    }

    pub fn timeout(cause: impl Into<String>) -> Self {
        Self::new(cause).with_kind(ErrorKind::Timeout)
    }

    pub fn limit_exceeded(cause: impl Into<String>) -> Self {
        Self::new(cause).with_kind(ErrorKind::LimitExceeded)
    }

    pub fn internal(cause: impl Into<String>) -> Self {
        Self::new(cause).with_kind(ErrorKind::Internal)
    }

    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    /// Replaces the kind.
    #[must_use]
    pub fn with_kind(mut self, kind: ErrorKind) -> Self {
        self.kind = kind;
        self
    }

    /// Sets the hint, unless a more specific one is already set.
    #[must_use]
    pub fn hint(mut self, hint: impl Into<String>) -> Self {
        self.hint.get_or_insert_with(|| hint.into());
        self
    }

    /// Prefixes the cause with the `operation` that failed.
    #[must_use]
    pub fn with_context(mut self, operation: impl fmt::Display) -> Self {
        self.cause = format!("{operation}: {}", self.cause);
        self
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.cause)?;
        self.hint.as_ref().map_or(Ok(()), |hint| write!(f, "; {hint}"))
    }
}

impl serde::Serialize for Error {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> std::result::Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

/// Converts a library error into [`Error`], with a kind that depends on its type. Its message may quote user data,
/// so it is escaped here.
pub trait Context<T> {
    fn context<D: fmt::Display>(self, describe_operation: impl FnOnce() -> D) -> Result<T>;
}

impl<T, E: std::error::Error + 'static> Context<T> for std::result::Result<T, E> {
    fn context<D: fmt::Display>(self, describe_operation: impl FnOnce() -> D) -> Result<T> {
        self.map_err(|error| convert_error(&error, &describe_operation()))
    }
}

fn convert_error(error: &(dyn std::error::Error + 'static), operation: &dyn fmt::Display) -> Error {
    let mut cause = error.downcast_ref().map_or_else(|| error.to_string(), redact_json_error);
    for source in std::iter::successors(error.source(), |error| error.source()).map(ToString::to_string) {
        if !cause.contains(&source) {
            cause = format!("{cause}: {source}");
        }
    }
    let (cause, hint) = (crate::escape::escape_and_truncate(cause, 600), get_hint_for(error).map(str::to_owned));
    Error { kind: classify_error(error), cause, hint }.with_context(operation)
}

fn classify_error(error: &(dyn std::error::Error + 'static)) -> ErrorKind {
    let classify_by_type = |error: &(dyn std::error::Error + 'static)| match error.downcast_ref::<std::io::Error>() {
        Some(error) if error.kind() == std::io::ErrorKind::TimedOut => Some(ErrorKind::Timeout),
        Some(_) => Some(ErrorKind::Io),
        None if error.is::<gix::Error>() => Some(ErrorKind::Repository),
        None if error.is::<serde_json::Error>() => Some(ErrorKind::InvalidInput),
        None => None,
    };
    std::iter::successors(Some(error), |error| error.source()).find_map(classify_by_type).unwrap_or(ErrorKind::Other)
}

fn get_hint_for(error: &(dyn std::error::Error + 'static)) -> Option<&'static str> {
    use std::io::ErrorKind::{FileTooLarge, PermissionDenied, QuotaExceeded, ReadOnlyFilesystem, StorageFull};
    match error.downcast_ref::<std::io::Error>()?.kind() {
        StorageFull | QuotaExceeded | FileTooLarge => Some("free up disk space"),
        PermissionDenied => Some("give this user access to it"),
        ReadOnlyFilesystem => Some("a sandbox or a read-only mount forbids the write"),
        _ => None,
    }
}

/// Returns the message of `error` without the rejected string value that it quotes, which may be a secret.
pub fn redact_json_error(error: &serde_json::Error) -> String {
    let message = error.to_string();
    let outer_parts =
        message.split_once("string \"").and_then(|(start, rest)| Some((start, rest.rsplit_once("\", expected ")?.1)));
    outer_parts.map_or_else(|| message.clone(), |(start, expected)| format!("{start}string, expected {expected}"))
}
