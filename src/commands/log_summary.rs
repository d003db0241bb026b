//! `gatepost log --summary`.

use std::collections::BTreeMap;
use std::fmt;

use gatepost_core::text;
use gatepost_verdict::log::{Entry, Event};
use serde::Serialize;

#[derive(Default, Serialize)]
struct EventCounts {
    refused: usize,
    asked: usize,
    overridden: usize,
}

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Summary {
    by_rule: BTreeMap<String, EventCounts>,
    /// By UTC date. An entry counts once, regardless of its number of rules.
    by_day: BTreeMap<String, EventCounts>,
}

impl Summary {
    pub fn from_entries(entries: &[Entry]) -> Self {
        let mut summary = Self::default();
        for entry in entries {
            let counter: fn(&mut EventCounts) -> &mut usize = match entry.event {
                Event::Refused => |counts| &mut counts.refused,
                Event::Asked => |counts| &mut counts.asked,
                Event::Overridden => |counts| &mut counts.overridden,
                _ => continue,
            };
            *counter(summary.by_day.entry(format!("{:.10}", entry.time.to_string())).or_default()) += 1;
            entry.rules.iter().for_each(|rule| *counter(summary.by_rule.entry(rule.clone()).or_default()) += 1);
        }
        summary
    }
}

impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.by_day.is_empty() {
            return f.write_str("The log holds no refusal.");
        }
        let mut rules = Vec::from_iter(&self.by_rule);
        rules.sort_by_key(|(_, counts)| std::cmp::Reverse(counts.refused + counts.asked + counts.overridden));
        for (title, rows, separator) in [("Rule", rules, "\n"), ("Day (UTC)", Vec::from_iter(&self.by_day), "")] {
            writeln!(f, "{title:<40}{:>10}{:>10}{:>12}", "refused", "asked", "overridden")?;
            for (name, EventCounts { refused, asked, overridden }) in rows {
                writeln!(f, "{:<40}{refused:>10}{asked:>10}{overridden:>12}", text::escape_and_truncate(name, 37))?;
            }
            f.write_str(separator)?;
        }
        Ok(())
    }
}
