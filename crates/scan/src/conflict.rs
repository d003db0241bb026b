//! Finds the markers that git writes into a file that it could not merge.

use memchr::memmem;

use crate::Text;

const OPENING_MARKER: &str = concat!("<<<<", "<<< ");
const CLOSING_MARKER: &str = concat!(">>>>", ">>> ");
/// The labels that git writes after an opening marker, with the marker's last character.
const LABELLED_OPENINGS: [&str; 3] = ["< HEAD", "< ours", "< Updated upstream"];
const DEFAULT_MARKER_LENGTH: usize = OPENING_MARKER.len() - 1;

/// Calls `on_finding` with the line number of each opening marker and each unmatched closing marker. A line of `=`
/// is ignored, because it is usually a heading underline. A marker of another length than seven is reported only as
/// part of a complete conflict.
pub fn scan(text: &Text, on_finding: &mut dyn FnMut(u32)) {
    let text = text.as_str();
    let mut needles = [OPENING_MARKER, CLOSING_MARKER].into_iter().chain(LABELLED_OPENINGS);
    if !needles.any(|needle| memmem::find(text.as_bytes(), needle.as_bytes()).is_some()) {
        return;
    }
    let (mut is_open, mut resized_conflict) = (false, None::<ResizedConflict>);
    for (line_number, line) in (1..).zip(text.lines()) {
        if line.strip_prefix(OPENING_MARKER).is_some_and(|label| !label.contains(['<', '>'])) {
            is_open = true;
            on_finding(line_number);
        } else if line
            .strip_prefix(CLOSING_MARKER)
            .is_some_and(|label| !std::mem::take(&mut is_open) && is_conflict_label(label))
        {
            on_finding(line_number);
        } else if let Some(opened) = ResizedConflict::from_opening_line(line, line_number) {
            resized_conflict = Some(opened);
        } else if let Some(closed) = resized_conflict.take_if(|conflict| conflict.read_line(line)) {
            on_finding(closed.start_line_number);
        }
    }
}

/// An open conflict whose markers do not have the default length. Git writes these for the `conflict-marker-size`
/// attribute, and for a conflict between renames. Banners look similar, so the opening label must be one of git's.
struct ResizedConflict {
    start_line_number: u32,
    marker_length: usize,
    has_separator: bool,
}

impl ResizedConflict {
    fn from_opening_line(line: &str, line_number: u32) -> Option<Self> {
        let marker_length = count_leading(line, '<');
        let opening = &line[marker_length.checked_sub(1)?..];
        // After a rename, the label is followed by `:PATH`.
        let opening = opening.split_once(':').map_or(opening, |(opening, _)| opening);
        (marker_length != DEFAULT_MARKER_LENGTH && LABELLED_OPENINGS.contains(&opening)).then_some(Self {
            start_line_number: line_number,
            marker_length,
            has_separator: false,
        })
    }

    /// Reads the next `line` of the conflict. Returns `true` if it is the closing marker.
    fn read_line(&mut self, line: &str) -> bool {
        self.has_separator |= line.len() == self.marker_length && count_leading(line, '=') == self.marker_length;
        self.has_separator
            && count_leading(line, '>') == self.marker_length
            && line[self.marker_length..].starts_with(' ')
    }
}

fn count_leading(line: &str, character: char) -> usize {
    line.len() - line.trim_start_matches(character).len()
}

/// Whether `label` looks like git's label for one side of a merge, and not like email quoted seven levels deep.
fn is_conflict_label(label: &str) -> bool {
    let label = label.trim_end();
    match label.split_once(' ') {
        None => label.chars().any(char::is_alphanumeric) && !label.ends_with(['.', ',', ':', '!', '?']),
        Some((first, _)) => {
            label == "Stashed changes"
                || label.starts_with("parent of ")
                || (first.len() >= 7 && first.bytes().all(|byte| byte.is_ascii_hexdigit()))
        }
    }
}
