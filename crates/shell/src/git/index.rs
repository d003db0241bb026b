//! The git subcommands that stage, commit, remove and patch files.

use std::path::Path;

use gatepost_core::paths::RepoPath;

use super::action::{Action, Clean, Ignored, Word};
use super::{SubcommandCall, to_word, to_words};
use crate::programs::patch;
use crate::text;

pub fn parse_add(call: &mut SubcommandCall) -> Action {
    let (paths, options) = (call.collect_pathspecs(0), &call.options);
    let tracked_only =
        !options.has("all") && options.has_any(&["update", "renormalize", "patch", "interactive", "edit"]);
    if options.has_any(&["dry-run", "refresh"]) || paths.is_empty() && !tracked_only && !options.has("all") {
        return Action::Read;
    }
    let covers_all = |path: &Word| matches!(path, Word::Known(path) if path.iter().all(|byte| b".:/*".contains(byte)) || path == ":(top)");
    Action::Add {
        blanket: paths.is_empty() || paths.iter().any(covers_all),
        paths,
        tracked_only,
        force: options.has("force"),
    }
}

pub fn parse_commit(call: &mut SubcommandCall) -> Action {
    let (paths, options) = (call.collect_pathspecs(0), &call.options);
    if options.has_any(&["dry-run", "short", "porcelain", "long", "null"]) {
        return Action::Read;
    }
    Action::Commit { all: options.has("all"), paths, include: options.has("include"), amend: options.has("amend") }
}

pub fn parse_rm(call: &mut SubcommandCall) -> Action {
    let (paths, options) = (call.collect_pathspecs(0), &call.options);
    if options.has("dry-run") || paths.is_empty() {
        return Action::Read;
    }
    Action::Rm { paths, force: options.has("force"), cached: options.has("cached"), recursive: options.has("r") }
}

pub fn parse_mv(call: &mut SubcommandCall) -> Action {
    match call.options.operands.split_last() {
        Some((destination, sources)) if !call.options.has("dry-run") => Action::Mv {
            sources: to_words(sources),
            destination: to_word(destination),
            force: call.options.has("force"),
        },
        _ => Action::Read,
    }
}

pub fn parse_clean(call: &mut SubcommandCall) -> Action {
    let (paths, options) = (call.collect_pathspecs(0), &call.options);
    if options.has("dry-run") {
        return Action::Read;
    }
    let ignored = match options.last_of(&["x", "X"]) {
        Some("x") => Ignored::Also,
        Some(_) => Ignored::Only,
        None => Ignored::Kept,
    };
    Action::Clean(Clean {
        paths,
        directories: options.has("d"),
        ignored,
        excludes: options.values("exclude").map(to_word).collect(),
        force: options.count("force").max(options.has("interactive").into()),
    })
}

pub fn parse_apply(call: &mut SubcommandCall) -> Action {
    let options = &call.options;
    if options.has_any(&["check", "stat", "numstat", "summary"]) && !options.has("apply") {
        return Action::Read;
    }
    let worktree = !options.has("cached");
    let action = Action::Apply { index: options.has_any(&["cached", "index", "3way"]), worktree };
    let Some(cwd) = call.context.resolve_paths(call.interpreter).map(|git_paths| git_paths.cwd).filter(|_| worktree)
    else {
        return action;
    };
    let root = call.context.find_worktree_root(call.interpreter).unwrap_or(cwd.clone());
    let should_include = |path: &Path| {
        let name = RepoPath::from_absolute(&root, path).unwrap_or_default();
        let rules = options.parsed.iter().filter(|(rule, _)| matches!(*rule, "include" | "exclude"));
        let mut matching =
            rules.filter(|(_, pattern)| text::matches_pattern(pattern.unwrap_or_default(), name.as_bytes()));
        path.starts_with(&cwd) && matching.next().map_or(!options.has("include"), |(rule, _)| *rule == "include")
    };
    let strip = options.value("p").and_then(text::parse_number).unwrap_or(1);
    let directory = gatepost_core::paths::from_bytes(options.value("directory").unwrap_or_default());
    for file in options.operands.iter().copied().chain(options.operands.is_empty().then_some(b"-".as_slice())) {
        let patch = call.interpreter.read_file(&call.context.state, file);
        if options.has("reverse") && !text::is_known(&patch) {
            return Action::ReverseUnknownPatch;
        }
        for change in patch::parse_changes(&patch, strip, options.has("reverse")) {
            // Only git's own patch format has paths relative to the worktree root.
            change.report(
                call.interpreter,
                Some(&if change.is_git { &root } else { &cwd }.join(&directory)),
                &should_include,
            );
        }
    }
    action
}
