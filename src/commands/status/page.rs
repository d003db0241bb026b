//! `gatepost status --verbose` as text, 80 columns wide.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::fmt::{self, Display, Formatter};

use gatepost_checkpoints::summary::{CheckpointSummary, UncoveredPath};
use gatepost_coord::process::Liveness;
use gatepost_core::text;

use super::view::{SessionView, StatusView, WorktreeView};

const WIDTH: usize = 80;
const MAX_LISTED_FILES: usize = 6;
const MAX_LISTED_PAIRS: usize = 10;
/// A wider matrix is printed in groups of this many columns.
const MATRIX_COLUMNS: usize = 14;

/// Writes `prefix` and `text`, wrapped at `WIDTH` with a hanging indent.
fn write_wrapped(f: &mut Formatter, prefix: &str, text: impl Display) -> fmt::Result {
    let indent = " ".repeat(prefix.len() + if prefix.trim().is_empty() { 2 } else { 0 });
    let options = textwrap::Options::new(WIDTH).initial_indent(prefix).subsequent_indent(&indent);
    writeln!(
        f,
        "{}",
        textwrap::fill(
            &text::escape_to_ascii(text.to_string()),
            options.word_splitter(textwrap::WordSplitter::NoHyphenation)
        )
    )
}

fn write_section(f: &mut Formatter, title: &str, items: impl IntoIterator<Item = impl Display>) -> fmt::Result {
    for (index, item) in items.into_iter().enumerate() {
        if index == 0 {
            writeln!(f, "\n{title}")?;
        }
        write_wrapped(f, "  ", item)?;
    }
    Ok(())
}

impl Display for StatusView {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        self.write_header(f)?;
        for (worktree_index, worktree) in self.worktrees.iter().enumerate() {
            writeln!(f)?;
            write_wrapped(
                f,
                &format!("{} ", worktree_index + 1),
                format_args!("{} on {}", worktree.id, worktree.head),
            )?;
            write!(f, "{worktree}")?;
            let mut home_sessions = self.sessions.iter().filter(|session| session.home.as_ref() == Some(&worktree.id));
            home_sessions.try_for_each(|session| session.fmt(f))?;
        }
        let has_no_home_worktree =
            |session: &&SessionView| !self.worktrees.iter().any(|worktree| session.home.as_ref() == Some(&worktree.id));
        for (index, session) in self.sessions.iter().filter(has_no_home_worktree).enumerate() {
            write!(f, "{}{session}", if index == 0 { "\nSessions outside these worktrees\n" } else { "" })?;
        }
        if self.sessions.is_empty() && self.unknown.is_empty() {
            writeln!(f, "\nNo agent session.")?;
        }
        self.write_overlaps(f)?;
        write_section(f, "Claims", &self.claims)?;
        write_section(f, "Locks", self.describe_locks())?;
        write_section(f, "Landing queue", &self.landing_queue)?;
        let refusals = self.refusals.iter().map(|entry| {
            let (rules, paths) = (Vec::from_iter(&entry.rules), Vec::from_iter(&entry.paths));
            let (rules, paths) = (text::format_truncated_list(&rules, 3), text::format_truncated_list(&paths, 2));
            format!("{}: {} in {} by {rules}: {paths}", entry.time.format_age(), entry.event, entry.worktree)
        });
        write_section(f, "Recent refusals", refusals)?;
        self.write_checkpoints(f)
    }
}

impl StatusView {
    pub(super) fn describe_locks(&self) -> impl Iterator<Item = String> {
        self.locks.iter().map(|holder| format!("{}: {holder}", text::quote_name(&holder.lock)))
    }

    fn write_checkpoints(&self, f: &mut Formatter) -> fmt::Result {
        let CheckpointSummary { calls, bytes, not_covered } = &self.checkpoints;
        let size = format!("{} in {:.1} MiB", text::format_count(*calls, "call"), *bytes as f64 / f64::from(1 << 20));
        let has_any = *bytes > 0 || !not_covered.is_empty();
        write_section(f, "Checkpoints", has_any.then_some(size).into_iter().chain(self.describe_uncovered_paths()))
    }

    pub(super) fn describe_uncovered_paths(&self) -> impl Iterator<Item = String> {
        let mut paths_by_reason = BTreeMap::<_, Vec<_>>::new();
        for UncoveredPath { worktree, path, reason } in &self.checkpoints.not_covered {
            let name = if worktree.is_primary() { path.to_string() } else { format!("{path} in {worktree}") };
            paths_by_reason.entry(reason.to_string()).or_default().push(name);
        }
        paths_by_reason
            .into_iter()
            .map(|(reason, paths)| format!("not covered ({reason}): {}", text::format_truncated_list(&paths, 5)))
    }

