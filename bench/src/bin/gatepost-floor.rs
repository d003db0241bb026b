//! The baseline (the "floor" in the tables): a Rust program that does nothing.

fn main() {}
