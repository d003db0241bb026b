//! Parses and builds ref names, refspecs and revision suffixes.

use bstr::{BString, ByteSlice};

pub(super) const BRANCH_PREFIX: &[u8] = b"refs/heads/";

pub(super) fn to_tracking_ref(remote: &[u8], branch: &[u8]) -> BString {
    [b"refs/remotes/", remote, b"/", branch.strip_prefix(BRANCH_PREFIX).unwrap_or(branch)].concat().into()
}

pub(super) struct Refspec<'a> {
    pub is_forced: bool,
    pub source: &'a [u8],
    pub destination: Option<&'a [u8]>,
}

impl<'a> Refspec<'a> {
    pub fn parse(text: &'a [u8]) -> Self {
        let names = text.strip_prefix(b"+").unwrap_or(text);
        let (source, destination) = names.split_once_str(":").map_or((names, None), |(from, to)| (from, Some(to)));
        Self { is_forced: names.len() < text.len(), source, destination }
    }
}

/// Returns the branch that a refspec's `destination` names, if it names one.
pub(super) fn to_branch_name(destination: &[u8]) -> Option<&[u8]> {
    let is_short_name = !destination.is_empty() && !destination.starts_with(b"refs/");
    destination.strip_prefix(BRANCH_PREFIX).or(is_short_name.then_some(destination))
}

/// Splits a leading `~N`, `~` or `^` off a revision's `suffix`, and returns its generation count and the rest.
pub(super) fn split_generations(suffix: &[u8]) -> Option<(usize, &[u8])> {
    let (operator, rest) = suffix.split_first()?;
    let (digits, rest) = rest.split_at(rest.iter().take_while(|byte| byte.is_ascii_digit()).count());
    let count = if digits.is_empty() { 1 } else { digits.to_str().ok()?.parse().ok()? };
    (*operator == b'~' || (*operator == b'^' && count <= 1 && !rest.starts_with(b"{"))).then_some((count, rest))
}

pub(crate) fn to_branch_ref(branch: &[u8]) -> BString {
    [BRANCH_PREFIX, branch].concat().into()
}
