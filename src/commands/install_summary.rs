//! What `gatepost install` prints: what it registered, the doctor's result, and the defaults that users do not expect.

use gatepost_console::{Line, Stream, Style};
use gatepost_core::{Result, VERSION, text};
use gatepost_doctor::Report;
use gatepost_hook_config::receipt::Receipt;
use gatepost_installer::Journal;
use gatepost_policy::{AsciiLevel, DirectPush, EffectivePolicy, Mode};
use gatepost_repo::Repo;
use gatepost_verdict::{Actor, Exit, Gate};

/// Failures and steps that the user must take are printed even beyond this.
const MAX_LINES: usize = 12;
/// Keeps the description of a default and its command within 80 columns.
const MAX_TRUNK_CHARS: usize = 10;

pub(super) fn print_summary(repo: &Repo, journal: &Journal, report: &Report) -> Result<()> {
    let width = Stream::Stdout.get_wrap_width();
    let outcome = if journal.changes.is_empty() { "is already installed; nothing changed" } else { "is installed" };
    let mut lines = vec![Line::new(Style::Bold, format_args!("gatepost {VERSION} {outcome}"))];
    if let Some(receipt) = Receipt::load(&repo.state())? {
        let clients: Vec<_> = receipt.choice.clients.iter().map(|client| client.profile().title).collect();
        lines.push(Line::new(Style::Label, "  git:    ").with_plain(receipt.route.describe()));
        lines.push(Line::new(Style::Label, "  agents: ").with_plain(clients.join(", ")));
    }
    lines.extend(journal.remarks.iter().flat_map(|remark| Line::from_message(remark).wrap(width, 2)));
    lines.extend(report.render_problems(width));
    lines.extend(report.render_conclusion().wrap(width, 2));
    if report.exit_status() != Exit::Refused {
        let (mut defaults, free_line_count) = (render_defaults(repo)?, MAX_LINES.saturating_sub(lines.len()));
        defaults.truncate(free_line_count.saturating_sub(1).max(1));
        if !defaults.is_empty() {
            lines.extend((free_line_count > defaults.len() + 1).then(Line::default));
            lines.push(Line::new(Style::Bold, format_args!("{:<35}To allow it:", "Refused by default:")));
            lines.extend(defaults);
        }
    }
    Stream::Stdout.print_lines(lines);
    Ok(())
}

/// Lists the defaults that are in effect, the most surprising first, each with the command that changes it.
fn render_defaults(repo: &Repo) -> Result<Vec<Line>> {
    let effective_policy = EffectivePolicy::load(repo, Actor::Person)?;
    let (policy, trunk) = (&effective_policy.policy, effective_policy.resolve_trunk(repo)?.name);
    let is_enforced = |gate| policy.get_mode(gate) == Mode::Deny;
    let defaults = [
        (
            is_enforced(Gate::Push)
                && policy.direct_push == DirectPush::Nobody
                && policy.protects_ref(&trunk, &[b"refs/heads/", &trunk[..]].concat()),
            format!("pushes to {}", text::escape_and_truncate(&trunk, MAX_TRUNK_CHARS)),
            "directPush people",
        ),
        (
            is_enforced(Gate::Ascii)
                && policy.ascii.level.is_none()
                && effective_policy.detected_defaults.ascii_level == AsciiLevel::Lookalikes,
            "typographic quotes and dashes".to_owned(),
            "ascii.level hazards",
        ),
        (is_enforced(Gate::Placeholder), "an agent's `TODO` with no issue".to_owned(), "gates.placeholder warn"),
    ];
    Ok(defaults
        .into_iter()
        .filter(|(is_in_effect, ..)| *is_in_effect)
        .map(|(_, subject, setting)| {
            Line::from_plain(format_args!("  {subject:<33}"))
                .with(Style::Command, format_args!("gatepost config {setting}"))
        })
        .collect())
}
