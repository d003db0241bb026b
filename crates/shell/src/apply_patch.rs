//! The format of the `apply_patch` tool, whose hunks are located by their context and have no line numbers.

use bstr::ByteSlice;

#[derive(Default)]
pub struct Hunk {
    /// A line that precedes the hunk, from `@@ TEXT`.
    anchor: Option<Vec<u8>>,
    lines: Vec<Line>,
    is_at_end: bool,
}

type Line = (LineKind, Vec<u8>);

#[derive(Clone, Copy, PartialEq, Eq)]
enum LineKind {
    Context,
    Removed,
    Added,
}

pub enum Section<'a> {
    Add(Vec<u8>),
    Delete,
    Update { to: Option<&'a [u8]>, hunks: Vec<Hunk> },
}

/// Returns each file name in `patch` with its section. Invalid syntax is ignored: the client rejects such a patch.
pub fn parse_sections(patch: &[u8]) -> Vec<(&[u8], Section<'_>)> {
    let mut sections = Vec::new();
    for line in patch.lines() {
        // In an update, an indented line is context, even if it contains `***`.
        let is_context = matches!(sections.last(), Some((_, Section::Update { .. }))) && line.starts_with(b" ");
        let marker = line.trim().strip_prefix(b"*** ").filter(|_| !is_context);
        let parse_directive = |verb: &str| marker?.strip_prefix(verb.as_bytes()).map(<[u8]>::trim_ascii);
        if let Some(name) = parse_directive("Add File:") {
            sections.push((name, Section::Add(Vec::new())));
        } else if let Some(name) = parse_directive("Delete File:") {
            sections.push((name, Section::Delete));
        } else if let Some(name) = parse_directive("Update File:") {
            sections.push((name, Section::Update { to: None, hunks: Vec::new() }));
        } else if parse_directive("End Patch").is_some() {
            break;
        } else {
            match (sections.last_mut(), line) {
                (Some((_, Section::Add(text))), [b'+', added @ ..]) => text.extend([added, b"\n"].concat()),
                (Some((_, Section::Update { to, .. })), _) if parse_directive("Move to:").is_some() => {
                    *to = parse_directive("Move to:")
                }
                (Some((_, Section::Update { hunks, .. })), _) => append_hunk_line(hunks, line),
                _ => {}
            }
        }
    }
    sections
}

fn append_hunk_line(hunks: &mut Vec<Hunk>, line: &[u8]) {
    if let Some(anchor) = line.strip_prefix(b"@@").map(<[u8]>::trim_ascii) {
        return hunks.push(Hunk { anchor: (!anchor.is_empty()).then(|| anchor.to_vec()), ..Hunk::default() });
    }
    // The first hunk needs no `@@`.
    if hunks.is_empty() && !line.is_empty() {
        hunks.push(Hunk::default());
    }
    let Some(hunk) = hunks.last_mut() else { return };
    match line {
        [b'+', text @ ..] => hunk.lines.push((LineKind::Added, text.to_vec())),
        [b'-', text @ ..] => hunk.lines.push((LineKind::Removed, text.to_vec())),
        [b' ', text @ ..] | text @ [] => hunk.lines.push((LineKind::Context, text.to_vec())),
        _ => hunk.is_at_end |= line.trim() == b"*** End of File",
    }
}

/// Applies `hunks` to `before` and returns the text with LF line ends, or `None` if a hunk does not match.
pub fn apply(hunks: &[Hunk], before: &[u8]) -> Option<Vec<u8>> {
    let old: Vec<_> = before.lines().collect();
    let (mut new, mut appended, mut copied_count, mut from) = (Vec::new(), Vec::new(), 0, 0);
    for hunk in hunks {
        if let Some(anchor) = &hunk.anchor {
            from = find_line_sequence(&old, &[anchor], from)? + 1;
        }
        // A hunk without context is appended to the file.
        if hunk.lines.iter().all(|(kind, _)| *kind == LineKind::Added) {
            appended.extend(hunk.lines.iter().map(|(_, text)| text.as_slice()));
            continue;
        }
        let (start, lines) = hunk.find_start_index(&old, from)?;
        new.extend(old.get(copied_count..start)?);
        copied_count = start;
        for (kind, text) in lines {
            match kind {
                LineKind::Added => new.push(text.as_slice()),
                LineKind::Context => new.push(old.get(copied_count)?),
                LineKind::Removed => {}
            }
            copied_count += usize::from(*kind != LineKind::Added);
        }
        from = copied_count;
    }
    let all = new.iter().chain(old.get(copied_count..)?).chain(&appended);
    Some(all.flat_map(|line| line.iter().chain(b"\n")).copied().collect())
}

impl Hunk {
    /// Returns the index in `old` at which the hunk matches, and its lines. A final blank line may be only a separator.
    fn find_start_index(&self, old: &[&[u8]], from: usize) -> Option<(usize, &[Line])> {
        let without_blank_line = self.lines.strip_suffix(&[(LineKind::Context, Vec::new())]);
        [self.lines.as_slice()].into_iter().chain(without_blank_line).find_map(|lines| {
            let expected: Vec<_> =
                lines.iter().filter(|(kind, _)| *kind != LineKind::Added).map(|(_, text)| text.as_slice()).collect();
            let last = old.len().saturating_sub(expected.len());
            Some((find_line_sequence(old, &expected, if self.is_at_end { last.max(from) } else { from })?, lines))
        })
    }
}

/// Returns the index of `expected` in `old`. Tries an exact match, then ignores trailing space, then indentation too.
fn find_line_sequence(old: &[&[u8]], expected: &[&[u8]], from: usize) -> Option<usize> {
    type Normalizer = fn(&[u8]) -> &[u8];
    let normalizers: [Normalizer; 3] = [|line| line, <[u8]>::trim_ascii_end, <[u8]>::trim_ascii];
    let rest = old.get(from..).filter(|_| !expected.is_empty())?;
    normalizers.into_iter().find_map(|normalize| {
        let is_match = |window: &[&[u8]]| {
            window.iter().zip(expected).all(|(actual, expected_line)| normalize(actual) == normalize(expected_line))
        };
        Some(from + rest.windows(expected.len()).position(is_match)?)
    })
}
