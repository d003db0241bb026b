//! The table of `gatepost status`, with one row for each worktree.

use gatepost_console::table::{Cell, Column, Table};
use gatepost_console::{Line, Style};
use gatepost_coord::process::Liveness;
use gatepost_coord::session::Activity;
use gatepost_core::text;
use gatepost_repo::location::WorktreeId;

use super::checks::CheckResult;
use super::view::{SessionView, StatusView, WorktreeView};

const COLUMNS: [Column; 8] = [
    Column { title: "WORKTREE", min_width: 9 },
    Column { title: "TASK", min_width: 12 },
    Column { title: "SESSION", min_width: 8 },
    Column { title: "STATE", min_width: 7 },
    Column { title: "CHANGES", min_width: 9 },
    Column { title: "COMMITS", min_width: 9 },
    Column { title: "CONFLICTS", min_width: 8 },
    Column { title: "CHECKS", min_width: 7 },
];

const TASK_INDEX: usize = 1;

/// The name that commands accept for the worktree `id`.
pub fn format_worktree_name(id: &WorktreeId) -> String {
    if id.is_primary() { "primary".to_owned() } else { text::escape_to_ascii(id.as_bytes()) }
}

impl StatusView {
    /// Has a row for each of `self.worktrees`, in order, and a last one for any sessions that are based elsewhere.
    pub fn render_table(&self, width: usize) -> Table {
        let mut rows: Vec<_> =
            self.worktrees.iter().enumerate().map(|(index, worktree)| self.render_row(index, worktree)).collect();
        let has_no_row =
            |session: &&SessionView| !self.worktrees.iter().any(|it| session.home.as_ref() == Some(&it.id));
        let (names, states): (Cell, Cell) = self.sessions.iter().filter(has_no_row).map(render_session).unzip();
        if !names.is_empty() {
            rows.push([
                vec![Line::new(Style::Dim, "elsewhere")],
                vec![],
                names,
                states,
                vec![],
                vec![],
                vec![],
                vec![],
            ]);
        }
        let unlimited = Table::new(&COLUMNS, &rows, usize::from(u16::MAX));
        if unlimited.rows.iter().flatten().chain([&unlimited.header]).all(|line| line.width() <= width) {
            return unlimited;
        }
        // A task is a sentence, so it gets a line of its own before any column is narrowed.
        let tasks: Vec<_> = rows.iter_mut().map(|row| std::mem::take(&mut row[TASK_INDEX])).collect();
        let mut table = Table::new(&COLUMNS, &rows, width);
        for (row, task) in table.rows.iter_mut().zip(tasks) {
            row.extend(task.into_iter().map(|task| Line::new(Style::Dim, format_args!("  {task}")).truncate(width)));
        }
        table
    }

    fn render_row(&self, index: usize, worktree: &WorktreeView) -> [Cell; 8] {
        let sessions = self.sessions.iter().filter(|session| session.home.as_ref() == Some(&worktree.id));
        let (names, states) = sessions.map(render_session).unzip();
        [
            vec![Line::new(Style::Label, format_worktree_name(&worktree.id))],
            worktree.task.iter().map(|task| Line::from_plain(&task.text)).collect(),
            names,
            states,
            vec![render_changes(worktree)],
            render_commits(worktree),
            self.render_conflicts(index),
            render_checks(worktree),
        ]
    }

    fn render_conflicts(&self, index: usize) -> Cell {
        let pairs = self.overlaps.iter().filter(|pair| !pair.conflicts.is_empty() && pair.indices.contains(&index));
        let mut others: Vec<_> =
            pairs.map(|pair| format_worktree_name(&pair.worktrees[usize::from(pair.indices[0] == index)])).collect();
        if others.len() > 2 {
            others = vec![others[0].clone(), format!("+{} more", others.len() - 1)];
        }
        others.into_iter().map(|name| Line::new(Style::Error, name)).collect()
    }
}

/// Returns the session's name and its state.
fn render_session(session: &SessionView) -> (Line, Line) {
    let state = match (session.liveness, session.activity) {
        (Liveness::Gone, _) => Line::new(Style::Dim, Liveness::Gone),
        _ if session.waiting => Line::new(Style::Warning, "waiting"),
        (Liveness::Unknown, _) => Line::new(Style::Dim, Liveness::Unknown),
        (_, Activity::Idle) => Line::from_plain(Activity::Idle),
        (_, Activity::Working | Activity::Background) => Line::new(Style::Success, Activity::Working),
    };
    (Line::from_plain(session.format_short_name()), state)
}

fn render_changes(worktree: &WorktreeView) -> Line {
    match worktree.uncommitted.len() {
        _ if !worktree.present => Line::new(Style::Error, "missing"),
        0 => Line::new(Style::Dim, "clean"),
        count => Line::from_plain(text::format_count(count, "file")),
    }
}

fn render_commits(worktree: &WorktreeView) -> Cell {
    let render_count =
        |style, sign, count| Line::new(if count == 0 { Style::Dim } else { style }, format_args!("{sign}{count}"));
    let render_counts = |(ahead, behind)| {
        render_count(Style::Added, '+', ahead).with_plain(' ').with_line(render_count(Style::Removed, '-', behind))
    };
    worktree.ahead.zip(worktree.behind).map(render_counts).into_iter().collect()
}

/// Shows the most severe result.
fn render_checks(worktree: &WorktreeView) -> Cell {
    let render_result = |result: &CheckResult| match result {
        CheckResult::Passed => Line::new(Style::Success, "passed"),
        CheckResult::Waived => Line::new(Style::Warning, "waived"),
        CheckResult::Missing => Line::new(Style::Dim, "not run"),
        CheckResult::Flaky => Line::new(Style::Error, "flaky"),
        CheckResult::Failed => Line::new(Style::Error, "failed"),
    };
    worktree.checks.values().max().map(render_result).into_iter().collect()
}
