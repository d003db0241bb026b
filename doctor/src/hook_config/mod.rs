//! Checks the installation without running self-tests: the policy, receipt, installed files and hook configuration.

pub(crate) mod clients;
mod entries;
mod git;
mod programs;
mod state;

use std::collections::BTreeSet;

use gatepost_clients::Client;
use gatepost_core::{Result, text};
use gatepost_gates::content::ScanTrigger;
use gatepost_gates::dispatch::content::{ContentScan, list_content_gates};
use gatepost_hook_config::git::Route;
use gatepost_hook_config::receipt::Receipt;
use gatepost_policy::EffectivePolicy;
use gatepost_repo::Repo;
use gatepost_verdict::Actor;

use crate::{CheckStatus, DiagnosticLevel, Report, Row};

/// The hint for most problems.
const REPAIR_HINT: &str = "run `gatepost install`";

/// The input of the self-tests.
pub(crate) struct Installation {
    pub route: Route,
    pub user_policy: EffectivePolicy,
    pub agent_policy: EffectivePolicy,
    /// Whether every file that git would run was written by install. Any other file may be the user's, and is not run.
    pub are_git_hooks_intact: bool,
    pub is_gate_intact: bool,
    pub clients: Vec<clients::CheckedHookConfig>,
}

/// Adds a row for each check. Returns `None` if the self-tests cannot run.
pub(crate) fn check_installation(repo: &Repo, level: DiagnosticLevel, report: &mut Report) -> Option<Installation> {
    let (state, rows) = (repo.state(), &mut report.checks);
    let policies = check_policies(repo, rows);
    let receipt = match Receipt::load(&state) {
        Ok(Some(receipt)) => receipt,
        Ok(None) if !state.is_installed() => {
            let off = format!("not installed in this clone; {REPAIR_HINT}");
            rows.extend(
                ["git hooks".to_owned(), format!("{} hooks", Client::DEFAULT)]
                    .map(|check| Row::new(check, CheckStatus::Off, &off)),
            );
            return None;
        }
        unusable => {
            let cause = unusable.err().map_or_else(
                || format!("the receipt is missing; {REPAIR_HINT}"),
                |error| error.hint(REPAIR_HINT).to_string(),
            );
            rows.push(Row::new("receipt", CheckStatus::Broken, cause));
            return None;
        }
    };
    let unfinished = (!receipt.complete).then(|| format!("the last install did not finish; {REPAIR_HINT}"));
    let detail = format!("gatepost {}, {}", text::escape_and_truncate(&receipt.build, 40), receipt.route.describe());
    rows.push(Row::from_problems("receipt", Ok(Vec::from_iter(unfinished)), detail));
    rows.push(match state.get_disabled_time() {
        Some(since) => {
            Row::new("switch", CheckStatus::Off, format!("switched off {}; run `gatepost on`", since.format_age()))
        }
        None => Row::new("switch", CheckStatus::Proven, "on"),
    });
    rows.extend(state::check_state(repo));

    let intact = programs::check_programs(repo.location(), &receipt, rows);
    rows.extend(git::check_git_hooks(repo, &receipt, level, intact.is_git_intact));
    if receipt.route == Route::Config {
        report.blind_spots.push("a git older than 2.54, such as one inside a GUI, which ignores hooks in config");
    }
    let (user_policy, agent_policy) = policies?;
    let clients =
        clients::check_clients(repo, &receipt, agent_policy.policy.on_failure, intact.is_agent_intact, report);
    Some(Installation {
        route: receipt.route,
        user_policy,
        agent_policy,
        are_git_hooks_intact: intact.is_git_intact,
        is_gate_intact: intact.is_agent_intact,
        clients,
    })
}

fn check_policies(repo: &Repo, rows: &mut Vec<Row>) -> Option<(EffectivePolicy, EffectivePolicy)> {
    let load = || -> Result<_> {
        Ok((EffectivePolicy::load(repo, Actor::Person)?, EffectivePolicy::load(repo, Actor::Agent)?))
    };
    let (user_policy, agent_policy) =
        load().map_err(|error| rows.push(Row::new("policy", CheckStatus::Broken, error))).ok()?;
    let mut detail = user_policy.describe_sources();
    if user_policy.sources != agent_policy.sources {
        detail = format!("people: {detail}; agents: {}", agent_policy.describe_sources());
    }
    rows.push(Row::new(
        "policy",
        CheckStatus::Proven,
        detail + &user_policy.note.as_ref().map(|note| format!("; {note}")).unwrap_or_default(),
    ));
    if let Some(unmet) = agent_policy.unmet_min_version.as_ref().or(user_policy.unmet_min_version.as_ref()) {
        rows.push(Row::new("minVersion", CheckStatus::Broken, unmet));
        rows.extend(unmet.ignored_keys.iter().map(|error| Row::unknown("ignored policy key", error)));
    }
    let check_trunks = || -> Result<_> {
        let (user_trunk, agent_trunk) = (
            text::quote_name(user_policy.resolve_trunk(repo)?.name),
            text::quote_name(agent_policy.resolve_trunk(repo)?.name),
        );
        let problem = (user_trunk != agent_trunk).then(|| {
            format!(
                "is {user_trunk} for people and {agent_trunk} for agents; commit the policy on trunk and {REPAIR_HINT}"
            )
        });
        Ok(Row::from_problems("trunk", Ok(Vec::from_iter(problem)), user_trunk))
    };
    rows.push(check_trunks().unwrap_or_else(|error| Row::unknown("trunk", &error)));
    let scan = |effective_policy, actor| {
        ContentScan::new(Some(repo), effective_policy, actor, ScanTrigger::Commit, &list_content_gates())
    };
    match scan(&agent_policy, Actor::Agent).and_then(|_| scan(&user_policy, Actor::Person)) {
        Ok(scan) => {
            rows.extend(scan.notes().iter().map(|note| Row::new("scan settings", CheckStatus::NotApplicable, note)))
        }
        Err(error) => rows.push(Row::new("scan settings", CheckStatus::Broken, error)),
    }
    let exclusions: BTreeSet<_> = [&user_policy, &agent_policy]
        .into_iter()
        .flat_map(|effective_policy| &effective_policy.policy.exclude)
        .map(|(gate, globs)| (gate, globs.to_string()))
        .collect();
    rows.extend(exclusions.iter().map(|(gate, paths)| {
        Row::new(format!("exclude.{gate}"), CheckStatus::NotApplicable, format!("the gate skips {paths}"))
    }));
    rows.extend(state::check_sequences(repo, &user_policy));
    Some((user_policy, agent_policy))
}
