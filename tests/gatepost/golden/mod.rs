//! The current build reads everything that version 0.2.0 stored. These tests use the binaries only, so that they are
//! independent of how the current build represents that state.

mod cases;
mod fixture;
mod stored_state;
mod upgrade;
