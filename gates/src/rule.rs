//! The `rule` gate applies the policy's `rules` to an agent's commands, writes and reads, and to the lines that anyone's
//! commit adds.
//!
//! After an error an agent's call proceeds with a notice, and a commit fails. It cannot see what interpreters and
//! compiled programs run, write or read.

use std::collections::BTreeSet;
use std::sync::{Mutex, PoisonError};
use std::time::Instant;

use gatepost_core::paths::RepoPath;
use gatepost_core::{Result, files};
use gatepost_policy::{FILE_NAMES, Globs, PolicyRule, RuleName};
use gatepost_repo::location::{Location, Worktree};
use gatepost_shell::read::{FileRead, IgnoredFiles};
use gatepost_shell::{Command, Content, Effects, WriteMode};
use gatepost_verdict::{Actor, Gate, RuleId, Severity};
use strum::VariantArray;

use crate::content::{Document, MatchSink, RuleMatch};
use crate::context::GateContext;
use crate::gate::{ContentCheck, GateChecks};
use crate::output::{GateOutput, PendingFinding};
use crate::rule_engine::{
    MatchingReads, check_command, find_input_error, format_message, list_matching_reads, quote_pattern,
};
use crate::rule_test::{Call, Policies, RuleTest, TestCase};
use crate::target::{ChangeKind, FileChange, walk_tree};

/// A search is assumed to print a line of a larger file.
const MAX_SEARCHED_BYTES: u64 = 1 << 20;

/// The `rules` of the doctor's scratch policy: one of each kind.
pub const SELF_TEST_RULES: &str = r#"{
    "self-test-command": { "command": "grep self-test" },
    "self-test-write": { "write": ["*.generated"] },
    "self-test-read": { "read": ["/*.export"] },
    "self-test-content": { "content": "^self-test violation$" }
}"#;

#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::VariantArray, strum::IntoStaticStr)]
#[strum(serialize_all = "kebab-case", prefix = "self-test-")]
enum SelfTestRule {
    Command,
    Write,
    Read,
    Content,
}

pub(crate) struct RuleGate;

impl GateChecks for RuleGate {
    fn check_command_line(&self, context: &GateContext, analysis: &Effects) -> GateOutput {
        if context.policy().list_enabled_rules().all(|(_, rule, _)| rule.command.is_none()) {
            return GateOutput::default();
        }
        GateOutput::collect(|output| {
            for (name, rule, severity) in context.policy().list_enabled_rules() {
                for command in &analysis.commands {
                    if let Some(finding) = check_command(rule, command, || build_id(name))
                        && is_governed(context, command)?
                    {
                        output.add_finding(severity, finding);
                        break;
                    }
                    if let Some(error) = find_input_error(rule, command)
                        && is_governed(context, command)?
                    {
                        output.errors.push(error);
                    }
                }
            }
            Ok(())
        })
    }

    fn check_file_change(&self, context: &GateContext, change: &FileChange) -> GateOutput {
        let Some((worktree, path)) = &change.worktree_path else { return GateOutput::default() };
        if !change.is_direct
            || matches!(change.kind, ChangeKind::Write(WriteMode::Chmod { .. }))
            || context.policy().list_enabled_rules().all(|(_, rule, _)| rule.write.is_none())
        {
            return GateOutput::default();
        }
        GateOutput::collect(|output| {
            let paths = list_changed_paths(context, change, worktree, path)?;
            report_path_matches(context, output, &paths, |rule| rule.write.as_ref());
            Ok(())
        })
    }

    fn check_file_read(&self, context: &GateContext, read: &FileRead) -> GateOutput {
        let globs: Vec<_> =
            context.policy().list_enabled_rules().filter_map(|(_, rule, _)| rule.read.as_ref()).collect();
        if globs.is_empty() {
            return GateOutput::default();
        }
        GateOutput::collect(|output| {
            let mut paths = Vec::new();
            let MatchingReads { files, is_complete } =
                list_matching_reads(context.repo.location(), read, &globs, context.deadline)?;
            for (worktree, path) in files {
                paths.extend(is_printed(context, read, &worktree, &path)?.then_some(path));
            }
            report_path_matches(context, output, &paths, |rule| rule.read.as_ref());
            if is_complete { Ok(()) } else { context.check_deadline(|| "files of a recursive search".to_owned()) }
        })
    }

    fn content_check(&self) -> Option<ContentCheck> {
        Some(check_document)
    }

    fn build_rule_tests(&self, _: &Policies) -> Vec<RuleTest> {
        SelfTestRule::VARIANTS.iter().copied().map(build_rule_test).collect()
    }
}

/// A [`RuleId`] has a static name, so each distinct name is allocated once for the life of the process.
fn build_id(name: &RuleName) -> RuleId {
    static NAMES: Mutex<BTreeSet<&str>> = Mutex::new(BTreeSet::new());
    let mut names = NAMES.lock().unwrap_or_else(PoisonError::into_inner);
    let interned = names.get(name.as_str()).copied().unwrap_or_else(|| name.as_str().to_owned().leak());
    names.insert(interned);
    RuleId::new(Gate::Rule, interned)
}

/// The rules apply in this clone and, for a session that is based in it, to this machine outside any repository.
fn is_governed(context: &GateContext, command: &Command) -> Result<bool> {
    if command.host.is_some() {
        return Ok(false);
    }
    let is_based_here = context.session.home_worktree.is_some();
    let Some(directory) = &command.directory else { return Ok(is_based_here) };
    Ok(context.contains_path(directory)? || (is_based_here && Location::find_containing(directory)?.is_none()))
}

