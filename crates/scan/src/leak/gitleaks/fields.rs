//! Reads a TOML table as gitleaks does through viper: keys match in any case, and values are weakly typed.

use toml::Spanned;
use toml::de::{DeTable, DeValue};

/// An invalid value. It is never quoted, because it may be a secret.
pub(super) struct FieldError {
    pub offset: usize,
    pub message: String,
}

pub(super) type FieldResult<T> = Result<T, FieldError>;

#[derive(Clone, Copy)]
pub(super) struct Fields<'a>(pub &'a DeTable<'a>);

impl<'a> Fields<'a> {
    fn get_value(self, key: &str) -> Option<&'a Spanned<DeValue<'a>>> {
        self.0.iter().find(|(name, _)| name.get_ref().eq_ignore_ascii_case(key)).map(|(_, value)| value)
    }

    /// Converts the scalar at `key` with `parse`. Returns `None` if it is missing or empty.
    pub fn parse<T>(self, key: &str, expected: &str, parse: impl Fn(&str) -> Option<T>) -> FieldResult<Option<T>> {
        let Some(value) = self.get_value(key) else { return Ok(None) };
        match to_scalar(value) {
            Some("") => Ok(None),
            scalar => scalar.and_then(parse).map(Some).ok_or_else(|| build_error(value, key, expected)),
        }
    }

    pub fn get_string(self, key: &str) -> FieldResult<Option<String>> {
        self.parse(key, "a string", |text| Some(text.to_owned()))
    }

    pub fn get_integer(self, key: &str) -> FieldResult<Option<usize>> {
        self.parse(key, "an integer", |text| text.split('.').next()?.parse().ok())
    }

    pub fn get_flag(self, key: &str) -> FieldResult<bool> {
        let parse = |text: &str| match text.to_ascii_lowercase().as_str() {
            "true" | "t" | "1" => Some(true),
            "false" | "f" | "0" => Some(false),
            _ => None,
        };
        Ok(self.parse(key, "true or false", parse)?.unwrap_or(false))
    }

    /// Reads an array, or one string whose items are separated by commas.
    pub fn get_strings<T: From<String>>(self, key: &str) -> FieldResult<Vec<T>> {
        let Some(value) = self.get_value(key) else { return Ok(Vec::new()) };
        let items: Option<Vec<&str>> = match value.get_ref() {
            DeValue::Array(items) => items.iter().map(to_scalar).collect(),
            _ => to_scalar(value).map(|text| text.split(',').filter(|item| !item.is_empty()).collect()),
        };
        let items = items.ok_or_else(|| build_error(value, key, "an array of strings"))?;
        Ok(items.into_iter().map(|item| item.to_owned().into()).collect())
    }

    /// Converts each table of an array with `parse`. A single table is an array of one.
    pub fn parse_tables<T>(self, key: &str, parse: impl Fn(Self) -> FieldResult<T>) -> FieldResult<Vec<T>> {
        let Some(value) = self.get_value(key) else { return Ok(Vec::new()) };
        let parse_item = |item: &'a Spanned<DeValue<'a>>| match item.get_ref() {
            DeValue::Table(table) => parse(Self(table)),
            _ => Err(build_error(item, key, "a table")),
        };
        match value.get_ref() {
            DeValue::Array(items) => items.iter().map(parse_item).collect(),
            _ => Ok(vec![parse_item(value)?]),
        }
    }
}

fn to_scalar<'a>(value: &'a Spanned<DeValue<'a>>) -> Option<&'a str> {
    match value.get_ref() {
        DeValue::String(text) => Some(text),
        DeValue::Integer(number) => Some(number.as_str()),
        DeValue::Float(number) => Some(number.as_str()),
        DeValue::Boolean(flag) => Some(if *flag { "1" } else { "0" }),
        _ => None,
    }
}

fn build_error(value: &Spanned<DeValue>, key: &str, expected: &str) -> FieldError {
    FieldError { offset: value.span().start, message: format!("{key} must be {expected}") }
}
