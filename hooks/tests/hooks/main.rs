//! Tests of the `gatepost-hooks` library.

#![cfg(test)]

mod skipped_discard;
