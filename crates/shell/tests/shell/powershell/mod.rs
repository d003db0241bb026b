//! The PowerShell dialect. `pwsh` is the oracle.

mod against_pwsh;
mod language;
mod limits;
mod ordinary;
