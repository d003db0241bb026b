//! The rows of the system's process and socket tables. `gatepost-coord` reads them.

use std::time::Duration;

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct ProcessDetails {
    pub pid: u32,
    pub parent_pid: u32,
    /// The process group, the session and the effective user. `None` if the system does not report one.
    pub group_id: Option<u32>,
    pub session_id: Option<u32>,
    pub user_id: Option<u32>,
    /// In a platform-specific unit.
    pub start_time: u64,
    pub age: Duration,
    /// The program's name. Linux truncates it to 15 bytes.
    pub name: String,
    /// The program and its arguments. Empty if the system does not show them.
    pub arguments: Vec<String>,
}

impl ProcessDetails {
    /// The arguments joined by spaces, or else the name.
    pub fn to_command_line(&self) -> String {
        if self.arguments.is_empty() { self.name.clone() } else { self.arguments.join(" ") }
    }

    /// The name without the `.exe` that it has on Windows.
    pub fn name_stem(&self) -> &str {
        self.name.strip_suffix(".exe").unwrap_or(&self.name)
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Protocol {
    Tcp,
    Udp,
}

/// An IP socket that the process `pid` has open.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Socket {
    pub pid: u32,
    pub protocol: Protocol,
    pub local_port: u16,
    /// `None` if the socket is not connected, or the system does not report the port.
    pub remote_port: Option<u16>,
    pub is_listening: bool,
}
