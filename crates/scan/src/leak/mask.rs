//! Replaces credentials with a mask, and keeps every line where it is.

use std::ops::Range;

use super::forms::name::Identifier;
use super::{find_credentials, is_credential_store, randomness};
use crate::Text;

const MASK: &str = "<redacted>";
/// Shorter values also occur by chance, so only the match itself is masked.
const MIN_REPEATED_LENGTH: usize = 8;
const MIN_UNNAMED_LENGTH: usize = 16;

/// Returns `text` with each credential masked. It is scanned as the content of each of `paths`. If there are none,
/// it may be the content of any credential store.
pub fn mask_credentials(paths: &[Vec<u8>], text: &Text) -> String {
    let masked = mask_text(paths, text);
    // Without its NUL bytes, UTF-16 that has no byte order mark becomes text that has not been scanned yet.
    if masked.contains('\0') { mask_text(paths, &Text::decode(masked.replace('\0', "").as_bytes())) } else { masked }
}

/// Returns the names of the credential stores that have the syntax of `content`.
fn guess_paths(content: &str) -> Vec<&'static [u8]> {
    let is_record = |line: &str| line.starts_with('#') || !line.contains([' ', '"']);
    let has_assignments = content.trim_ascii_end().trim_end_matches('=').contains('=');
    let mut paths: Vec<&[u8]> = vec![b".env", b".git-credentials", b"settings.php", b".pgpass"];
    if !has_assignments && content.lines().all(is_record) {
        paths.push(if content.contains(':') { b".htpasswd" } else { b"master.key" });
    }
    paths
}

/// Returns the ranges of `text` that [`mask_credentials`] masks, sorted by their start. They may overlap.
pub fn find_masked_ranges(paths: &[Vec<u8>], text: &Text) -> Vec<Range<usize>> {
    let content = text.as_str();
    let mut ranges = if paths.is_empty() { find_unnamed_values(content) } else { Vec::new() };
    let paths = if paths.is_empty() { guess_paths(content) } else { paths.iter().map(Vec::as_slice).collect() };
    for leak in paths.iter().flat_map(|path| find_credentials(path, text)) {
        let repeats = content.match_indices(&leak.secret).filter(|_| leak.secret.len() >= MIN_REPEATED_LENGTH);
        ranges.extend(repeats.map(|(start, value)| start..start + value.len()));
        ranges.push(extend_over_markers(content, leak.range));
    }
    if paths.iter().any(|path| is_credential_store(path)) {
        ranges.extend(find_named_values(content));
    }
    ranges.sort_by_key(|range| range.start);
    ranges
}

fn mask_text(paths: &[Vec<u8>], text: &Text) -> String {
    let (content, mut masked, mut offset) = (text.as_verbatim_str(), String::new(), 0);
    for range in find_masked_ranges(paths, text) {
        if range.start >= offset {
            masked.extend([&content[offset..range.start], MASK]);
            offset = range.start;
        }
        let end = range.end.max(offset);
        masked.extend(content[offset..end].matches('\n'));
        offset = end;
    }
    masked + &content[offset..]
}

/// Returns each line that is one generated word, as after a filter has removed a name or the markers of a private key.
fn find_unnamed_values(content: &str) -> Vec<Range<usize>> {
    let is_generated = |word: &&str| {
        word.len() >= MIN_UNNAMED_LENGTH
            && word.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"+/-_".contains(&byte))
            && !randomness::is_mostly_words(word)
    };
    // `grep` may have added a file name or a line number.
    let words = content.lines().filter_map(|line| line.rsplit(':').next());
    let words = words.map(|word| word.trim_matches([' ', '"', '\'', '='])).filter(is_generated);
    words.filter_map(|word| content.substr_range(word)).map(Range::from).collect()
}

/// The match of a private key ends inside its closing marker.
fn extend_over_markers(content: &str, range: Range<usize>) -> Range<usize> {
    let rest = &content[range.end..];
    let marker = rest.trim_start_matches('-').trim_start_matches(|it: char| it.is_ascii_uppercase() || it == ' ');
    let is_in_marker = content[range.clone()].starts_with("-----") && marker.starts_with("-----");
    range.start..if is_in_marker { content.len() - marker.trim_start_matches('-').len() } else { range.end }
}

/// Returns the value of each `NAME=value` or `NAME: value` whose name denotes a secret, also in a comment.
fn find_named_values(content: &str) -> Vec<Range<usize>> {
    let (mut ranges, mut line_start) = (Vec::new(), 0);
    for line in content.split_inclusive('\n') {
        let separator = line.find('=').filter(|&index| !line[..index].contains(": ")).or_else(|| line.find(": "));
        if let Some(index) = separator.filter(|&index| Identifier::new(&line[..index]).is_stored_secret_name()) {
            let value = line[index + 1..].trim_ascii_start();
            let start = line_start + line.len() - value.len();
            let quoted_length = value.chars().next().filter(|it| "\"'".contains(*it)).and_then(|quote| {
                let rest = &content[start + 1..];
                rest.match_indices(quote).map(|(index, _)| index).find(|&index| !rest[..index].ends_with('\\'))
            });
            let range =
                quoted_length.map_or(start..start + value.trim_ascii_end().len(), |it| start + 1..start + 1 + it);
            ranges.extend((!matches!(&content[range.clone()], "" | "{" | "[")).then_some(range));
        }
        line_start += line.len();
    }
    ranges
}
