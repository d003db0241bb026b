//! The text filters that extract pids from a process listing, as in `ps aux | grep vite | awk '{print $2}'`.

use bstr::ByteSlice;

use super::join_lines;
use crate::programs::readers;
use crate::read::OutputFilter;
use crate::text::{self, Text};

pub(super) enum ListingFilter {
    Output(OutputFilter),
    /// `sort` or `uniq`, on a list of pids.
    SortUnique,
    /// `tr -s ' '`.
    SqueezeSpaces,
    /// `tr '\n' ' '`.
    JoinLines,
}

impl ListingFilter {
    /// Returns `None` unless the command is a filter that reads only standard input.
    pub fn parse(name: &[u8], args: &[Text]) -> Option<Self> {
        match (name, &Vec::from_iter(args.iter().map(Vec::as_slice))[..]) {
            (b"uniq", []) | (b"sort", [] | [b"-u" | b"-n" | b"-un" | b"-nu"]) => Some(Self::SortUnique),
            (b"tr", [b"-s", b" "]) => Some(Self::SqueezeSpaces),
            (b"tr", [b"\\n" | b"\n", b" "]) => Some(Self::JoinLines),
            _ => readers::parse_input_filter(name, args).map(Self::Output),
        }
    }

    /// Filters the known lines of `input`.
    pub fn apply(&self, input: &[u8]) -> Text {
        let mut lines: Vec<_> =
            input.lines().filter_map(text::as_known).map(|line| line.to_str_lossy().into_owned()).collect();
        match self {
            Self::Output(filter) => {
                let Some(output) = filter.apply("", &lines.join("\n")) else { return text::unknown() };
                lines = output.lines().map(str::to_owned).collect();
            }
            Self::SortUnique => {
                lines
                    .sort_unstable_by(|left, right| (left.parse::<u32>().ok(), left).cmp(&(right.parse().ok(), right)));
                lines.dedup();
            }
            Self::SqueezeSpaces => {
                lines.iter_mut().for_each(|line| *line = line.split_whitespace().collect::<Vec<_>>().join(" "))
            }
            Self::JoinLines => lines = vec![lines.join(" ")],
        }
        join_lines(lines, !text::is_known(input))
    }
}
