//! `gatepost plan check`.

use std::path::PathBuf;

use gatepost_clients::actor;
use gatepost_console as console;
use gatepost_core::{Result, text};
use gatepost_evidence::plan::{self, Assessment, Status};
use gatepost_policy::EffectivePolicy;
use gatepost_verdict::Exit;

use super::{open_current_repo, report_problems};

#[derive(clap::Subcommand)]
pub enum Plan {
    /// Check whether a plan is feasible, without running anything
    Check {
        /// JSON: steps with id, dependsOn, allowedWrites, checks and outputs
        file: PathBuf,
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
}

impl Plan {
    pub fn run(self) -> Result<Exit> {
        let Self::Check { file, json } = self;
        let (plan, repo) = (plan::Plan::read(&file)?, open_current_repo()?);
        let assessment =
            Assessment::from_plan(&plan, &repo, &EffectivePolicy::load(&repo, actor::detect_actor(repo.location()))?)?;
        if json {
            console::print_json(&assessment)?;
        } else {
            assessment.findings.iter().for_each(console::print_stdout);
            let counts = [Status::Pass, Status::Unverified, Status::Blocked];
            let counts = counts.map(|status| format!("{} {status}", assessment.count(status)));
            console::print_stdout(format_args!(
                "{}: {}",
                text::format_count(plan.steps.len(), "step"),
                counts.join(", ")
            ));
        }
        report_problems(&assessment.unknown);
        Ok(assessment.exit_status())
    }
}
