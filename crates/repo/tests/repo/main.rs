//! Tests of the `gatepost-repo` library.

#![cfg(test)]

mod changes;
mod merge_bases;
mod refs;
mod uncommitted;
