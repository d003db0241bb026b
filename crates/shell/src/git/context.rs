//! The working directory, repository and config that git's global options and variables select.

use std::path::PathBuf;

use bstr::ByteSlice;
use gatepost_core::env::{OVERRIDE, PROBE};
use gatepost_core::{files, paths};

use super::action::{Action, GitCall, GitPaths};
use super::config;
use crate::file_system::{Node, SymlinkMode};
use crate::limits::MAX_EXPRESSION_WORDS;
use crate::run::{Interpreter, ShellState};
use crate::text::{self, Text};

const CONFIG_PARAMETERS_VARIABLE: &str = "GIT_CONFIG_PARAMETERS";

/// As in git, global options are converted to the working directory and environment of the process.
pub struct GitContext {
    pub state: ShellState,
    settings: Vec<(String, Text)>,
}

impl GitContext {
    pub fn new(state: &ShellState) -> Self {
        let mut context = Self { state: state.clone(), settings: Vec::new() };
        // An unknown count is assumed to include every key that is set.
        let count =
            state.get_exported("GIT_CONFIG_COUNT").map_or(0, |count| text::parse_number(count).unwrap_or(usize::MAX));
        for index in 0..count.min(MAX_EXPRESSION_WORDS) {
            let Some(key) = state.get_exported(&format!("GIT_CONFIG_KEY_{index}")) else { break };
            let value = state.get_exported(&format!("GIT_CONFIG_VALUE_{index}"));
            context.settings.push((config::normalize_key(key), value.map_or_else(text::unknown, Text::from)));
        }
        state
            .get_exported(CONFIG_PARAMETERS_VARIABLE)
            .into_iter()
            .flat_map(text::split_quoted)
            .for_each(|setting| context.add_setting(&setting));
        context
    }

    fn add_setting(&mut self, setting: &[u8]) {
        let implied = if text::is_known(setting) { b"true".as_slice() } else { &[text::UNKNOWN_MARKER] };
        let (key, value) = setting.split_once_str("=").unwrap_or((setting, implied));
        self.settings.push((config::normalize_key(key), value.to_vec()));
    }

