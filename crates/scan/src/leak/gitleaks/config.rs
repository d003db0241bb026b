//! The format of a `.gitleaks.toml`. Keys that change no verdict, such as titles and tags, are ignored.

use std::collections::HashSet;

use toml::de::DeTable;

use super::allowlist::Allowlist;
use super::fields::{FieldError, FieldResult, Fields};
use super::pattern::Pattern;

#[derive(Default)]
pub(super) struct Config {
    pub extend: Extend,
    pub rules: Vec<Rule>,
    pub allowlists: Vec<Allowlist>,
}

#[derive(Default)]
pub(super) struct Extend {
    pub path: Option<String>,
    /// Rules of the extended configuration, which includes the built-in rules.
    pub disabled_rules: Vec<String>,
}

pub(super) struct Rule {
    pub id: String,
    pub regex: Option<Pattern>,
    pub path: Option<Pattern>,
    pub secret_group: Option<usize>,
    pub entropy: Option<f64>,
    pub keywords: Vec<String>,
    pub skip_report: bool,
    pub required: Vec<Requirement>,
    pub allowlists: Vec<Allowlist>,
}

/// Another rule that must match in the same file, optionally within a distance.
pub(super) struct Requirement {
    pub id: String,
    pub within_lines: Option<usize>,
    pub within_columns: Option<usize>,
}

impl Config {
    /// Parses `source`. An error names `file_name` and the line.
    pub fn parse(file_name: &str, source: &str) -> Result<Self, String> {
        let source = source.trim_start_matches('\u{FEFF}');
        let table = DeTable::parse(source).map_err(|error| FieldError {
            offset: error.span().map_or(0, |span| span.start),
            message: error.message().replace(|c: char| !c.is_ascii_graphic(), " "),
        });
        let mut config = table.and_then(|table| Self::from_fields(Fields(table.get_ref()))).map_err(|error| {
            let line = 1 + source.bytes().take(error.offset).filter(|&byte| byte == b'\n').count();
            format!("{file_name}, line {line}: {}", error.message)
        })?;
        if let Some(index) = config.rules.iter().position(|rule| rule.id.is_empty()) {
            return Err(format!("{file_name}: rule number {} has no id", index + 1));
        }
        // The last rule with an id replaces the earlier ones.
        let mut ids = HashSet::new();
        config.rules.reverse();
        config.rules.retain(|rule| ids.insert(rule.id.clone()));
        config.rules.reverse();
        Ok(config)
    }

    fn from_fields(fields: Fields) -> FieldResult<Self> {
        let mut extend = fields.parse_tables("extend", |extend| {
            Ok(Extend { path: extend.get_string("path")?, disabled_rules: extend.get_strings("disabledRules")? })
        })?;
        Ok(Self {
            extend: extend.pop().unwrap_or_default(),
            rules: fields.parse_tables("rules", Rule::from_fields)?,
            allowlists: parse_allowlists(fields)?,
        })
    }

    pub fn find_rule(&self, id: &str) -> Option<&Rule> {
        self.rules.iter().find(|rule| rule.id == id)
    }

    /// Merges in the configuration that `extend.path` names.
    pub fn inherit(&mut self, base: Self) {
        for base_rule in base.rules.into_iter().filter(|rule| !self.extend.disabled_rules.contains(&rule.id)) {
            match self.rules.iter_mut().find(|rule| rule.id == base_rule.id) {
                Some(rule) => rule.inherit(base_rule),
                None => self.rules.push(base_rule),
            }
        }
        self.allowlists.extend(base.allowlists);
        self.extend.disabled_rules.extend(base.extend.disabled_rules);
    }
}

impl Rule {
    fn from_fields(fields: Fields) -> FieldResult<Self> {
        let parse_requirement = |required: Fields| {
            Ok(Requirement {
                id: required.get_string("id")?.unwrap_or_default(),
                within_lines: required.get_integer("withinLines")?,
                within_columns: required.get_integer("withinColumns")?,
            })
        };
        Ok(Self {
            // Older files name a rule by its description alone.
            id: fields.get_string("id")?.or(fields.get_string("description")?).unwrap_or_default(),
            regex: fields.get_string("regex")?.map(Pattern::from),
            path: fields.get_string("path")?.map(Pattern::from),
            secret_group: fields.get_integer("secretGroup")?.filter(|&group| group != 0),
            entropy: fields.parse("entropy", "a number", |text| text.parse::<f64>().ok())?.filter(|&bits| bits > 0.0),
            keywords: fields.get_strings("keywords")?,
            skip_report: fields.get_flag("skipReport")?,
            required: fields.parse_tables("required", parse_requirement)?,
            allowlists: parse_allowlists(fields)?,
        })
    }

    fn inherit(&mut self, base: Self) {
        self.regex = self.regex.take().or(base.regex);
        self.path = self.path.take().or(base.path);
        self.secret_group = self.secret_group.or(base.secret_group);
        self.entropy = self.entropy.or(base.entropy);
        self.keywords.extend(base.keywords);
        self.allowlists.extend(base.allowlists);
        (self.skip_report, self.required) = (base.skip_report, base.required);
    }
}

/// Reads `allowlists` and its older spelling, `allowlist`.
fn parse_allowlists(fields: Fields) -> FieldResult<Vec<Allowlist>> {
    let mut allowlists = fields.parse_tables("allowlists", Allowlist::from_fields)?;
    allowlists.extend(fields.parse_tables("allowlist", Allowlist::from_fields)?);
    Ok(allowlists)
}
