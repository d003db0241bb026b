//! `gatepost status --watch` on a terminal: the event loop and the state that keys change.

mod actions;
mod model;
mod render;

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, mpsc};
use std::time::Duration;

use actions::Action;
use gatepost_clients::actor;
use gatepost_console::screen::{Key, Screen};
use gatepost_console::{Line, Style};
use gatepost_core::{Context, Error, Result};
use gatepost_repo::Repo;
use gatepost_verdict::{Actor, Exit};
use model::{Item, Model};

use crate::commands::open_current_repo;

/// How soon a signal, a resize or new data is noticed.
const KEY_TIMEOUT: Duration = Duration::from_millis(100);

/// Text that covers the overview until it is closed.
struct Pager {
    title: String,
    lines: Vec<Line>,
    first_row: usize,
    /// What `y` confirms.
    action: Option<Action>,
}

struct Dashboard {
    model: Model,
    /// Why `model` is out of date.
    refresh_error: Option<Error>,
    /// An agent may only watch.
    actor: Actor,
    /// Held by identity, so that a refresh cannot move the selection to another refusal or call.
    selected: Option<Item>,
    pager: Option<Pager>,
    /// The result of the last key, shown in place of the list of keys.
    notice: Option<Line>,
    /// The number of rows between the title and the footer.
    page_rows: usize,
}

pub fn run_dashboard(repo: &Repo) -> Result<Exit> {
    let model = Model::collect(repo)?;
    let mut dashboard = Dashboard {
        selected: model.list_items().into_iter().next(),
        model,
        refresh_error: None,
        actor: actor::detect_actor(repo.location()),
        pager: None,
        notice: None,
        page_rows: 0,
    };
    let (is_terminated, (sender, refreshes)) = (register_termination_flag()?, mpsc::channel());
    let refresh =
        move || super::repeat_refresh(|| sender.send(open_current_repo().and_then(|it| Model::collect(&it))).is_ok());
    std::thread::Builder::new().spawn(refresh).context(|| "cannot start the refresh thread")?;
    let mut screen = Screen::open()?;
    loop {
        refreshes.try_iter().for_each(|result| dashboard.apply_refresh(result));
        screen.draw_frame(|columns, rows| dashboard.render_frame(columns, rows))?;
        match screen.read_key(KEY_TIMEOUT)? {
            None if is_terminated.load(Ordering::Relaxed) => return Ok(Exit::Clean),
            None => {}
            Some(Key::CtrlC) => return Ok(Exit::Clean),
            Some(Key::Char('q')) if dashboard.pager.is_none() => return Ok(Exit::Clean),
            Some(key) => dashboard.handle_key(&key),
        }
    }
}

/// Returns a flag that a terminating signal sets, so that the terminal can be restored before the process exits.
fn register_termination_flag() -> Result<Arc<AtomicBool>> {
    let flag = Arc::default();
    let signals = signal_hook::consts::TERM_SIGNALS.iter();
    #[cfg(unix)]
    let signals = signals.chain(&[signal_hook::consts::SIGHUP]);
    for &signal in signals {
        signal_hook::flag::register(signal, Arc::clone(&flag)).context(|| format!("cannot handle signal {signal}"))?;
    }
    Ok(flag)
}

/// Applies a navigation key to `index`, which stays at or below `max_index`.
fn move_index(index: usize, key: &Key, page_rows: usize, max_index: usize) -> usize {
    match key {
        Key::ArrowUp | Key::Char('k') => index.saturating_sub(1),
        Key::ArrowDown | Key::Char('j') => index + 1,
        Key::PageUp => index.saturating_sub(page_rows),
        Key::PageDown | Key::Char(' ') => index + page_rows,
        Key::Home | Key::Char('g') => 0,
        Key::End | Key::Char('G') => max_index,
        _ => index,
    }
    .min(max_index)
}

impl Dashboard {
    fn apply_refresh(&mut self, result: Result<Model>) {
        self.refresh_error = result.map(|model| self.model = model).err();
        let items = self.model.list_items();
        self.selected = self.selected.take().filter(|item| items.contains(item)).or(items.into_iter().next());
    }

    fn handle_key(&mut self, key: &Key) {
        self.notice = None;
        let result = match self.pager.take() {
            Some(pager) => self.handle_pager_key(pager, key),
            None => self.handle_overview_key(key),
        };
        self.pager = result.unwrap_or_else(|error| {
            let lines = vec![Line::new(Style::Error, error)];
            Some(Pager { title: "Error".to_owned(), lines, first_row: 0, action: None })
        });
    }

    /// Returns the pager to show next.
    fn handle_pager_key(&mut self, pager: Pager, key: &Key) -> Result<Option<Pager>> {
        Ok(match (key, &pager.action) {
            (Key::Char('y'), Some(action)) => Some(action.execute()?),
            (Key::Char('q' | 'n') | Key::Escape, _) | (Key::Enter, None) => None,
            _ => {
                Some(Pager { first_row: move_index(pager.first_row, key, self.page_rows, u32::MAX as usize), ..pager })
            }
        })
    }

    /// Returns the pager to show next.
    fn handle_overview_key(&mut self, key: &Key) -> Result<Option<Pager>> {
        let Some(selected) = &self.selected else { return Ok(None) };
        let notice = match (key, selected) {
            (Key::Enter | Key::Char('d' | 'a' | 'u'), _) if self.actor == Actor::Agent => {
                "only a person may do that, and an agent started this dashboard"
            }
            (Key::Enter | Key::Char('d'), Item::Worktree(id)) => return actions::open_worktree_diff(id).map(Some),
            (Key::Enter | Key::Char('d'), &Item::Call(id)) => return actions::open_call_diff(id).map(Some),
            (Key::Enter | Key::Char('a'), Item::Refusal(id)) => {
                return Ok(self.model.find_refusal(id).map(actions::prepare_approval));
            }
            (Key::Char('u'), &Item::Call(id)) => return actions::prepare_undo(id).map(Some),
            (Key::Char('d'), _) => "select a worktree or a call first",
            (Key::Char('a'), _) => "select a refusal first",
            (Key::Char('u'), _) => "select a call in the timeline first",
            _ => {
                self.move_selection(key);
                return Ok(None);
            }
        };
        self.notice = Some(Line::new(Style::Warning, notice));
        Ok(None)
    }

    fn move_selection(&mut self, key: &Key) {
        let items = self.model.list_items();
        let Some(index) = items.iter().position(|item| Some(item) == self.selected.as_ref()) else { return };
        let is_in_other_list =
            |other: &usize| std::mem::discriminant(&items[*other]) != std::mem::discriminant(&items[index]);
        let next_index = match key {
            Key::Tab => (index..items.len()).find(is_in_other_list).unwrap_or(0),
            _ => move_index(index, key, self.page_rows, items.len() - 1),
        };
        self.selected = items.into_iter().nth(next_index);
    }
}
