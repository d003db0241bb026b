//! Lays out one frame of the dashboard: a title, a scrolling body and a footer.

use gatepost_checkpoints::record::{CallRecord, Origin};
use gatepost_console::table::{Cell, Column, Table};
use gatepost_console::{Line, Style};
use gatepost_coord::session::shorten_id;
use gatepost_core::text;
use gatepost_verdict::Actor;

use super::model::Item;
use super::{Dashboard, Pager};
use crate::commands::status::overview::render_refusal;
use crate::commands::status::table::format_worktree_name;

const SELECTION_MARKER: &str = "> ";
/// Keeps the columns from shifting as time passes.
const AGE_WIDTH: usize = 10;
const MAX_DETAIL_LINES: usize = 4;
/// The title and the footer, and an empty row next to each.
const FIXED_ROW_COUNT: usize = 4;

const TIMELINE_COLUMNS: [Column; 6] = [
    Column { title: "CALL", min_width: 6 },
    Column { title: "WHEN", min_width: 11 },
    Column { title: "WORKTREE", min_width: 9 },
    Column { title: "SESSION", min_width: 9 },
    Column { title: "COMMAND", min_width: 16 },
    Column { title: "CHANGED", min_width: 14 },
];

/// Renders pairs of a key and what it does.
fn render_keys(keys: &[(&str, &str)]) -> Line {
    keys.iter().fold(Line::default(), |line, (key, meaning)| {
        line.with(Style::Command, key).with(Style::Dim, format_args!(" {meaning}   "))
    })
}

impl Dashboard {
    pub(super) fn render_frame(&mut self, columns: usize, rows: usize) -> Vec<Line> {
        self.page_rows = rows.saturating_sub(FIXED_ROW_COUNT).max(1);
        let (title, mut body, footer) = match &mut self.pager {
            Some(pager) => pager.render_page(columns, self.page_rows),
            None => self.render_overview(columns),
        };
        body.resize(self.page_rows, Line::default());
        [vec![title, Line::default()], body, vec![Line::default(), footer.trim_end()]].concat()
    }

    fn render_overview(&self, columns: usize) -> (Line, Vec<Line>, Line) {
        let (view, width) = (&self.model.view, columns.saturating_sub(SELECTION_MARKER.len()));
        let mut problems = view.render_header(width);
        let title = problems.remove(0);
        let errors = self.refresh_error.iter().chain(&view.unknown);
        problems.extend(
            errors.flat_map(|error| Line::new(Style::Error, "could not check: ").with_plain(error).wrap(width, 2)),
        );

        let mut items = self.model.list_items().into_iter();
        let mut rows: Vec<(Option<Item>, Vec<Line>)> = vec![(None, problems)];
        let (table, timeline) = (view.render_table(width), self.render_timeline(width));
        rows.push((None, vec![table.header]));
        let mut worktree_items = items.by_ref().take(view.worktrees.len());
        rows.extend(table.rows.into_iter().map(|row| (worktree_items.next(), row)));
        let details = view.render_details(MAX_DETAIL_LINES, width);
        if !details.is_empty() {
            rows.push((None, [vec![Line::default()], details].concat()));
        }
        if !view.pending_refusals.is_empty() {
            rows.push((None, vec![Line::default(), Line::new(Style::Dim, "PENDING REFUSALS")]));
            rows.extend(view.pending_refusals.iter().map(|refusal| (items.next(), vec![render_refusal(refusal)])));
        }
        if !timeline.rows.is_empty() {
            rows.push((None, vec![Line::default(), timeline.header]));
            rows.extend(timeline.rows.into_iter().map(|row| (items.next(), row)));
        }
        (title, self.scroll_to_selection(rows, width), self.notice.clone().unwrap_or_else(|| self.render_footer()))
    }

    /// Marks the selected row, and drops lines from the top until it is on the screen.
    fn scroll_to_selection(&self, rows: Vec<(Option<Item>, Vec<Line>)>, width: usize) -> Vec<Line> {
        let (mut lines, mut selection_end) = (Vec::new(), 0);
        for (item, row) in rows {
            let is_selected = item.is_some() && item == self.selected;
            lines.extend(row.into_iter().enumerate().map(|(index, line)| {
                let marker = if is_selected && index == 0 { SELECTION_MARKER } else { "" };
                let line = if is_selected { Line::new(Style::Selected, line.pad(width)) } else { line };
                Line::new(Style::Command, marker).pad(SELECTION_MARKER.len()).with_line(line)
            }));
            if is_selected {
                selection_end = lines.len();
            }
        }
        lines.split_off(selection_end.saturating_sub(self.page_rows))
    }

    fn render_footer(&self) -> Line {
        let actions: &[_] = match &self.selected {
            _ if self.actor == Actor::Agent => &[],
            Some(Item::Worktree(_)) => &[("d", "diff")],
            Some(Item::Refusal(_)) => &[("a", "approve once")],
            Some(Item::Call(_)) => &[("d", "diff"), ("u", "undo")],
            None => &[],
        };
        render_keys(&[&[("up/down", "select"), ("tab", "next list")], actions, &[("q", "quit")]].concat())
    }

    fn render_timeline(&self, width: usize) -> Table {
        let render_row = |call: &CallRecord| -> [Cell; 6] {
            [
                Line::new(Style::Label, call.id),
                Line::new(Style::Dim, call.time.format_age()).pad(AGE_WIDTH),
                Line::from_plain(format_worktree_name(&call.worktree)),
                Line::from_plain(self.format_author(call)),
                Line::from_plain(&call.command),
                Line::from_plain(describe_changes(call)),
            ]
            .map(|line| vec![line])
        };
        Table::new(&TIMELINE_COLUMNS, &Vec::from_iter(self.model.calls.iter().map(render_row)), width)
    }

    fn format_author(&self, call: &CallRecord) -> String {
        match (call.owner(), call.origin) {
            (Some(caller), _) => {
                let session = self.model.view.sessions.iter().find(|session| session.id == caller.session);
                session.map_or_else(|| shorten_id(&caller.session), |session| session.format_short_name())
            }
            (None, Origin::Undo) => "a person".to_owned(),
            (None, _) => "unknown".to_owned(),
        }
    }
}

fn describe_changes(call: &CallRecord) -> String {
    match &call.changes.files[..] {
        [] if call.changes.refs.is_empty() => "index".to_owned(),
        [] => "refs".to_owned(),
        [change] => change.key.to_string(),
        files => text::format_count(files.len(), "path"),
    }
}

impl Pager {
    /// Also limits `first_row` to the last page.
    fn render_page(&mut self, columns: usize, page_rows: usize) -> (Line, Vec<Line>, Line) {
        let mut lines: Vec<_> = self.lines.iter().flat_map(|line| line.clone().wrap(columns, 4)).collect();
        self.first_row = self.first_row.min(lines.len().saturating_sub(page_rows));
        let keys: &[_] = if self.action.is_some() { &[("y", "yes"), ("n", "no")] } else { &[("q", "back")] };
        let mut footer = render_keys(keys);
        if lines.len() > page_rows {
            let position = format!("lines {}-{} of {}", self.first_row + 1, self.first_row + page_rows, lines.len());
            footer = footer.with_line(render_keys(&[("up/down/space", "scroll")])).with(Style::Dim, position);
        }
        (Line::new(Style::Bold, &self.title), lines.split_off(self.first_row), footer)
    }
}
