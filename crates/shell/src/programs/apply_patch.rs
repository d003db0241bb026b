//! The `apply_patch` program that Codex CLI puts on the `PATH` of its shell commands.

use crate::apply_patch::{Section, apply, parse_sections};
use crate::file_system::{Node, SymlinkMode};
use crate::run::{Interpreter, ShellState};
use crate::text::{self, Text};
use crate::{Content, Effect, WriteMode};

/// The patch is the first argument, or else the standard input.
pub fn run_apply_patch(interpreter: &mut Interpreter, state: &ShellState, args: &[Text]) {
    let patch = args.first().cloned().unwrap_or_else(|| interpreter.read_file(state, b"-"));
    for (name, section) in parse_sections(&patch) {
        match section {
            Section::Add(text) => interpreter.report_write_by_name(
                state,
                name,
                SymlinkMode::Follow,
                WriteMode::Replace(Content::Literal(text)),
            ),
            Section::Delete => {
                if let Some(path) = interpreter.resolve_name(state, name, SymlinkMode::NoFollow) {
                    interpreter.report_removal(&path, false);
                }
            }
            Section::Update { to, hunks } => {
                let before = interpreter.read_file(state, name);
                let after = text::as_known(&before).and_then(|before| apply(&hunks, before));
                if let Some(path) = to.and_then(|_| interpreter.resolve_name(state, name, SymlinkMode::NoFollow)) {
                    interpreter.file_system.plan_node(&path, Node::Missing);
                    interpreter.report_effect(Effect::Remove { path, recursive: false, is_move: true });
                }
                let write_mode = after.map_or(WriteMode::Edit, |text| WriteMode::Replace(Content::Literal(text)));
                interpreter.report_write_by_name(state, to.unwrap_or(name), SymlinkMode::Follow, write_mode);
            }
        }
    }
    interpreter.print_unknown();
}
