//! Matches findings against an allowlist of a `.gitleaks.toml`.

use super::fields::{FieldResult, Fields};
use super::pattern::Pattern;

pub(super) struct Allowlist {
    condition: Condition,
    commits: Vec<String>,
    paths: Vec<Pattern>,
    regexes: Vec<Pattern>,
    regex_target: Target,
    stopwords: Vec<String>,
    pub target_rules: Vec<String>,
}

#[derive(PartialEq)]
enum Condition {
    Any,
    All,
}

enum Target {
    Secret,
    Match,
    Line,
}

/// The parts of a finding that an allowlist can match.
pub(super) struct MatchContext<'a> {
    pub commit: Option<&'a str>,
    pub path: &'a str,
    pub secret: &'a str,
    pub matched: &'a str,
    pub line: &'a str,
}

impl Allowlist {
    pub fn from_fields(fields: Fields) -> FieldResult<Self> {
        let parse_condition = |text: &str| match text.to_ascii_uppercase().as_str() {
            "OR" | "||" => Some(Condition::Any),
            "AND" | "&&" => Some(Condition::All),
            _ => None,
        };
        let parse_target = |text: &str| match text {
            "secret" => Some(Target::Secret),
            "match" => Some(Target::Match),
            "line" => Some(Target::Line),
            _ => None,
        };
        Ok(Self {
            condition: fields.parse("condition", "AND or OR", parse_condition)?.unwrap_or(Condition::Any),
            commits: fields.get_strings("commits")?,
            paths: fields.get_strings("paths")?,
            regexes: fields.get_strings("regexes")?,
            regex_target: fields.parse("regexTarget", "secret, match or line", parse_target)?.unwrap_or(Target::Secret),
            stopwords: fields.get_strings("stopwords")?,
            target_rules: fields.get_strings("targetRules")?,
        })
    }

    pub fn allows(&self, context: &MatchContext) -> Result<bool, String> {
        let target = match self.regex_target {
            Target::Secret => context.secret,
            Target::Match => context.matched,
            Target::Line => context.line,
        };
        let secret = context.secret.to_lowercase();
        let has_stopword = self.stopwords.iter().any(|word| secret.contains(&word.to_lowercase()));
        let is_listed_commit =
            |commit: &str| self.commits.iter().any(|listed| listed.trim().eq_ignore_ascii_case(commit));
        // `None` where the list has no such criterion. A message has no path.
        let results = [
            (!self.commits.is_empty()).then(|| context.commit.is_some_and(is_listed_commit)),
            (!self.stopwords.is_empty()).then_some(has_stopword),
            match_any(&self.paths, context.path)?.map(|matches| matches && !context.path.is_empty()),
            match_any(&self.regexes, target)?,
        ];
        Ok(results.contains(&Some(true)) && (self.condition == Condition::Any || !results.contains(&Some(false))))
    }
}

fn match_any(patterns: &[Pattern], text: &str) -> Result<Option<bool>, String> {
    for pattern in patterns {
        if pattern.is_match(text)? {
            return Ok(Some(true));
        }
    }
    Ok((!patterns.is_empty()).then_some(false))
}
