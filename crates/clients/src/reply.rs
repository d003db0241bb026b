//! The hook's reply, before a client's adapter formats it.

use serde_json::Value;

#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::EnumString, strum::IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub enum Decision {
    Ask,
    Deny,
}

/// There is no "allow" decision, which would skip the user's permission prompt.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Reply<'a> {
    /// The decision and its reason.
    pub decision: Option<(Decision, &'a str)>,
    /// Text for the model.
    pub context: Option<&'a str>,
    /// Text for the user.
    pub notice: Option<&'a str>,
}

impl<'a> Reply<'a> {
    /// Reads the fields of a formatted reply. A client ignores an unknown `decision`.
    pub(crate) fn from_fields(decision: &'a Value, reason: &'a Value, context: &'a Value) -> Self {
        let decision = decision.as_str().and_then(|name| name.parse().ok());
        Self { decision: decision.zip(reason.as_str().or(Some(""))), context: context.as_str(), notice: None }
    }

    pub(crate) fn decision_value(self) -> Option<Value> {
        self.decision.map(|(decision, _)| <&str>::from(decision).into())
    }

    pub(crate) fn reason_value(self) -> Option<Value> {
        self.decision.map(|(_, reason)| reason.into())
    }
}

/// Builds a JSON object from the `fields` that have a value.
pub(crate) fn build_object<const N: usize>(fields: [(&str, Option<Value>); N]) -> Value {
    fields.into_iter().filter_map(|(key, value)| Some((key, value?))).collect()
}