    fn write_header(&self, f: &mut Formatter) -> fmt::Result {
        let or_unreadable = |value: &Option<String>| value.clone().unwrap_or_else(|| "cannot be read".to_owned());
        write_wrapped(f, "Repository: ", &self.repository)?;
        write_wrapped(f, "Trunk:      ", or_unreadable(&self.trunk))?;
        write_wrapped(f, "Policy:     ", or_unreadable(&self.policy_for_people))?;
        if self.policy_for_agents != self.policy_for_people {
            write_wrapped(f, "For agents: ", or_unreadable(&self.policy_for_agents))?;
        }
        if self.hook_config_errors.is_empty() {
            write_wrapped(f, "Hooks:      ", "registered; `gatepost doctor` tests them")?;
        }
        self.outdated_hooks.iter().try_for_each(|outdated| write_wrapped(f, "Hooks:      ", outdated))?;
        let mut problems = self.hook_config_errors.iter();
        problems.try_for_each(|row| {
            write_wrapped(f, "Hooks:      ", format_args!("{} {}: {}", row.check, row.state, row.detail))
        })
    }

    fn short_name(&self, worktree_index: usize) -> String {
        let id = &self.worktrees[worktree_index].id;
        if id.is_primary() { "primary".to_owned() } else { text::escape_and_truncate(id.as_bytes(), 15) }
    }

    fn write_overlaps(&self, f: &mut Formatter) -> fmt::Result {
        if self.overlaps.is_empty() {
            let is_clear = self.worktrees.len() > 1 && self.unknown.is_empty();
            return if is_clear {
                writeln!(f, "\nNo two of the {} worktrees change the same file.", self.worktrees.len())
            } else {
                Ok(())
            };
        }
        writeln!(f, "\nOverlaps (o: both change a file; X: a merge would conflict)")?;
        self.write_matrix(f)?;
        let mut pairs = Vec::from_iter(&self.overlaps);
        pairs.sort_by_key(|pair| pair.conflicts.is_empty());
        for pair in pairs.iter().take(MAX_LISTED_PAIRS) {
            let (prefix, files) =
                if pair.conflicts.is_empty() { ("  o ", &pair.files) } else { ("  X ", &pair.conflicts) };
            let [one, other] = pair.indices.map(|worktree_index| self.short_name(worktree_index));
            write_wrapped(
                f,
                prefix,
                format_args!("{one} and {other}: {}", text::format_truncated_list(files, MAX_LISTED_FILES)),
            )?;
        }
        if pairs.len() > MAX_LISTED_PAIRS { writeln!(f, "  `--json` lists all {} pairs", pairs.len()) } else { Ok(()) }
    }

    /// Writes the lower triangle of the matrix, for the worktrees that have an overlap.
    fn write_matrix(&self, f: &mut Formatter) -> fmt::Result {
        let marks: HashMap<_, _> = self
            .overlaps
            .iter()
            .map(|pair| (pair.indices, if pair.conflicts.is_empty() { "o" } else { "X" }))
            .collect();
        let [columns, rows] =
            [0, 1].map(|side| Vec::from_iter(marks.keys().map(|indices| indices[side]).collect::<BTreeSet<_>>()));
        for column_group in columns.chunks(MATRIX_COLUMNS) {
            writeln!(
                f,
                "{:24}{}",
                "",
                column_group.iter().map(|column| format!("{:>4}", column + 1)).collect::<String>()
            )?;
            for &row in
                rows.iter().filter(|&&row| column_group.iter().any(|&column| marks.contains_key(&[column, row])))
            {
                let cells = column_group
                    .iter()
                    .filter(|&&column| column < row)
                    .map(|&column| format!("{:>4}", marks.get(&[column, row]).unwrap_or(&".")));
                writeln!(f, "{:>5} {:<18}{}", row + 1, self.short_name(row), cells.collect::<String>())?;
            }
        }
        Ok(())
    }
}

impl Display for WorktreeView {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write_wrapped(f, "  ", format_args!("{}{}", self.path, if self.present { "" } else { " (missing)" }))?;
        self.task.iter().try_for_each(|task| write_wrapped(f, "  task: ", task))?;
        self.scope.iter().try_for_each(|scope| write_wrapped(f, "  scope: ", scope))?;
        self.processes.iter().try_for_each(|process| write_wrapped(f, "  process: ", process))?;
        for (prefix, files) in [("  uncommitted: ", &self.uncommitted), ("  unlanded: ", &self.unlanded)] {
            if !files.is_empty() {
                write_wrapped(f, prefix, text::format_truncated_list(&Vec::from_iter(files), MAX_LISTED_FILES))?;
            }
        }
        Ok(())
    }
}

impl Display for SessionView {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let activity = match self.liveness {
            Liveness::Gone => String::new(),
            _ if self.waiting => ", waiting".to_owned(),
            _ => format!(", {}", self.activity),
        };
        let seen = self
            .last_seen
            .map_or("has called no hook".to_owned(), |timestamp| format!("seen {}", timestamp.format_age()));
        let notes = if self.notes_waiting == 0 {
            String::new()
        } else {
            format!(", {} unread", text::format_count(self.notes_waiting, "note"))
        };
        write_wrapped(f, "  ", format_args!("{}: {}{activity}, {seen}{notes}", self.description, self.liveness))?;
        let held = self.holds.iter().map(|hold| match self.home.as_ref() == Some(&hold.worktree) {
            true => hold.path.to_string(),
            false => format!("{} in {}", hold.path, hold.worktree),
        });
        if self.holds.is_empty() {
            Ok(())
        } else {
            write_wrapped(f, "    holds ", text::format_truncated_list(&held.collect::<Vec<_>>(), MAX_LISTED_FILES))
        }
    }
}
