//! Decodes the read and search tools that several clients share. A value of an unexpected type counts as absent.

use std::path::Path;

use gatepost_core::Result;
use gatepost_shell::read::{DirectorySearch, FileRead, IgnoredFiles, LineSearch, OutputFilter};
use serde_json::Value;

use super::{Call, parse_target_path};
use crate::payload::Payload;

/// A read of one file. Its line range is `offset` and `limit`, `start_line` and `end_line`, or `view_range`.
pub(crate) fn decode_read(payload: &Payload) -> Result<Call> {
    let input: Value = payload.parse_input()?;
    let first_line = find_count(&input, &["offset", "start_line"]).or(to_count(&input["view_range"][0])).unwrap_or(1);
    let last_line = find_count(&input, &["end_line"]).or(to_count(&input["view_range"][1]));
    let max_count = find_count(&input, &["limit"]).or(last_line.map(|it| it.saturating_sub(first_line.max(1) - 1)));
    build_read_call(payload, first_line, max_count)
}

/// A read of at most `max_count` lines of the file that the tool's input names. `first_line` is 1-based.
pub(crate) fn build_read_call(payload: &Payload, first_line: usize, max_count: Option<usize>) -> Result<Call> {
    let read = resolve_read(payload, &parse_target_path(payload)?)?;
    Ok(Call::Read([read.with_filters(&[OutputFilter::from_line_range(first_line, max_count)])].into()))
}

/// A search by ripgrep that includes hidden files. `default_mode` is the client's default `output_mode`.
pub(crate) fn decode_grep(payload: &Payload, default_mode: &str) -> Result<Call> {
    let input: Value = payload.parse_input()?;
    if input["output_mode"].as_str().unwrap_or(default_mode) != "content" {
        return Ok(Call::ReadOnly);
    }
    let filter = OutputFilter::Search(LineSearch {
        patterns: list_strings(&input["pattern"]),
        ignores_case: input["-i"] == true,
        prints_only_matches: input["-o"] == true,
        lines_before: find_count(&input, &["context", "-C", "-B"]).unwrap_or(0),
        lines_after: find_count(&input, &["context", "-C", "-A"]).unwrap_or(0),
        ..LineSearch::default()
    });
    let globs = input["glob"].as_str().unwrap_or_default().split_whitespace().map(str::to_owned);
    let mut search = build_ripgrep_search(globs);
    search.include_globs.extend(input["type"].as_str().map(|name| format!("*.{name}")));
    let paths = [list_strings(&input["path"]), list_strings(&input["paths"])].concat();
    build_search_call(payload, paths, &search, &[filter])
}

/// A search by ripgrep that includes hidden files. `path` and `glob` are values of the tool's input.
pub(crate) fn build_ripgrep_call(payload: &Payload, path: &Value, glob: &Value, lines: LineSearch) -> Result<Call> {
    let search = build_ripgrep_search(list_strings(glob));
    build_search_call(payload, list_strings(path), &search, &[OutputFilter::Search(lines)])
}

fn build_ripgrep_search(globs: impl IntoIterator<Item = String>) -> DirectorySearch {
    DirectorySearch { ignored_files: IgnoredFiles::Skipped, ..DirectorySearch::default() }.with_ripgrep_globs(globs)
}

/// A search of `paths`, or of the working directory if there are none.
pub(crate) fn build_search_call(
    payload: &Payload,
    mut paths: Vec<String>,
    search: &DirectorySearch,
    filters: &[OutputFilter],
) -> Result<Call> {
    paths.extend(paths.is_empty().then(String::new));
    let build_read = |path: &String| {
        let read = resolve_read(payload, Path::new(path))?.with_filters(filters);
        Ok(FileRead { search: read.path.is_dir().then(|| search.clone()), ..read })
    };
    paths.iter().map(build_read).collect::<Result<_>>().map(Call::Read)
}

fn resolve_read(payload: &Payload, path: &Path) -> Result<FileRead> {
    let requested_path = payload.resolve_path_no_follow(path)?;
    let path = if requested_path.is_symlink() { payload.resolve_path(path)? } else { requested_path.clone() };
    Ok(FileRead { requested_path, ..FileRead::new(path) })
}

/// `value` is a string or an array of strings.
pub(crate) fn list_strings(value: &Value) -> Vec<String> {
    let items = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
    items.iter().filter_map(Value::as_str).map(str::to_owned).collect()
}

/// Returns the value of the first of `keys` that is a count.
pub(crate) fn find_count(input: &Value, keys: &[&str]) -> Option<usize> {
    keys.iter().find_map(|key| to_count(&input[key]))
}

fn to_count(value: &Value) -> Option<usize> {
    value.as_u64()?.try_into().ok()
}
