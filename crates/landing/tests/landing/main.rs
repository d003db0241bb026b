//! Tests of the `gatepost-landing` library.

#![cfg(test)]

mod search;
#[cfg(unix)]
mod trunk;
