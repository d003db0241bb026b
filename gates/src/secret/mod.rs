//! The `secret` gate keeps credentials out of the model's context and out of what an agent publishes.
//!
//! After an error the call proceeds, with a notice. It cannot predict what scripts and compiled programs print,
//! and reports a credential in their output afterwards.

mod disclosure;
mod protection;
mod rule_tests;
mod search;

pub use disclosure::{find_in_output, list_scan_paths};
use gatepost_core::paths::{self, RepoPath};
use gatepost_core::{Result, text};
use gatepost_repo::state::StateDirectory;
use gatepost_scan::Text;
use gatepost_scan::leak::{self, Leak};
use gatepost_shell::Publication;
use gatepost_shell::read::FileRead;
use gatepost_verdict::{Gate, RuleId, Severity};
use strum::VariantArray;

use crate::context::GateContext;
use crate::gate::{AgentEvent, GateChecks};
use crate::output::{GateOutput, PendingFinding};
use crate::rule_test::{Policies, RuleTest};

#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::VariantArray, strum::IntoStaticStr)]
#[strum(serialize_all = "kebab-case")]
pub enum Rule {
    Read,
    Publish,
    Exposed,
}

impl Rule {
    pub fn id(self) -> RuleId {
        RuleId::new(Gate::Secret, self)
    }
}

pub(crate) struct SecretGate;

impl GateChecks for SecretGate {
    fn may_report_read(&self, _state: &StateDirectory, read: &FileRead) -> bool {
        let is_clean = |file: FileRead| disclosure::find_printed(&file, read).is_ok_and(|leaks| leaks.is_empty());
        !search::list_files(read).into_iter().all(|file| file.is_ok_and(is_clean))
    }

    fn check_file_read(&self, context: &GateContext, read: &FileRead) -> GateOutput {
        GateOutput::collect(|output| {
            for file in search::list_files(read) {
                let file = file?;
                let leaks = disclosure::find_printed(&file, read)?;
                if !leaks.is_empty() && protection::is_protected(context, &file, read.search.as_ref())? {
                    output.add_finding(Severity::Deny, build_read_finding(context, &file, &leaks));
                }
            }
            Ok(())
        })
    }

    fn check_event(&self, _context: &GateContext, event: AgentEvent) -> GateOutput {
        match event {
            AgentEvent::Publication(publication) => {
                GateOutput::collect(|output| check_publication(output, publication))
            }
            AgentEvent::CredentialsInOutput(leaks) => GateOutput::collect(|output| {
                output.one_time_notes.extend(leaks.iter().map(|leak| {
                    let message = format!("a credential reached the model, and should be rotated: {}", leak.message);
                    let finding = PendingFinding::for_command(Rule::Exposed.id(), "tool output", message);
                    (format!("exposed {}", leak.rule).into_bytes(), finding.into_finding(Severity::Note))
                }));
                Ok(())
            }),
            _ => GateOutput::default(),
        }
    }

    fn build_rule_tests(&self, _: &Policies) -> Vec<RuleTest> {
        Rule::VARIANTS.iter().copied().map(rule_tests::build_rule_test).collect()
    }
}

fn build_read_finding(context: &GateContext, file: &FileRead, leaks: &[Leak]) -> PendingFinding {
    let root = context.repo.location().root.as_deref();
    let path = root.and_then(|root| RepoPath::from_absolute(root, &file.requested_path));
    let path = path.unwrap_or_else(|| RepoPath::new(paths::to_bytes(&file.requested_path)));
    let descriptions: Vec<_> = leaks.iter().map(|leak| format!("{} on line {}", leak.message, leak.line)).collect();
    let message = format!(
        "the output would have a credential: {}. Print a masked copy instead. To change the file, use `sed -i` or `>>`, or read \
         only the other lines and then edit them",
        text::format_truncated_list(&descriptions, 3)
    );
    PendingFinding::for_path(Rule::Read.id(), &path, message)
        .with_suggested_command(format!("gatepost redact {}", text::quote_shell_path(&file.requested_path)))
}

fn check_publication(output: &mut GateOutput, Publication { command, text, reads }: &Publication) -> Result<()> {
    let mut report = |leaks: Vec<Leak>, source: &str| {
        for leak in leaks {
            let message = format!("{source} has a credential: {}; remove or mask it before publishing", leak.message);
            output.add_finding(Severity::Deny, PendingFinding::for_command(Rule::Publish.id(), command, message));
        }
    };
    report(leak::find_credentials(b"", &Text::decode(text)), "the text");
    for read in reads {
        for file in search::list_files(read) {
            let file = file?;
            report(disclosure::find_printed(&file, read)?, &text::format_path(&file.requested_path));
        }
    }
    Ok(())
}
