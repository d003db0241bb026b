//! Tests of the `gatepost-core` library.

#![cfg(test)]

mod error;
mod lines;
mod platform;
mod record;
mod text;
