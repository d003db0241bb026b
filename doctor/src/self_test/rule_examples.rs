//! Tests each team rule and each built-in command rule with its examples, in this process. No command is run.

use std::path::Path;
use std::time::{Duration, Instant};

use gatepost_core::paths::RepoPath;
use gatepost_core::{Result, text};
use gatepost_gates::rule_engine::match_command;
use gatepost_gates::system;
use gatepost_policy::{Globs, Mode, Policy, PolicyRule, SystemRule, load_built_in_rules};
use gatepost_repo::Repo;
use gatepost_shell::{AnalysisContext, ProcessSource, analyze_bash_command, analyze_powershell_command};
use gatepost_verdict::Gate;
use strum::VariantArray;

use super::regex_example::generate_matching_lines;
use crate::hook_config::Installation;
use crate::{CheckStatus, Row};

const ANALYSIS_TIMEOUT: Duration = Duration::from_secs(5);

/// Returns a row for each rule. Commands are analyzed in `directory`, with an empty environment.
pub(super) fn run_tests(repo: &Repo, installation: &Installation, directory: &Path) -> Result<Vec<Row>> {
    let (tester, mut rows) = (ExampleTester { repo, directory }, Vec::new());
    let agent_policy = &installation.agent_policy.policy;
    for &name in SystemRule::VARIANTS {
        let title = system::build_id(name).to_string();
        let is_off = agent_policy.get_system_severity(name).is_none();
        let rules = load_built_in_rules()?;
        let row = build_disabled_row(&title, agent_policy, Gate::System, is_off)
            .or_else(|| rules.get(&name).map(|rule| tester.test_rule(&title, rule)));
        rows.extend(row);
    }
    // The person's version comes first, so that a rule can be tested before it is committed.
    for policy in [&installation.user_policy.policy, agent_policy] {
        for (name, rule) in &policy.rules {
            let title = format!("{}/{}", Gate::Rule, name.as_str());
            let is_off = rule.verdict.to_severity().is_none();
            let mut row = build_disabled_row(&title, policy, Gate::Rule, is_off)
                .unwrap_or_else(|| tester.test_rule(&title, rule));
            if !agent_policy.rules.contains_key(name) {
                row.detail += "; agents follow it once it is committed on trunk";
            }
            rows.push(row);
        }
    }
    Ok(rows)
}

/// A rule that is tested twice has one row, and a failure takes precedence.
pub(super) fn merge_row(rows: &mut Vec<Row>, row: Row) {
    match rows.iter_mut().find(|existing| existing.check == row.check) {
        Some(existing) if row.is_failure() && !existing.is_failure() => *existing = row,
        Some(_) => {}
        None => rows.push(row),
    }
}

fn build_disabled_row(title: &str, policy: &Policy, gate: Gate, is_off: bool) -> Option<Row> {
    let reason = match policy.get_mode(gate) {
        Mode::Off => format!("the policy lowers {gate} to \"off\""),
        _ if is_off => "the policy switches it off".to_owned(),
        _ => return None,
    };
    Some(Row::new(title, CheckStatus::NotApplicable, reason))
}

struct ExampleTester<'a> {
    repo: &'a Repo,
    directory: &'a Path,
}

impl ExampleTester<'_> {
    fn test_rule(&self, title: &str, rule: &PolicyRule) -> Row {
        let (matching, passing) = (&rule.examples.matching, &rule.examples.passing);
        let find_problems = || {
            let describe = |example: &String, result| format!("the example {} {result}", text::quote_name(example));
            let missed = matching.iter().filter(|it| !self.matches(rule, it)).map(|it| describe(it, "does not match"));
            let stopped = passing.iter().filter(|it| self.matches(rule, it)).map(|it| describe(it, "does not pass"));
            Ok(missed.chain(stopped).chain(self.find_unmatched_pattern(rule)?).collect())
        };
        let detail = if matching.is_empty() && passing.is_empty() {
            "matches an example that was derived from its pattern".to_owned()
        } else {
            format!("its examples hold: {} to match, {} to pass", matching.len(), passing.len())
        };
        Row::from_problems(title, find_problems(), detail)
    }

    /// `example` is a command in either shell, a path or a line, depending on the kind of `rule`.
    fn matches(&self, rule: &PolicyRule, example: &str) -> bool {
        if let Some(globs) = rule.write.as_ref().or(rule.read.as_ref()) {
            return globs.matches(&RepoPath::new(example));
        } else if let Some(regex) = &rule.content {
            return example.lines().any(|line| regex.find(line).is_some());
        }
        let deadline = Instant::now() + ANALYSIS_TIMEOUT;
        let context = AnalysisContext {
            cwd: self.directory,
            get_variable: &|_| None,
            get_alias: &|_, _| None,
            processes: ProcessSource::EMPTY,
            deadline,
        };
        let is_cmdlet = example.starts_with(|first: char| first.is_uppercase())
            && example.split(' ').next().is_some_and(|name| name.contains('-') && !name.contains('='));
        let analysis = if is_cmdlet { analyze_powershell_command } else { analyze_bash_command }(example, &context);
        analysis.commands.iter().any(|command| match_command(rule, command, &|_| None).is_some())
    }

    /// Describes the pattern of `rule` that matches nothing, if there is one.
    fn find_unmatched_pattern(&self, rule: &PolicyRule) -> Result<Option<String>> {
        const HINT: &str = "correct it, or add an example that it matches to \"examples\"";
        if let Some(globs) = &rule.paths
            && !self.matches_any_file(globs)?
        {
            return Ok(Some(format!("its \"paths\" ({globs}) match no file in this repository")));
        }
        if !rule.examples.matching.is_empty() {
            return Ok(None);
        }
        if let Some(globs) = rule.write.as_ref().or(rule.read.as_ref()) {
            let problem = format!("{globs} matches no file in this repository; {HINT}");
            return Ok((!self.matches_any_file(globs)?).then_some(problem));
        }
        let derive_texts = |regex: &gatepost_policy::Pattern| generate_matching_lines(regex.source());
        let examples = match (&rule.content, &rule.command) {
            (Some(regex), _) => derive_texts(regex),
            (_, patterns) => {
                let texts = rule.text.as_ref().map_or_else(|| vec![String::new()], derive_texts);
                let commands = patterns.iter().flat_map(|patterns| &patterns.0).map(|it| it.generate_example());
                let target = if rule.target.is_some() { " production" } else { "" };
                let add_texts = |command: String| {
                    texts.iter().map(move |it| format!("{command}{target} <<< {}", text::quote_shell_word(it)))
                };
                commands.flat_map(add_texts).collect()
            }
        };
        let is_matched = examples.iter().any(|example| self.matches(rule, example));
        Ok((!is_matched).then(|| format!("it matches nothing that can be derived from its pattern; {HINT}")))
    }

    /// Whether `globs` match a tracked file, a path that git ignores, or a file on disk.
    fn matches_any_file(&self, globs: &Globs) -> Result<bool> {
        let Some(worktree) = self.repo.location().worktree() else { return Ok(true) };
        let matches_listed = |option: &str| {
            let listing = self.repo.git().args(["ls-files", "-z", option]).run()?;
            Ok(RepoPath::parse_nul_separated(&listing).any(|path| globs.matches(&path)))
        };
        for sample in globs.generate_sample_paths() {
            if self.repo.is_ignored(&worktree, &sample)? {
                return Ok(true);
            }
        }
        matches_listed("--cached").and_then(|is_tracked| if is_tracked { Ok(true) } else { matches_listed("--others") })
    }
}
