//! Honours a repository's `.gitleaks.toml` and `.gitleaksignore`: rules add findings, and allowlists and fingerprints
//! suppress both those and the built-in ones.

mod allowlist;
mod config;
mod fields;
mod ignore;
mod pattern;

use std::cell::OnceCell;
use std::collections::HashSet;
use std::ops::Range;

use aho_corasick::{AhoCorasick, AhoCorasickKind};

use super::Options;
use super::kind::{CredentialKind, Form};
use super::report::{Candidate, Source};
use crate::line_context;
use allowlist::MatchContext;
use config::{Config, Requirement, Rule};
use ignore::IgnoreList;

/// Custom rules skip this file, because they would match its own patterns and stopwords.
const CONFIG_FILE_NAME: &str = ".gitleaks.toml";
/// gitleaks follows `extend.path` this many times.
const MAX_EXTEND_DEPTH: usize = 2;

/// Reads a file by its path from the repository's root. Returns `None` if it does not exist.
pub type ReadFile<'a> = &'a dyn Fn(&str) -> Result<Option<String>, String>;

#[derive(Default)]
pub(super) struct Gitleaks {
    config: Config,
    ignore_list: IgnoreList,
    extended_paths: Vec<String>,
    keywords: Option<AhoCorasick>,
    /// The index of the rule that each keyword belongs to.
    keyword_rule_indices: Vec<usize>,
    notes: Vec<String>,
}

/// The file that is being scanned.
struct ScannedFile<'a> {
    commit: Option<&'a str>,
    path: &'a str,
    text: &'a str,
    /// The rule ids and lines that `.gitleaksignore` lists for this file.
    ignored: Vec<(&'a str, usize)>,
    line_starts: OnceCell<Vec<usize>>,
}

impl ScannedFile<'_> {
    /// Returns the line of `offset`, counted from 1, and its column in bytes.
    fn locate(&self, offset: usize) -> (usize, usize) {
        let starts = self.line_starts.get_or_init(|| {
            [0].into_iter().chain(memchr::memchr_iter(b'\n', self.text.as_bytes()).map(|index| index + 1)).collect()
        });
        let line = starts.partition_point(|&start| start <= offset);
        (line, offset - starts[line - 1])
    }

    /// `offset` is `None` for a match of the path alone, which gitleaks reports on line 0.
    fn is_ignored(&self, matches_id: impl Fn(&str) -> bool, offset: Option<usize>) -> bool {
        self.ignored
            .iter()
            .any(|&(id, line)| matches_id(id) && line == offset.map_or(0, |offset| self.locate(offset).0))
    }
}

/// A match of a rule of the configuration.
struct RuleMatch {
    /// Where the whole match starts. `None` for a rule that has only a path.
    start: Option<usize>,
    secret: Range<usize>,
}

impl Gitleaks {
    pub fn load(options: &Options) -> Result<Self, String> {
        let ignore_list = options.gitleaks_ignore.map(IgnoreList::parse).unwrap_or_default();
        let invalid_line = ignore_list.invalid_line;
        let mut gitleaks = Self { ignore_list, ..Self::default() };
        gitleaks
            .notes
            .extend(invalid_line.map(|line| format!(".gitleaksignore, line {line}: expected [COMMIT:]PATH:RULE:LINE")));
        let Some(source) = options.gitleaks_toml else { return Ok(gitleaks) };
        gitleaks.config = gitleaks.load_config(CONFIG_FILE_NAME, source, options.read_file)?;
        let rules = &gitleaks.config.rules;
        for rule in rules {
            let undefined = rule.required.iter().filter(|required| gitleaks.config.find_rule(&required.id).is_none());
            gitleaks.notes.extend(undefined.map(|required| {
                format_rule_message(
                    rule,
                    format!("not run, because the required rule \"{}\" is not defined", required.id.escape_default()),
                )
            }));
        }
        let (keyword_rule_indices, keywords): (Vec<usize>, Vec<&String>) = (0..)
            .zip(rules)
            .flat_map(|(index, rule)| rule.keywords.iter().map(move |keyword| (index, keyword)))
            .unzip();
        let mut builder = AhoCorasick::builder();
        builder.ascii_case_insensitive(true).kind(Some(AhoCorasickKind::ContiguousNFA));
        let keywords = (!keywords.is_empty()).then(|| builder.build(keywords)).transpose();
        let keywords = keywords.map_err(|error| format!("{CONFIG_FILE_NAME}: keywords: {error}"))?;
        Ok(Self { keywords, keyword_rule_indices, ..gitleaks })
    }

