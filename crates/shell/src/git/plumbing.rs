//! Plumbing and auxiliary subcommands that may write the index or files.

use bstr::ByteSlice;

use super::action::Action;
use super::{SubcommandCall, to_word, to_words};
use crate::file_system::SymlinkMode;
use crate::{Content, WriteMode};

/// Reports that `call` overwrites the file `name`, unless `name` is standard output.
fn report_output_file(call: &mut SubcommandCall, name: &[u8]) {
    if name != b"-" {
        call.interpreter.report_write_by_name(
            &call.context.state,
            name,
            SymlinkMode::Follow,
            WriteMode::Replace(Content::Unknown),
        );
    }
}

/// Parses a subcommand that is read-only unless one of its options writes a file or starts an editor.
pub fn parse_query(call: &mut SubcommandCall) -> Action {
    if let Some(name) = call.options.value("output") {
        report_output_file(call, name);
        return Action::Other;
    }
    if call.options.has_any(&["lost-found", "export-marks", "open-files-in-pager"]) {
        Action::Other
    } else {
        Action::Read
    }
}

/// Parses `archive` and `format-patch`.
pub fn parse_export(call: &mut SubcommandCall) -> Action {
    if let Some(name) = call.options.value("output") {
        report_output_file(call, name);
    }
    Action::Other
}

pub fn parse_bundle(call: &mut SubcommandCall) -> Action {
    if let [b"create", name, ..] = *call.options.operands {
        report_output_file(call, name);
    }
    Action::Other
}

pub fn parse_merge_file(call: &mut SubcommandCall) -> Action {
    if let [name, _, _] = *call.options.operands
        && !call.options.has_any(&["stdout", "object-id"])
    {
        call.interpreter.report_write_by_name(&call.context.state, name, SymlinkMode::Follow, WriteMode::Edit);
    }
    Action::Other
}

pub fn parse_update_index(call: &mut SubcommandCall) -> Action {
    let names_entries =
        !call.options.operands.is_empty() || call.options.has_any(&["stdin", "index-info", "cacheinfo", "again"]);
    if names_entries && !call.uses_alternate_index() { Action::ModifyWorktree } else { Action::Other }
}

pub fn parse_subtree(call: &mut SubcommandCall) -> Action {
    match *call.options.operands {
        [b"add" | b"merge" | b"pull", ..] => Action::ModifyWorktree,
        _ => Action::Other,
    }
}

/// Parses `filter-branch`, `history` and `mergetool`.
pub fn parse_rewrite(call: &mut SubcommandCall) -> Action {
    if call.options.has_any(&["dry-run", "tool-help"]) { Action::Other } else { Action::ModifyWorktree }
}

pub fn parse_sparse_checkout(call: &mut SubcommandCall) -> Action {
    let Some((&subcommand, operands)) = call.options.operands.split_first() else { return Action::Read };
    let mut directories = to_words(operands);
    if call.options.has("stdin") {
        let input = call.interpreter.read_file(&call.context.state, b"-");
        directories.extend(input.lines().filter(|line| !line.is_empty()).map(to_word));
    }
    let options = &call.options;
    match subcommand {
        b"list" | b"check-rules" => Action::Read,
        b"clean" if options.has("dry-run") => Action::Read,
        b"set" | b"add" | b"init" | b"reapply" | b"clean" if !options.is_negated("cone") => Action::SparseCheckout {
            directories,
            replaces_cone: subcommand == b"set",
            removes_untracked: subcommand == b"clean",
        },
        _ => Action::ModifyWorktree,
    }
}

/// Parses Git LFS, whose subcommands other than `migrate` never move a ref.
pub fn parse_lfs(call: &mut SubcommandCall) -> Action {
    match *call.options.operands {
        [] | [b"ls-files" | b"status" | b"env" | b"version" | b"help", ..] => Action::Read,
        [b"migrate", b"import" | b"export", ..] => Action::ModifyWorktree,
        _ => Action::Other,
    }
}