    /// Returns the subcommand and its arguments. Git accepts no abbreviated or clustered global options.
    pub fn read_global_options<'a>(&mut self, interpreter: &Interpreter, mut args: &'a [Text]) -> &'a [Text] {
        while let Some(option @ [b'-', ..]) = args.first().map(Vec::as_slice) {
            args = &args[1..];
            let (name, attached) =
                option.split_once_str("=").map_or((option, None), |(name, value)| (name, Some(value)));
            let mut value = || attached.or_else(|| args.split_off_first().map(Vec::as_slice)).unwrap_or_default();
            match name {
                b"-C" => {
                    self.state.cwd =
                        interpreter.resolve_name(&self.state, &text::join_path(value(), b"."), SymlinkMode::Follow)
                }
                b"-c" => self.add_setting(value()),
                b"--config-env" => {
                    let (key, variable) = value().rsplit_once_str("=").unwrap_or_default();
                    let value = interpreter.get_environment_variable(&self.state, &variable.to_str_lossy());
                    self.settings.push((config::normalize_key(key), value.unwrap_or_else(text::unknown)));
                }
                b"--git-dir" => self.state.export("GIT_DIR", value()),
                b"--work-tree" => self.state.export("GIT_WORK_TREE", value()),
                b"--namespace" | b"--super-prefix" | b"--attr-source" | b"--shallow-file" => _ = value(),
                b"-h" | b"--help" | b"-v" | b"--version" => return &[],
                _ => {}
            }
        }
        args
    }

    pub fn resolve_paths(&self, interpreter: &Interpreter) -> Option<GitPaths> {
        let path = |variable| match interpreter
            .get_environment_variable(&self.state, variable)
            .filter(|name| !name.is_empty())
        {
            Some(name) => interpreter.resolve_name(&self.state, &name, SymlinkMode::Follow).map(Some),
            None => Some(None),
        };
        Some(GitPaths {
            cwd: interpreter.file_system.resolve_path(self.state.cwd()?, SymlinkMode::Follow)?,
            git_dir: path("GIT_DIR")?,
            work_tree: path("GIT_WORK_TREE")?,
            // An unknown index does not make the repository unknown.
            index_file: path("GIT_INDEX_FILE").flatten(),
        })
    }

    pub fn find_worktree_root(&self, interpreter: &Interpreter) -> Option<PathBuf> {
        let git_paths = self.resolve_paths(interpreter)?;
        match (git_paths.work_tree, git_paths.git_dir) {
            (Some(root), _) => Some(root),
            (None, Some(_)) => Some(git_paths.cwd),
            (None, None) => interpreter.file_system.find_worktree_root(&git_paths.cwd),
        }
    }

    pub fn find_git_dir(&self, interpreter: &Interpreter) -> Option<PathBuf> {
        if let Some(explicit_git_dir) = self.resolve_paths(interpreter)?.git_dir {
            return Some(explicit_git_dir);
        }
        let (root, file_system) = (self.find_worktree_root(interpreter)?, &interpreter.file_system);
        let name = match file_system.look_up(Some(&root), b".git", SymlinkMode::Follow) {
            Node::File(link) => file_system.read_content(&link).strip_prefix(b"gitdir:")?.trim_ascii().to_vec(),
            _ => b".git".to_vec(),
        };
        file_system.resolve_name(Some(&root), &name, SymlinkMode::Follow)
    }

    /// Returns the git directory that all worktrees share.
    pub fn find_common_dir(&self, interpreter: &Interpreter) -> Option<PathBuf> {
        let git_dir = self.find_git_dir(interpreter)?;
        match files::read_file(&git_dir.join("commondir")).ok()? {
            Some(name) => interpreter.file_system.resolve_name(Some(&git_dir), name.trim_ascii(), SymlinkMode::Follow),
            None => Some(git_dir),
        }
    }

    pub fn build_call(&self, interpreter: &Interpreter, action: Action, skips_hooks: bool) -> GitCall {
        let is_set = |name: &&str| self.state.get_exported(name).is_some_and(|value| !value.is_empty());
        let config_variables = ["GIT_CONFIG_GLOBAL", "GIT_CONFIG_SYSTEM", "GIT_CONFIG_NOSYSTEM", "XDG_CONFIG_HOME"];
        let home = || (interpreter.context.get_variable)("HOME").map(|home| home.into_encoded_bytes());
        let is_home_changed = (self.state.environment_cleared || self.state.variables.contains_key("HOME"))
            && interpreter.get_environment_variable(&self.state, "HOME") != home();
        GitCall {
            paths: self.resolve_paths(interpreter),
            settings: self.settings.iter().map(|(key, value)| (key.clone(), text::to_known_string(value))).collect(),
            config_files_replaced: is_home_changed
                || config_variables.iter().any(|name| self.state.get_exported(name).is_some()),
            overrides_gatepost: [OVERRIDE, PROBE].iter().any(is_set),
            skips_hooks,
            action,
        }
    }

    pub fn find_alias(&self, interpreter: &Interpreter, verb: &[u8]) -> Option<Text> {
        let name = text::as_known(verb)?.to_str().ok()?;
        let keys = [format!("alias.{name}"), format!("alias.{name}.command"), format!("alias..{name}")];
        let keys = keys.map(|key| config::normalize_key(key.as_bytes()));
        match interpreter.new_aliases.iter().chain(&self.settings).rfind(|(key, _)| keys.contains(key)) {
            Some((_, value)) => Some(value.clone()),
            // If the working directory is unknown, use the aliases of the initial one.
            None => (interpreter.context.get_alias)(self.state.cwd().unwrap_or(interpreter.context.cwd), name),
        }
    }

    /// Returns the state of a command that git starts: at the worktree's root, with this call's config exported.
    pub fn build_child_state(&self, interpreter: &Interpreter) -> ShellState {
        let mut state = self.state.build_child();
        state.cwd = self.find_worktree_root(interpreter).or(state.cwd);
        let git_paths = self
            .resolve_paths(interpreter)
            .map(|git_paths| [("GIT_DIR", git_paths.git_dir), ("GIT_WORK_TREE", git_paths.work_tree)]);
        for (name, path) in git_paths.into_iter().flatten() {
            if let Some(path) = path {
                state.export(name, paths::to_bytes(&path));
            }
        }
        let quoted = |(key, value): &(String, Text)| {
            let key = key.as_bytes().replace("'", r"'\''");
            [b"'".as_slice(), &key, b"=", &value.replace("'", r"'\''"), b"' "].concat()
        };
        state.unset("GIT_CONFIG_COUNT");
        state.export(CONFIG_PARAMETERS_VARIABLE, &self.settings.iter().flat_map(quoted).collect::<Text>());
        state
    }
}