    /// Parses `source` and the files that it extends.
    fn load_config(&mut self, name: &str, source: &str, read_file: Option<ReadFile>) -> Result<Config, String> {
        let mut config = Config::parse(name, source)?;
        let Some(path) = config.extend.path.as_ref().filter(|_| self.extended_paths.len() < MAX_EXTEND_DEPTH) else {
            return Ok(config);
        };
        let path = path.replace('\\', "/").trim_start_matches("./").to_owned();
        let is_inside = !path.contains(':') && path.split('/').all(|part| !matches!(part, "" | ".."));
        let base_name = path.escape_default().to_string();
        match read_file.filter(|_| is_inside).map(|read_file| read_file(&path)).transpose()?.flatten() {
            Some(base_source) => {
                self.extended_paths.push(path);
                config.inherit(self.load_config(&base_name, &base_source, read_file)?);
            }
            None => self.notes.push(format!("{name}: extend.path \"{base_name}\" is not a file in the repository")),
        }
        Ok(config)
    }

    pub fn notes(&self) -> &[String] {
        &self.notes
    }

    /// Removes the built-in findings that the configuration suppresses, and adds those of its own rules.
    pub fn apply_config<'a>(
        &'a self,
        commit: Option<&str>,
        path: &[u8],
        text: &str,
        candidates: &mut Vec<Candidate<'a>>,
    ) -> Result<(), String> {
        let Config { rules, allowlists, extend } = &self.config;
        if rules.is_empty() && allowlists.is_empty() && extend.disabled_rules.is_empty() && self.ignore_list.is_empty()
        {
            return Ok(());
        }
        let path = &*String::from_utf8_lossy(path);
        let ignored = self.ignore_list.list_entries(commit, path);
        let file = ScannedFile { commit, path, text, ignored, line_starts: OnceCell::new() };
        let mut suppressed_starts = HashSet::new();
        for candidate in std::mem::take(candidates) {
            let Source::Kind(kind) = candidate.source else { continue };
            let (line, through_value) = extract_line_context(text, &candidate.range);
            let context = MatchContext { commit, path, secret: candidate.secret(text), matched: through_value, line };
            // A fingerprint covers one line, so any rule id of the same issuer identifies the finding.
            let is_same_issuer =
                |id: &str| matches_rule_id(kind, id) || id.split('-').next() == kind.id.split('-').next();
            if extend.disabled_rules.iter().any(|id| matches_rule_id(kind, id)) {
                continue;
            }
            if !file.is_ignored(is_same_issuer, Some(candidate.range.start))
                && !self.is_suppressed(|id| matches_rule_id(kind, id), &context)?
            {
                candidates.push(candidate);
            } else if candidate.has_precedence {
                suppressed_starts.insert(candidate.range.start);
            }
        }
        // An exception that names the less specific rule still covers the value.
        candidates.retain(|candidate| candidate.has_precedence || !suppressed_starts.contains(&candidate.range.start));
        if path.ends_with(CONFIG_FILE_NAME) || self.extended_paths.iter().any(|extended| extended == path) {
            return Ok(());
        }
        let keyword_selection = rules.iter().zip(self.select_rules_by_keyword(text));
        for (rule, _) in keyword_selection.filter(|&(rule, should_run)| should_run && !rule.skip_report) {
            let mut matches = self.find_matches(rule, &file)?;
            for requirement in &rule.required {
                self.retain_satisfying(requirement, &file, &mut matches)?;
            }
            matches.retain(|rule_match| !file.is_ignored(|id| id == rule.id, rule_match.start));
            candidates.extend(matches.into_iter().map(|rule_match| Candidate {
                normalized: rule_match.start.is_none().then(|| path.to_owned()),
                ..Candidate::new(Source::Gitleaks(&rule.id), rule_match.secret)
            }));
        }
        Ok(())
    }

    /// Keeps the `matches` that have a match of the required rule within the required distance.
    fn retain_satisfying(
        &self,
        requirement: &Requirement,
        file: &ScannedFile,
        matches: &mut Vec<RuleMatch>,
    ) -> Result<(), String> {
        let rule = self.config.find_rule(&requirement.id).filter(|_| !matches.is_empty());
        let required_matches = rule.map(|rule| self.find_matches(rule, file)).transpose()?.unwrap_or_default();
        let locate = |rule_match: &RuleMatch| file.locate(rule_match.start.unwrap_or(0));
        let positions: Vec<_> = required_matches.iter().map(locate).collect();
        let max_lines = requirement.within_lines.unwrap_or(usize::MAX);
        let max_columns = requirement.within_columns.unwrap_or(usize::MAX);
        matches.retain(|rule_match| {
            let (line, column) = locate(rule_match);
            let first = positions.partition_point(|position| position.0 < line.saturating_sub(max_lines));
            let mut nearby = positions[first..].iter().take_while(|position| position.0.abs_diff(line) <= max_lines);
            nearby.any(|position| position.1.abs_diff(column) <= max_columns)
        });
        Ok(())
    }

    /// For each rule, whether the text has one of its keywords, or it needs none.
    fn select_rules_by_keyword(&self, text: &str) -> Vec<bool> {
        let mut should_run: Vec<bool> = self.config.rules.iter().map(|rule| rule.keywords.is_empty()).collect();
        for keyword in self.keywords.iter().flat_map(|keywords| keywords.find_overlapping_iter(text)) {
            should_run[self.keyword_rule_indices[keyword.pattern().as_usize()]] = true;
        }
        should_run
    }

    fn find_matches(&self, rule: &Rule, file: &ScannedFile) -> Result<Vec<RuleMatch>, String> {
        let (&ScannedFile { commit, path, text, .. }, mut matches) = (file, Vec::new());
        let add_rule_id = |cause| format_rule_message(rule, cause);
        if let Some(pattern) = &rule.path
            && (path.is_empty() || !pattern.is_match(path).map_err(add_rule_id)?)
        {
            return Ok(matches);
        }
        let Some(pattern) = &rule.regex else {
            let context = MatchContext { commit, path, secret: "", matched: "", line: "" };
            if rule.path.is_some() && !self.is_suppressed(|id| id == rule.id, &context)? {
                matches.push(RuleMatch { start: None, secret: 0..0 });
            }
            return Ok(matches);
        };
        let regex = pattern.get_or_compile().map_err(add_rule_id)?;
        if let Some(group) = rule.secret_group.filter(|&group| group >= regex.captures_len()) {
            return Err(add_rule_id(format!("the regular expression has no group {group}")));
        }
        for groups in regex.captures_iter(text) {
            let full_match = groups.get_match();
            let secret = match rule.secret_group {
                None => groups.iter().skip(1).flatten().find(|group| !group.is_empty()).or(Some(full_match)),
                Some(number) => groups.get(number),
            };
            let Some(secret) = secret.filter(|secret| !secret.is_empty()) else { continue };
            let (line, _) = extract_line_context(text, &secret.range());
            let context = MatchContext { commit, path, secret: secret.as_str(), matched: full_match.as_str(), line };
            let is_random_enough = rule.entropy.is_none_or(|threshold| compute_entropy(secret.as_str()) > threshold);
            if is_random_enough && !self.is_suppressed(|id| id == rule.id, &context)? {
                matches.push(RuleMatch { start: Some(full_match.start()), secret: secret.range() });
            }
        }
        Ok(matches)
    }

    /// `matches_id` tests whether a rule id in the configuration refers to the rule that produced `context`.
    fn is_suppressed(&self, matches_id: impl Fn(&str) -> bool, context: &MatchContext) -> Result<bool, String> {
        for (list, number) in self.config.allowlists.iter().zip(1..) {
            let applies = list.target_rules.is_empty() || list.target_rules.iter().any(|id| matches_id(id));
            if applies
                && list.allows(context).map_err(|cause| format!("{CONFIG_FILE_NAME}, allowlist {number}: {cause}"))?
            {
                return Ok(true);
            }
        }
        for rule in self.config.rules.iter().filter(|rule| matches_id(&rule.id)) {
            for list in &rule.allowlists {
                if list.allows(context).map_err(|cause| format_rule_message(rule, cause))? {
                    return Ok(true);
                }
            }
        }
        Ok(false)
    }
}

