//! Tests of the `gatepost-gates` library. They call the dispatchers directly, without installed hooks.

#![cfg(test)]

mod command_corpus;
mod content;
mod destructive_commands;
mod discard;
mod exceptions;
mod hygiene;
mod markers;
mod support;
