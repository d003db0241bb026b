//! Asks git's fsmonitor daemon which paths have changed, if one runs for the worktree. It is never started from here.

use std::time::Duration;

use bstr::{BStr, BString, ByteSlice};
use gatepost_core::paths::RepoPath;
use gatepost_repo::location::Worktree;
use gix_fsmonitor::client::daemon;

pub(super) struct Response {
    pub token: BString,
    /// `None` if the daemon does not know what changed since the earlier token.
    pub changed_paths: Option<Vec<RepoPath>>,
}

pub(super) fn query_daemon(worktree: &Worktree, token: Option<&BStr>) -> Option<Response> {
    let socket_path = Some(worktree.git_dir.join("fsmonitor--daemon.ipc")).filter(|path| path.exists())?;
    let options =
        daemon::Options { connect_retries: 0, socket_timeout: Some(Duration::from_millis(500)), ..Default::default() };
    let response = daemon::query(&socket_path, token.unwrap_or("builtin:none".into()), || Ok(Ok(())), options).ok()?;
    let mut fields = response.split_str("\0").filter(|field| !field.is_empty());
    let token = fields.next()?.into();
    let changed_paths = fields.map(|path| (path != b"/").then(|| RepoPath::new(path.trim_end_with(|it| it == '/'))));
    Some(Response { token, changed_paths: changed_paths.collect() })
}