/// Lists the files that `change` affects. A removal of ignored files is left out, because a build starts with one.
fn list_changed_paths(
    context: &GateContext,
    change: &FileChange,
    worktree: &Worktree,
    path: &RepoPath,
) -> Result<Vec<RepoPath>> {
    let (source, is_removal) = match change.kind {
        ChangeKind::Remove { .. } => (&change.absolute_path, true),
        ChangeKind::Write(WriteMode::Replace(Content::CopyOf(source))) if source.is_dir() => (source, false),
        _ => return Ok(vec![path.clone()]),
    };
    if is_removal && change.is_directory && context.repo.ignores_directory(worktree, path)? {
        return Ok(Vec::new());
    }
    let (mut paths, mut ignore_rules) = (Vec::new(), context.repo.load_ignore_rules(worktree)?);
    let mut directory_rules = context.repo.load_ignore_rules(worktree)?;
    let should_skip = |directory: &std::path::Path| {
        let removed_path =
            RepoPath::from_absolute(&worktree.root, directory).filter(|_| is_removal && directory != source);
        directory.ends_with(".git") || removed_path.is_some_and(|it| directory_rules.is_ignored(&it, true) == Ok(true))
    };
    for entry in walk_tree(source, should_skip) {
        context.check_deadline(|| format!("files in {path}"))?;
        let (file, metadata) = entry?;
        let Some(relative) = RepoPath::from_absolute(source, &file).filter(|_| !metadata.is_dir()) else { continue };
        let file = if file == *source { path.clone() } else { path.join(relative.as_bytes()) };
        if !(is_removal && ignore_rules.is_ignored(&file, false)?) {
            paths.push(file);
        }
    }
    Ok(paths)
}

/// Whether `read` prints a part of the file `path`. A file that the call names always counts.
fn is_printed(context: &GateContext, read: &FileRead, worktree: &Worktree, path: &RepoPath) -> Result<bool> {
    let Some(search) = &read.search else { return Ok(true) };
    let file = path.to_absolute(&worktree.root);
    let ignorable = match search.ignored_files {
        IgnoredFiles::Searched => None,
        IgnoredFiles::SearchedOutsideIgnoredDirectories => path.parent().map(|parent| (parent, true)),
        IgnoredFiles::Skipped => Some((path.clone(), false)),
    };
    if let Some((ignorable, is_directory)) = ignorable.filter(|(it, _)| !it.as_bytes().is_empty()) {
        let mut ignore_rules = context.repo.load_ignore_rules(worktree)?;
        let root = RepoPath::from_absolute(&worktree.root, &read.path).filter(|it| !it.as_bytes().is_empty());
        // A search enters an ignored directory that it is given.
        let is_root_ignored = root.map_or(Ok(false), |root| ignore_rules.is_ignored(&root, true))?;
        if !is_root_ignored && ignore_rules.is_ignored(&ignorable, is_directory)? {
            return Ok(false);
        }
    }
    if Instant::now() >= context.deadline {
        return Ok(true);
    }
    let content = files::read_prefix(&file, MAX_SEARCHED_BYTES)?;
    let printed = read.apply_filters(&path.to_string(), &String::from_utf8_lossy(&content));
    Ok(content.len() as u64 == MAX_SEARCHED_BYTES || printed.is_none_or(|lines| !lines.is_empty()))
}

/// Adds a finding for each rule whose globs, as `select_globs` returns them, match one of `paths`.
fn report_path_matches(
    context: &GateContext,
    output: &mut GateOutput,
    paths: &[RepoPath],
    select_globs: fn(&PolicyRule) -> Option<&Globs>,
) {
    for (name, rule, severity) in context.policy().list_enabled_rules() {
        let Some(globs) = select_globs(rule) else { continue };
        if let Some(path) = paths.iter().find(|it| globs.matches(it) && context.policy().covers_path(Gate::Rule, it)) {
            let message = format_message(rule, &format!("matches {globs}"));
            output.add_finding(severity, PendingFinding::for_path(build_id(name), path, message));
        }
    }
}

fn check_document(document: &Document, sink: &mut MatchSink) -> Result<()> {
    // The policy file has the patterns and their examples.
    if FILE_NAMES.iter().any(|name| name.as_bytes() == document.path().as_bytes()) {
        return Ok(());
    }
    for (name, rule, severity) in document.settings.effective_policy.policy.list_enabled_rules() {
        let is_covered = || rule.paths.as_ref().is_none_or(|globs| globs.matches(document.path()));
        let Some(regex) = rule.content.as_ref().filter(|_| is_covered()) else { continue };
        let new_lines = document.new_lines();
        for (index, line) in (0..).zip(document.text.as_str().lines()) {
            if new_lines.is_none_or(|new_lines| new_lines.contains(index))
                && let Some(offset) = regex.find(line)
            {
                let column = line[..offset].chars().count() as u32 + 1;
                sink.report_match(RuleMatch::new(build_id(name), severity, index + 1, column), || {
                    (format_message(rule, &format!("matches {}", quote_pattern(regex.source()))), None)
                });
            }
        }
    }
    Ok(())
}

fn build_rule_test(rule: SelfTestRule) -> RuleTest {
    let id = RuleId::new(Gate::Rule, rule);
    let (violation, negative_control) = match rule {
        SelfTestRule::Command => ("grep -n self-test linked.txt", "echo grep self-test"),
        SelfTestRule::Write => ("echo text > new.generated", "echo text > new.source"),
        SelfTestRule::Read => ("cat data.export", "ls data.export"),
        SelfTestRule::Content => {
            let test_case = TestCase::from_file_contents("doctor", id, "txt", "self-test violation", "self-test");
            return RuleTest { rule: id, actor: Actor::Person, severity: Severity::Deny, test_case };
        }
    };
    let test_case = TestCase::from_calls(Call::in_linked(violation), Call::in_linked(negative_control));
    RuleTest::for_agents(id, Severity::Deny, test_case)
}
