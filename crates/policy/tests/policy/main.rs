//! Tests of the `gatepost-policy` library.

#![cfg(test)]

mod definitions;
mod invalid_keys;
mod min_version;
mod policy;
mod rules;
