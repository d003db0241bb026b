//! `find`. It searches only if it deletes files, runs a modeled program, or has its output read.

use std::path::{Path, PathBuf};

use super::find_expression::{Action, Expression, FileEvaluator, Search};
use super::readers::record_reads_of_listed_files;
use super::wrappers::run_with_replacement;
use crate::file_system::{FileSystemOverlay, Node, SymlinkMode};
use crate::limits::Resource;
use crate::read::{DirectorySearch, FileReads};
use crate::run::{Interpreter, ShellState};
use crate::stream::Stream;
use crate::text::{self, Text};

const MAX_POSSIBLE_REMOVALS: usize = 200;

pub fn run_find(interpreter: &mut Interpreter, state: &ShellState, args: &[Text]) {
    let (flags, args) =
        args.split_at(args.iter().take_while(|arg| matches!(arg.as_slice(), b"-H" | b"-L" | b"-P")).count());
    let symlink_mode =
        if flags.last().is_some_and(|flag| flag != b"-P") { SymlinkMode::Follow } else { SymlinkMode::NoFollow };
    let is_root = |arg: &&Text| !arg.starts_with(b"-") && *arg != b"(" && *arg != b"!";
    let (roots, words) = args.split_at(args.iter().take_while(is_root).count());
    let roots = if roots.is_empty() { vec![b".".to_vec()] } else { roots.to_vec() };
    let Some(search) = Search::parse(words) else { return interpreter.print_unknown() };
    let has_effects = |action: &Action| match action {
        Action::Delete => true,
        Action::Execute { words, .. } => words.first().is_some_and(|name| super::may_have_effects(name)),
        _ => false,
    };
    if !search.actions.iter().any(has_effects) {
        for action in &search.actions {
            if let Action::Execute { words, .. } = action {
                interpreter.record_command(state, words);
            }
        }
        record_listed_files(interpreter, state, &roots, &search);
        let cwd = state.cwd.clone();
        return interpreter.output.append(Stream::deferred(move |file_system| {
            let print = |(index, name): (usize, Text)| match search.actions[index] {
                Action::Print(end) => [name, vec![end]].concat(),
                _ => text::unknown(),
            };
            walk_roots(file_system, cwd.as_deref(), &roots, symlink_mode, &search)
                .matches
                .into_iter()
                .flat_map(print)
                .collect()
        }));
    }
    let WalkResult { matches, possible_removals } =
        walk_roots(&interpreter.file_system, state.cwd(), &roots, symlink_mode, &search);
    if let Some(command) = interpreter.command_log.commands.last_mut() {
        command.possible_removals = possible_removals;
    }
    for (index, action) in search.actions.iter().enumerate() {
        let names = matches.iter().filter(|(reached, _)| *reached == index).map(|(_, name)| name.clone()).collect();
        run_action(interpreter, state, action, names);
    }
}

/// Adds the files that `search` lists or prints to the output, as far as their names decide it. Reads no directory.
fn record_listed_files(interpreter: &mut Interpreter, state: &ShellState, roots: &[Text], search: &Search) {
    let mut directory_search = DirectorySearch::default();
    directory_search.exclude_globs.extend((search.max_depth < 16).then(|| "*/".repeat(search.max_depth) + "*"));
    collect_globs(&search.expression, false, &mut directory_search);
    let list_root = |root: &Text| {
        let name_prefix = text::to_starred_string(&text::join_path(root, b""));
        interpreter.resolve_reads(state, root, Some(&DirectorySearch { name_prefix, ..directory_search.clone() }))
    };
    let listed: FileReads = roots.iter().flat_map(list_root).collect();
    for action in &search.actions {
        if let Action::Execute { words, .. } = action {
            record_reads_of_listed_files(interpreter, words, &listed);
        }
    }
    if search.actions.iter().any(|action| matches!(action, Action::Print(_))) {
        interpreter.output.listed_files.extend(listed);
    }
}

