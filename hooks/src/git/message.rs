//! The part of a commit message file that git will keep.

use bstr::ByteSlice;
use gatepost_core::env;
use gatepost_repo::Repo;

const SCISSORS: &str = " ------------------------ >8 ------------------------";

/// Returns the message with the lines that git strips replaced by blank lines, to preserve line numbers.
pub(super) fn strip_message(repo: &Repo, file: &[u8]) -> Vec<u8> {
    // Git sets this when it opens no editor, and then adds no comments and strips none.
    let was_edited = env::get_string("GIT_EDITOR").is_none_or(|editor| editor != ":");
    let comment_prefix = repo
        .get_config("core.commentString")
        .or_else(|| repo.get_config("core.commentChar"))
        .filter(|configured| configured != b"auto");
    let comment_prefix = comment_prefix.unwrap_or_else(|| b"#".to_vec());
    let strips_comments =
        was_edited && repo.get_config("commit.cleanup").is_none_or(|mode| mode == b"strip" || mode == b"default");
    // Below the scissors line, `commit -v` shows the diff, including the lines that the commit removes.
    let lines = file.lines().take_while(|line| !(was_edited && line.ends_with(SCISSORS.as_bytes())));
    bstr::join("\n", lines.map(|line| if strips_comments && line.starts_with(&comment_prefix) { b"" } else { line }))
}
