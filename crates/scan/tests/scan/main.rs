//! The scans, through their public interface.

mod ascii;
mod conflicts;
mod decoding;
mod fixing;
mod leak;
mod line_endings;
mod placeholders;
mod properties;
mod specifications;
mod support;
