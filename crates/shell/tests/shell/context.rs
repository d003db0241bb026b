//! A scratch directory, and a compact text format for effects in table-driven tests.

use std::ffi::OsString;
use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use gatepost_shell::{
    AnalysisContext, Content, Effect, Effects, GitCall, WriteMode, analyze_bash_command, analyze_powershell_command,
};

pub struct TestContext {
    _directory: tempfile::TempDir,
    pub root: PathBuf,
    /// The initial working directory of commands.
    pub working_directory: PathBuf,
}

impl TestContext {
    pub fn new() -> Self {
        let directory = tempfile::tempdir().unwrap();
        let root = directory.path().canonicalize().unwrap();
        let context = Self { _directory: directory, working_directory: root.join("work"), root };
        let files =
            ["a.txt", "b.txt", "two words.txt", ".hidden", "sub/a.txt", "sub/deep/c.md", "../other/a.txt", "../home/h"];
        files.iter().for_each(|name| context.write_file(name, &format!("old {name}\n")));
        [".git", "empty", "../tmp"]
            .iter()
            .for_each(|name| fs::create_dir(context.working_directory.join(name)).unwrap());
        symlink("../other/a.txt", context.working_directory.join("link")).unwrap();
        symlink("../other", context.working_directory.join("door")).unwrap();
        context
    }

    pub fn write_file(&self, name: &str, content: &str) {
        fs::create_dir_all(self.working_directory.join(name).parent().unwrap()).unwrap();
        fs::write(self.working_directory.join(name), content).unwrap();
        fs::set_permissions(self.working_directory.join(name), fs::Permissions::from_mode(0o755)).unwrap();
    }

    fn environment(&self) -> [(&str, OsString); 2] {
        [("HOME", self.root.join("home").into()), ("TMPDIR", self.root.join("tmp").into())]
    }

    /// Builds a command for a real program, isolated from this machine's configuration.
    pub fn build_command(&self, name: &str) -> Command {
        let mut command = Command::new(name);
        command.env_clear().envs(self.environment()).env("PATH", std::env::var_os("PATH").unwrap());
        command.env("GIT_CONFIG_NOSYSTEM", "1").current_dir(&self.working_directory).stdin(Stdio::null());
        command
    }

    pub fn analyze_with_timeout(&self, command: &str, timeout: Duration) -> Effects {
        self.run_analyzer(analyze_bash_command, command, timeout)
    }

    pub fn analyze_powershell(&self, command: &str) -> Effects {
        self.run_analyzer(analyze_powershell_command, command, Duration::from_secs(60))
    }

    fn run_analyzer(
        &self,
        analyze: fn(&str, &AnalysisContext) -> Effects,
        command: &str,
        timeout: Duration,
    ) -> Effects {
        let variable =
            |name: &str| self.environment().into_iter().find(|(key, _)| *key == name).map(|(_, value)| value);
        let alias = |_: &Path, name: &str| {
            let aliases = [
                ("nuke", "reset --hard"),
                ("again", "nuke"),
                ("wipe", "!rm -r"),
                ("loop", "loop"),
                ("status", "clean -f"),
            ];
            aliases.iter().find(|(key, _)| *key == name).map(|(_, value)| value.as_bytes().to_vec())
        };
        analyze(
            command,
            &AnalysisContext {
                cwd: &self.working_directory,
                get_variable: &variable,
                get_alias: &alias,
                processes: gatepost_shell::ProcessSource::EMPTY,
                deadline: Instant::now() + timeout,
            },
        )
    }

    pub fn analyze_bash(&self, command: &str) -> Effects {
        self.analyze_with_timeout(command, Duration::from_secs(60))
    }

    pub fn list_git_calls(&self, command: &str) -> Vec<GitCall> {
        let calls = self.analyze_bash(command).effects.into_iter();
        calls.filter_map(|effect| if let Effect::Git(call) = effect { Some(call) } else { None }).collect()
    }

    pub fn shorten_path(&self, path: &Path) -> String {
        let path = path.display().to_string();
        path.replace(&format!("{}/", self.working_directory.display()), "")
            .replace(self.working_directory.to_str().unwrap(), ".")
            .replace(self.root.to_str().unwrap(), "..")
    }

    fn describe_effect(&self, effect: &Effect) -> String {
        let content = |content: &Content| match content {
            Content::Unknown => String::new(),
            Content::Literal(text) => format!(" '{}'", text.escape_ascii()),
            Content::CopyOf(source) => format!(" from {}", self.shorten_path(source)),
            Content::LinkTo(target) => format!(" to {}", self.shorten_path(target)),
        };
        match effect {
            Effect::Write { path, mode: WriteMode::Replace(new) } => {
                format!("write {}{}", self.shorten_path(path), content(new))
            }
            Effect::Write { path, mode: WriteMode::Append(new) } => {
                format!("append {}{}", self.shorten_path(path), content(new))
            }
            Effect::Write { path, mode: WriteMode::Chmod { executable, .. } } => {
                format!("chmod {} {executable:?}", self.shorten_path(path))
            }
            Effect::Write { path, mode: write_mode } => {
                format!("{} {}", format!("{write_mode:?}").to_lowercase(), self.shorten_path(path))
            }
            Effect::Remove { path, is_move: true, .. } => format!("move {}", self.shorten_path(path)),
            Effect::Remove { path, recursive, .. } => {
                format!("rm{} {}", if *recursive { " -r" } else { "" }, self.shorten_path(path))
            }
            Effect::Git(call) => {
                format!(
                    "git in {}",
                    call.paths.as_ref().map_or("?".into(), |git_paths| self.shorten_path(&git_paths.cwd))
                )
            }
            Effect::Publish(publication) => format!("publish with {}", publication.command),
            other => format!("{other:?}"),
        }
    }

    /// Asserts that each command's effects, followed by its unchecked parts, equal the expected text.
    pub fn assert_bash_effects(&self, cases: &[(&str, &str)]) {
        assert_cases(cases, |command| self.summarize_effects(self.analyze_bash(command)));
    }

    pub fn assert_powershell_effects(&self, cases: &[(&str, &str)]) {
        assert_cases(cases, |command| self.summarize_effects(self.analyze_powershell(command)));
    }

    fn summarize_effects(&self, analysis: Effects) -> String {
        analysis
            .effects
            .iter()
            .map(|effect| self.describe_effect(effect))
            .chain(analysis.unchecked)
            .collect::<Vec<_>>()
            .join("; ")
    }
}

/// Asserts every case, and lists all mismatches on failure.
pub fn assert_cases(cases: &[(&str, &str)], describe: impl Fn(&str) -> String) {
    let rows = cases.iter().map(|(command, expected)| (command, expected, describe(command)));
    let mismatches: String = rows
        .filter(|(_, expected, actual)| *expected != actual)
        .map(|(command, expected, actual)| format!("\n{command}\n  expected: {expected}\n     found: {actual}"))
        .collect();
    assert!(mismatches.is_empty(), "{mismatches}");
}
