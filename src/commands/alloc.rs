//! `gatepost alloc`.

use gatepost_console as console;
use gatepost_coord::numbers::NumberAllocator;
use gatepost_core::{Error, Result, text};
use gatepost_policy::Number;
use gatepost_verdict::Exit;

use super::{CommandContext, parse_note};

#[derive(clap::Args)]
pub struct Alloc {
    /// The name of a sequence in the policy
    kind: String,
    /// A description of what the number is for, visible to others
    #[arg(long, value_parser = parse_note, allow_hyphen_values = true)]
    title: Option<String>,
    /// Allocate exactly this number, for an existing file; exit 1 if it is taken
    #[arg(long, value_name = "N")]
    number: Option<u64>,
}

impl Alloc {
    pub fn run(self) -> Result<Exit> {
        let context = CommandContext::open()?;
        super::require_writable_state(context.repo.location())?;
        let sequences = &context.effective_policy.policy.sequences;
        let Some((name, sequence)) = sequences.iter().find(|(name, _)| name.as_str().eq_ignore_ascii_case(&self.kind))
        else {
            let sequence_names: Vec<_> = sequences.keys().map(|name| name.as_str()).collect();
            let hint = if sequence_names.is_empty() {
                "add one under \"sequences\"".to_owned()
            } else {
                format!("it has {}", sequence_names.join(", "))
            };
            let origin = context.effective_policy.describe_sources();
            return Err(Error::usage(format!(
                "the policy ({origin}) has no sequence {}",
                text::quote_name(&self.kind)
            ))
            .hint(hint));
        };
        let (allocator, title) =
            (NumberAllocator::new(&context.repo, &context.effective_policy, name, sequence), self.title.as_deref());
        let number = self.number.map_or_else(|| allocator.allocate_next(title), |requested| Ok(Number(requested)))?;
        if self.number.is_some()
            && let Err(reason) = allocator.allocate_exact(number, title)?
        {
            let (number, name) = (sequence.format_number(number), name.as_str());
            console::print_stderr(format_args!("gatepost: {number} is taken: {reason}\nnext: gatepost alloc {name}"));
            return Ok(Exit::Refused);
        }
        console::print_stdout(sequence.format_number(number));
        Ok(Exit::Clean)
    }
}
