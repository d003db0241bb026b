//! The files that a unified diff touches, for `patch` and `git apply`.

use std::path::Path;

use bstr::ByteSlice;

use crate::WriteMode;
use crate::file_system::{Node, SymlinkMode};
use crate::options::Options;
use crate::run::{Interpreter, ShellState};
use crate::text::{self, Text};

/// One file in a patch. `old` or `new` is `None` if the file does not exist on that side.
#[derive(Default)]
pub struct Change {
    pub old: Option<Text>,
    pub new: Option<Text>,
    /// It has a `diff --git` header.
    pub is_git: bool,
    pub is_rename: bool,
}

/// Parses the changes in `patch`, removing `strip` leading components from each name.
pub fn parse_changes(patch: &[u8], strip: usize, reversed: bool) -> Vec<Change> {
    let mut changes: Vec<Change> = Vec::new();
    let (mut lines, mut in_git_header) = (patch.lines(), false);
    while let Some(line) = lines.next() {
        let after = |prefix: &str| line.strip_prefix(prefix.as_bytes());
        if let Some(names) = after("diff --git ") {
            // Both names have the same length, unless later lines declare a rename.
            let (old, new) = (
                parse_file_name(&names[..names.len() / 2], strip),
                parse_file_name(names[names.len() / 2..].trim(), strip),
            );
            changes.push(Change { old, new, is_git: true, is_rename: false });
            in_git_header = true;
        } else if after("--- ").is_some() && !in_git_header {
            changes.push(Change::default());
        }
        let Some(change) = changes.last_mut() else { continue };
        if let Some(old) = after("--- ") {
            change.old = parse_file_name(old, strip);
        } else if let Some(new) = after("+++ ") {
            change.new = parse_file_name(new, strip);
        } else if let Some(old) = after("rename from ") {
            (change.old, change.is_rename) = (parse_file_name(old, strip.saturating_sub(1)), true);
        } else if let Some(new) = after("rename to ").or(after("copy to ")) {
            change.new = parse_file_name(new, strip.saturating_sub(1));
        } else if after("deleted file mode").is_some() {
            change.new = None;
        } else if after("new file mode").is_some() {
            change.old = None;
        } else if let Some(ranges) = after("@@ ") {
            in_git_header = false;
            skip_hunk(ranges, &mut lines);
        }
    }
    if reversed {
        changes.iter_mut().for_each(|change| std::mem::swap(&mut change.old, &mut change.new));
    }
    changes
}

/// A removed line can look like a header, so a hunk is skipped by its counts.
fn skip_hunk<'a>(ranges: &[u8], lines: &mut impl Iterator<Item = &'a [u8]>) {
    let mut counts =
        ranges.fields().map(|range| range.split_once_str(",").and_then(|(_, count)| text::parse_number(count)));
    let (mut old, mut new): (usize, usize) =
        (counts.next().flatten().unwrap_or(1), counts.next().flatten().unwrap_or(1));
    while (old > 0 || new > 0)
        && let Some(line) = lines.next()
    {
        old = old.saturating_sub(usize::from(!matches!(line, [b'+' | b'\\', ..])));
        new = new.saturating_sub(usize::from(!matches!(line, [b'-' | b'\\', ..])));
    }
}

fn parse_file_name(header: &[u8], strip: usize) -> Option<Text> {
    let name = match header.split_str("\t").next()? {
        b"/dev/null" => return None,
        [b'"', quoted @ .., b'"'] => text::unescape(quoted),
        plain => plain.to_vec(),
    };
    name.splitn_str(strip.saturating_add(1), "/").last().map(Text::from)
}

impl Change {
    /// Reports the change, with names relative to `root`, for the paths that `should_include` accepts.
    pub fn report(&self, interpreter: &mut Interpreter, root: Option<&Path>, should_include: &dyn Fn(&Path) -> bool) {
        let locate = |name: &Option<Text>| {
            interpreter
                .file_system
                .resolve_name(root, name.as_ref()?, SymlinkMode::NoFollow)
                .filter(|path| should_include(path))
        };
        let (old, new) = (locate(&self.old), locate(&self.new));
        if let Some(old) = old.as_ref().filter(|_| self.new.is_none() || self.is_rename) {
            interpreter.report_removal(old, false);
        }
        let Some(new) = new else { return };
        // A non-git diff of `a` and `a.new` changes whichever of them exists.
        let existing = old.filter(|old| {
            !self.is_git
                && interpreter.file_system.get_node(&new) == Node::Missing
                && interpreter.file_system.exists(old)
        });
        interpreter.report_write(existing.unwrap_or(new), WriteMode::Edit);
    }
}

pub fn run_patch(interpreter: &mut Interpreter, state: &ShellState, args: &[Text]) {
    let table = "p,strip= i,input= o,output= d,directory= R,reverse dry-run r,reject-file= F,fuzz= B,prefix= z,suffix= \
                 D,ifdef= V,version-control= Y,basename-prefix= g,get=";
    let options = Options::parse(table, args);
    interpreter.print_unknown();
    if options.has("dry-run") {
        return;
    }
    let mut state = state.clone();
    if let Some(directory) = options.value("directory") {
        state.cwd = interpreter.resolve_name(&state, directory, SymlinkMode::Follow);
    }
    if let Some(name) = options.value("output").or(options.operands.first().copied()) {
        return interpreter.report_write_by_name(&state, name, SymlinkMode::NoFollow, WriteMode::Edit);
    }
    let patch = interpreter.read_file(&state, options.value("input").unwrap_or(b"-"));
    let strip = options.value("strip").and_then(text::parse_number).unwrap_or(usize::MAX);
    for change in parse_changes(&patch, strip, options.has("reverse")) {
        change.report(interpreter, state.cwd(), &|_| true);
    }
}
