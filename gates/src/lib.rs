//! The gates, and the dispatchers that run them. Nothing here prints or implements a hook protocol.
//!
//! A gate takes an immutable context and returns findings. Each gate's rules are an enum that its `build_rule_test`
//! matches on, so a rule without a test does not compile.

// The gates, as listed in `gatepost_verdict::with_gate_list`.
pub mod ascii;
pub mod bypass;
pub mod checkout;
pub mod claim;
pub mod collision;
pub mod discard;
pub mod evidence;
pub mod hygiene;
pub mod leak;
pub mod placeholder;
pub mod process;
pub mod push;
pub mod rule;
pub mod scope;
pub mod secret;
pub mod sequence;
pub mod stage;
pub mod stash;
pub mod system;

// What gates receive and return. These modules import no gate.
pub mod content;
pub mod context;
mod gate;
mod output;
mod ownership;
mod prediction;
pub mod rule_engine;
pub mod rule_test;
mod target;

// What runs the gates.
pub mod dispatch;
mod registry;

pub use output::PredictedLoss;
