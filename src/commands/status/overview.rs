//! The default form of `gatepost status`: a header, the table, and as many details as fit one screen.

use gatepost_console::{Line, Style};
use gatepost_coord::pending_refusals::PendingRefusal;
use gatepost_coord::process::Liveness;
use gatepost_core::text;

use super::table::format_worktree_name;
use super::view::StatusView;

const MAX_LINES: usize = 20;
/// The details get this many lines even if the table alone is longer than `MAX_LINES`.
const MIN_DETAIL_LINES: usize = 4;
const TITLE_WIDTH: usize = 11;

struct Section {
    title: &'static str,
    style: Style,
    items: Vec<Line>,
}

impl Section {
    fn new(title: &'static str, style: Style, items: impl IntoIterator<Item = impl ToString>) -> Self {
        Self { title, style, items: items.into_iter().map(|item| Line::from_message(item.to_string())).collect() }
    }

    /// Renders the first `line_count` items.
    fn render(self, line_count: usize, width: usize) -> impl Iterator<Item = Line> {
        let hidden_count = self.items.len() - line_count;
        self.items.into_iter().take(line_count).enumerate().map(move |(index, item)| {
            let title = Line::new(self.style, if index == 0 { self.title } else { "" }).pad(TITLE_WIDTH);
            let has_suffix = hidden_count > 0 && index + 1 == line_count;
            let suffix = if has_suffix { format!(" (+{hidden_count} more)") } else { String::new() };
            title.with_line(item).truncate(width.saturating_sub(suffix.len())).with(Style::Dim, suffix)
        })
    }
}

/// Gives each section one line, and shares the rest of `max_lines` among them in turn. The sections that get no line
/// are named in the last one.
fn render_sections(mut sections: Vec<Section>, max_lines: usize, width: usize) -> Vec<Line> {
    sections.retain(|section| !section.items.is_empty());
    if sections.len() > max_lines {
        let titles: Vec<_> = sections.drain(max_lines.saturating_sub(1)..).map(|it| it.title.to_lowercase()).collect();
        sections.push(Section::new(
            "More",
            Style::Dim,
            [format!("`gatepost status --verbose`: {}", titles.join(", "))],
        ));
    }
    let mut line_counts = vec![0; sections.len()];
    let turns = (0..max_lines).flat_map(|round| {
        sections.iter().enumerate().filter(move |(_, section)| section.items.len() > round).map(|(index, _)| index)
    });
    turns.take(max_lines).for_each(|index| line_counts[index] += 1);
    sections.into_iter().zip(line_counts).flat_map(|(section, line_count)| section.render(line_count, width)).collect()
}

pub fn render_refusal(PendingRefusal { id, entry }: &PendingRefusal) -> Line {
    let (rules, paths) = (Vec::from_iter(&entry.rules), Vec::from_iter(&entry.paths));
    let cause = if rules.is_empty() { "could not check".to_owned() } else { text::format_truncated_list(&rules, 1) };
    Line::new(Style::Command, id)
        .with_plain(format_args!(" {}: ", format_worktree_name(&entry.worktree)))
        .with(Style::Warning, cause)
        .with_plain(format_args!(" {}", text::format_truncated_list(&paths, 1)))
        .trim_end()
        .with(Style::Dim, format_args!(", {}", entry.time.format_age()))
}

impl StatusView {
    pub fn render_overview(&self, width: usize) -> Vec<Line> {
        let mut lines = self.render_header(width);
        lines.push(Line::default());
        lines.extend(self.render_table(width).into_lines());
        let refusals = self.pending_refusals.iter().map(render_refusal).collect();
        let mut sections = self.list_sections();
        sections.insert(1, Section { title: "Refused", style: Style::Warning, items: refusals });
        let details = render_sections(sections, MAX_LINES.saturating_sub(lines.len() + 1).max(MIN_DETAIL_LINES), width);
        lines.extend((!details.is_empty()).then(Line::default));
        lines.extend(details);
        lines
    }

    /// Renders the details other than the pending refusals.
    pub fn render_details(&self, max_lines: usize, width: usize) -> Vec<Line> {
        render_sections(self.list_sections(), max_lines, width)
    }

    /// Renders one line about the clone, and each problem of its hooks in full.
    pub fn render_header(&self, width: usize) -> Vec<Line> {
        let active_sessions = || self.sessions.iter().filter(|session| session.liveness != Liveness::Gone);
        let mut title = Line::new(Style::Bold, &self.name)
            .with_plain(format_args!(", trunk {}: ", self.trunk.as_deref().unwrap_or("unknown")))
            .with_plain(text::format_count(self.worktrees.len(), "worktree"))
            .with_plain(format_args!(", {}", text::format_count(active_sessions().count(), "session")));
        if let waiting_count @ 1.. = active_sessions().filter(|session| session.waiting).count() {
            title = title.with_plain(", ").with(Style::Warning, format_args!("{waiting_count} waiting for you"));
        }
        let outdated = self.outdated_hooks.as_ref().map(|outdated| Line::from_message(outdated.to_string()));
        let rows = self.hook_config_errors.iter().filter(|row| self.outdated_hooks.is_none() || !row.is_stale_file());
        [title]
            .into_iter()
            .chain(outdated)
            .chain(rows.map(|row| row.render_message()))
            .flat_map(|line| line.wrap(width, 2))
            .collect()
    }

    /// In descending order of importance.
    fn list_sections(&self) -> Vec<Section> {
        let describe_pairs = |has_conflicts: bool| {
            self.overlaps.iter().filter(move |pair| pair.conflicts.is_empty() != has_conflicts).map(move |pair| {
                let [one, other] = pair.worktrees.each_ref().map(format_worktree_name);
                let files = if has_conflicts { &pair.conflicts } else { &pair.files };
                format!("{one} and {other}: {}", text::format_truncated_list(files, 2))
            })
        };
        let scopes = self.worktrees.iter().filter_map(|worktree| {
            Some(format!("{}: {}", format_worktree_name(&worktree.id), worktree.scope.as_ref()?))
        });
        let notes = self.sessions.iter().filter(|session| session.notes_waiting > 0).map(|session| {
            format!("{}: {} unread", session.format_short_name(), text::format_count(session.notes_waiting, "note"))
        });
        let processes = self.worktrees.iter().flat_map(|worktree| {
            worktree.processes.iter().map(|process| format!("{}: {process}", format_worktree_name(&worktree.id)))
        });
        vec![
            Section::new("Conflicts", Style::Error, describe_pairs(true)),
            Section::new("Overlaps", Style::Warning, describe_pairs(false)),
            Section::new("Landing", Style::Bold, &self.landing_queue),
            Section::new("Locks", Style::Bold, self.describe_locks()),
            Section::new("Claims", Style::Bold, &self.claims),
            Section::new("Scopes", Style::Bold, scopes),
            Section::new("Notes", Style::Bold, notes),
            Section::new("Processes", Style::Bold, processes),
            Section::new("Undo", Style::Bold, self.describe_uncovered_paths()),
        ]
    }
}
