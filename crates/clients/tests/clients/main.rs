//! Tests of the `gatepost-clients` library.

#![cfg(test)]

mod calls;
mod replies;