/// Returns the line around `value`, limited to `MAX_CONTEXT_BYTES` on each side, and its prefix through `value`.
fn extract_line_context<'a>(text: &'a str, value: &Range<usize>) -> (&'a str, &'a str) {
    let start = value.start - line_context::slice_before(text, value.start).len();
    (&text[start..value.end + line_context::slice_after(text, value.end).len()], &text[start..value.end])
}

/// Whether `id` is the id of `kind` or of the closest default gitleaks rule.
fn matches_rule_id(kind: &CredentialKind, id: &str) -> bool {
    id == kind.id
        || match id {
            "generic-api-key" => {
                matches!(kind.form, Form::Generic | Form::Named(_) | Form::Issuer(_) | Form::Context(_))
            }
            "private-key" => matches!(kind.form, Form::Block(_)),
            "curl-auth-header" => matches!(kind.form, Form::Header(_)),
            "aws-access-token" => kind.id == "aws-access-key",
            "gcp-api-key" => kind.id == "google-api-key",
            "github-pat" | "github-oauth" | "github-app-token" => kind.id == "github-token",
            "gitlab-pat" => kind.id == "gitlab-token",
            "slack-webhook-url" => kind.id == "slack-webhook",
            "stripe-access-token" => kind.id == "stripe-key",
            _ => false,
        }
}

/// Returns the Shannon entropy of `value` in bits per byte.
fn compute_entropy(value: &str) -> f64 {
    let mut counts = [0usize; 256];
    for byte in value.bytes() {
        counts[usize::from(byte)] += 1;
    }
    let probabilities = counts.iter().filter(|&&count| count > 0).map(|&count| count as f64 / value.len() as f64);
    probabilities.map(|probability| -probability * probability.log2()).sum()
}

fn format_rule_message(rule: &Rule, message: String) -> String {
    format!("{CONFIG_FILE_NAME}, rule \"{}\": {message}", rule.id.escape_default())
}
