//! A process tree, which `taskkill` can find only while the root process is running.

use std::io;
use std::process::{Child, Command, ExitStatus};

pub struct Group {
    root: u32,
}

impl Group {
    pub fn start(mut command: Command) -> io::Result<(Self, Child)> {
        let child = command.spawn()?;
        Ok((Self { root: child.id() }, child))
    }

    pub fn request_termination(&mut self) {
        let _ = Command::new("taskkill").args(["/T", "/F", "/PID", &self.root.to_string()]).output();
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        self.request_termination();
    }
}

pub fn was_interrupted(status: ExitStatus) -> bool {
    const CONTROL_C_EXIT: u32 = 0xC000_013A;
    status.code() == Some(CONTROL_C_EXIT.cast_signed())
}
