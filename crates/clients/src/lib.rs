//! The agent clients. Each has a module in `client/` that implements [`Adapter`] and [`Simulator`], and a variant in
//! [`Client`].
//!
//! Other crates see client-neutral types: an [`Event`] with its [`Payload`] and [`Call`] in, a [`Reply`] out.

pub mod actor;
mod adapter;
pub mod call;
mod client;
mod event;
mod payload;
pub mod process_owner;
mod reply;
pub mod sandbox;
pub mod settings;
mod simulator;

pub use adapter::{
    Adapter, DisablingSetting, Layout, Profile, SETUP_TIMEOUT_SECONDS, SettingsCoverage, TIMEOUT_SECONDS,
};
pub use call::{Call, Dialect, ShellCommand};
pub use client::Client;
pub use event::Event;
pub use payload::Payload;
pub use reply::{Decision, Reply};
pub use simulator::Simulator;
