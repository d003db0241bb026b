//! Renders the doctor's report, as a summary per gate or with every row.

use gatepost_console::{Line, Style};
use gatepost_verdict::{Exit, Gate};
use strum::VariantArray;

use crate::{CheckStatus, Report, Row};

const INSTALLATION_GROUP: &str = "installation";

impl CheckStatus {
    fn to_style(self) -> Style {
        match self {
            Self::Proven => Style::Success,
            Self::Broken | Self::Off => Style::Error,
            Self::Unknown => Style::Warning,
            Self::NotApplicable => Style::Dim,
        }
    }
}

impl Row {
    /// The gate that the row tests, `checkpoint`, or else [`INSTALLATION_GROUP`].
    fn get_group(&self) -> &str {
        let prefix = self.check.split(['/', ' ']).next().unwrap_or_default();
        if prefix == "checkpoint" || prefix.parse::<Gate>().is_ok() { prefix } else { INSTALLATION_GROUP }
    }

    /// "broken CHECK: DETAIL".
    pub fn render_message(&self) -> Line {
        Line::new(self.state.to_style(), self.state)
            .with(Style::Bold, format_args!(" {}: ", self.check))
            .with_line(Line::from_message(&self.detail))
    }

    fn render_columns(&self) -> Line {
        Line::new(self.state.to_style(), self.state)
            .pad(14)
            .with_plain(format_args!("  {:<30}  ", self.check))
            .with_line(Line::from_message(&self.detail))
    }
}

/// "12 proven, 1 broken".
fn render_counts<'a>(rows: impl Iterator<Item = &'a Row> + Clone) -> Line {
    let counts =
        CheckStatus::VARIANTS.iter().map(|&state| (rows.clone().filter(|row| row.state == state).count(), state));
    counts
        .filter(|(count, _)| *count > 0)
        .map(|(count, state)| Line::new(state.to_style(), format_args!("{count} {state}")))
        .reduce(|line, part| line.with_plain(", ").with_line(part))
        .unwrap_or_default()
}

/// Merges the leak gate's rows that have equal results, since it has a rule for each credential kind. JSON lists each.
fn merge_rows(rows: &[Row]) -> impl Iterator<Item = Row> {
    let can_merge = |one: &Row, next: &Row| {
        [one, next].iter().all(|row| row.check.starts_with("leak/"))
            && (one.state, &one.detail) == (next.state, &next.detail)
    };
    rows.chunk_by(can_merge).map(|rows| match rows {
        [first, _, ..] => Row { check: format!("leak/* ({} rules)", rows.len()), ..first.clone() },
        _ => rows[0].clone(),
    })
}

impl Report {
    /// Renders every row.
    pub fn render_all(&self, width: usize) -> Vec<Line> {
        let rows = merge_rows(&self.checks).map(|row| row.render_columns());
        self.render_page([rows.collect(), Vec::new()], width)
    }

    /// Renders the counts of each gate, and the rows that need attention.
    pub fn render_summary(&self, width: usize) -> Vec<Line> {
        let mut groups = Vec::new();
        for group in self.checks.iter().map(Row::get_group) {
            groups.extend((!groups.contains(&group)).then_some(group));
        }
        let render_group = |group: &&str| {
            let rows = self.checks.iter().filter(|row| row.get_group() == *group);
            Line::from_plain(format_args!("{group:<14}")).with_line(render_counts(rows))
        };
        self.render_page([groups.iter().map(render_group).collect(), self.render_problems(width)], width)
    }

    /// Renders in full each row that is not proven, except for rules that the policy does not use.
    pub fn render_problems(&self, width: usize) -> Vec<Line> {
        let needs_attention = |row: &Row| match row.state {
            CheckStatus::Proven => false,
            CheckStatus::NotApplicable => row.get_group() == INSTALLATION_GROUP,
            _ => true,
        };
        let rows = merge_rows(&self.checks).filter(|row| needs_attention(row));
        rows.flat_map(|row| row.render_message().wrap(width, 2)).collect()
    }

    pub fn render_conclusion(&self) -> Line {
        let is_broken = self.checks.iter().any(|row| row.state == CheckStatus::Broken);
        let (style, verdict) = match self.exit_status() {
            Exit::Clean => (Style::Success, "The gates are on"),
            Exit::Refused if is_broken => (Style::Error, "The installation is broken"),
            Exit::Refused => (Style::Error, "The gates are off"),
            _ => (Style::Warning, "Could not prove that the gates are on"),
        };
        Line::new(style, verdict).with_plain(": ").with_line(render_counts(self.checks.iter())).with_plain(".")
    }

    fn render_page(&self, [results, problems]: [Vec<Line>; 2], width: usize) -> Vec<Line> {
        let render_section = |title: &str, items: Vec<String>| -> Vec<Line> {
            let items = items.into_iter().flat_map(|item| Line::from_plain(format_args!("  {item}")).wrap(width, 4));
            [Line::new(Style::Bold, title)].into_iter().chain(items).collect()
        };
        let sections = [
            vec![Line::new(Style::Bold, "Repository: ").with_plain(&self.repository)],
            results,
            render_section("Last calls, not counting self-tests:", self.describe_last_calls()),
            render_section("Blind spots:", self.blind_spots.iter().map(|spot| format!("- {spot}")).collect()),
            problems,
            self.render_conclusion().wrap(width, 2),
        ];
        Vec::from_iter(sections.into_iter().filter(|section| !section.is_empty())).join(&Line::default())
    }

    fn describe_last_calls(&self) -> Vec<String> {
        let called =
            self.last_called.iter().filter_map(|call| Some(format!("{}: {}", call.hook, call.timestamp?.format_age())));
        let never_called: Vec<_> =
            self.last_called.iter().filter(|call| call.timestamp.is_none()).map(|call| call.hook.as_str()).collect();
        called.chain((!never_called.is_empty()).then(|| format!("never: {}", never_called.join(", ")))).collect()
    }
}