fn collect_globs(expression: &Expression, is_excluded: bool, search: &mut DirectorySearch) {
    match expression {
        Expression::Name { pattern, .. } => {
            let globs = if is_excluded { &mut search.exclude_globs } else { &mut search.include_globs };
            globs.push(text::to_starred_string(pattern));
        }
        Expression::Not(inner) => collect_globs(inner, !is_excluded, search),
        Expression::All(parts) | Expression::Any(parts) => {
            let prunes = parts.iter().any(|part| matches!(part, Expression::Prune));
            parts.iter().for_each(|part| collect_globs(part, is_excluded || prunes, search));
        }
        _ => {}
    }
}

struct WalkResult {
    /// Each executed action's index and file name. The name is unknown if it depends on an unevaluated test.
    matches: Vec<(usize, Text)>,
    /// The files whose removal depends on such a test.
    possible_removals: Vec<PathBuf>,
}

fn walk_roots(
    file_system: &FileSystemOverlay,
    cwd: Option<&Path>,
    roots: &[Text],
    symlink_mode: SymlinkMode,
    search: &Search,
) -> WalkResult {
    let mut possible_removals = Vec::new();
    let (mut matches, mut undecided) = (Vec::new(), vec![false; search.actions.len()]);
    let mut pending: Vec<_> =
        roots.iter().rev().map(|root| (root.clone(), file_system.resolve_name(cwd, root, symlink_mode), 0)).collect();
    while let Some((name, path, depth)) = pending.pop() {
        let Some(path) = path.filter(|_| file_system.budget.consume(Resource::Bytes, name.len())) else {
            undecided.fill(true);
            continue;
        };
        let node = file_system.get_node(&path);
        let mut visit = FileEvaluator {
            file_system,
            cwd,
            name: &name,
            path: &path,
            node: &node,
            pruned: false,
            reached: Vec::new(),
        };
        if depth >= search.min_depth && node != Node::Missing {
            visit.evaluate(&search.expression, true);
        }
        for (index, is_certain) in visit.reached {
            undecided[index] |= !is_certain;
            let may_be_removed = !is_certain && matches!(node, Node::File(_)) && search.actions[index].is_removal();
            if may_be_removed && possible_removals.len() < MAX_POSSIBLE_REMOVALS {
                possible_removals.push(path.clone());
            }
            matches.extend(is_certain.then(|| (index, name.clone())));
        }
        if !visit.pruned && depth < search.max_depth && matches!(node, Node::Directory(_)) {
            for entry in file_system.list_directory(&path).iter().rev() {
                pending.push((text::join_path(&name, entry.as_encoded_bytes()), Some(path.join(entry)), depth + 1));
            }
        }
    }
    matches.extend((0..undecided.len()).filter(|index| undecided[*index]).map(|index| (index, text::unknown())));
    WalkResult { matches, possible_removals }
}

fn run_action(interpreter: &mut Interpreter, state: &ShellState, action: &Action, names: Vec<Text>) {
    match action {
        Action::Print(_) | Action::PrintUnknown => interpreter.print_unknown(),
        // Entries are deleted before their directory, and a directory only if it is then empty.
        Action::Delete => {
            for name in names.iter().rev().filter(|name| *name != b".") {
                if let Some(path) = interpreter
                    .resolve_name(state, name, SymlinkMode::NoFollow)
                    .filter(|path| interpreter.file_system.list_directory(path).is_empty())
                {
                    interpreter.report_removal(&path, false);
                }
            }
        }
        Action::Execute { words, batched: true, in_directory: false } if !names.is_empty() => {
            interpreter.run_program(state, &[&words[..words.len() - 1], &names].concat());
        }
        Action::Execute { words, in_directory: false, .. } => {
            names.iter().for_each(|name| run_with_replacement(interpreter, state, words, b"{}", name));
        }
        Action::Execute { words, .. } => {
            for name in &names {
                let cwd = interpreter
                    .resolve_name(state, name, SymlinkMode::NoFollow)
                    .and_then(|path| Some(path.parent()?.to_path_buf()));
                run_with_replacement(
                    interpreter,
                    &ShellState { cwd, ..state.clone() },
                    words,
                    b"{}",
                    &text::join_path(b".", text::base_name(name)),
                );
            }
        }
    }
}
