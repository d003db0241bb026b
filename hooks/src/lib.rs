//! Adapters: each parses one caller's protocol, runs the gates, and responds in that protocol.

pub mod agent;
mod attribution;
mod checkpoints;
pub mod client;
pub mod git;
mod log;
mod notifications;
mod rule_index;
pub mod skipped_discard;
