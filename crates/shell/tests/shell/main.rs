//! The tests of `gatepost-shell`, through its public interface. Bash, pwsh and git are the oracles.
#![cfg(unix)]
#![allow(clippy::unwrap_used)]

mod against_bash;
mod against_git;
mod changes;
mod commands;
mod context;
mod git;
mod language;
mod limits;
mod ordinary;
mod powershell;
mod processes;
mod reads;
mod writers;
