//! A process group whose leader, a watchdog, kills it when its stdin closes, and so even if gatepost is killed.

use std::io::{self, Write};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Child, Command, ExitStatus, Stdio};

/// The first input line sends SIGTERM, the second SIGKILL. At EOF instead of a second line, SIGKILL follows in 2 s.
const WATCHDOG_SCRIPT: &str =
    "trap '' HUP INT TERM TSTP TTIN TTOU; read -r _; kill -s TERM 0; read -r _ || sleep 2; kill -s KILL 0";

pub struct Group {
    watchdog: Child,
}

impl Group {
    pub fn start(mut command: Command) -> io::Result<(Self, Child)> {
        let mut watchdog = Command::new(gatepost_core::platform::get_shell_path());
        watchdog.args(["-c", WATCHDOG_SCRIPT]).current_dir("/").process_group(0);
        let group =
            Self { watchdog: watchdog.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn()? };
        let child = command.process_group(group.watchdog.id().cast_signed()).spawn()?;
        Ok((group, child))
    }

    pub fn request_termination(&mut self) {
        self.send(b"\n");
    }

    fn send(&mut self, lines: &[u8]) {
        // The write fails only if the command killed its own process group.
        let _ = self.watchdog.stdin.as_mut().map(|input| input.write_all(lines));
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        self.send(b"\n\n");
        let _ = self.watchdog.wait();
    }
}

pub fn was_interrupted(status: ExitStatus) -> bool {
    const HUP_INT_KILL_TERM: [i32; 4] = [1, 2, 9, 15];
    // A shell exits with 128 + N if signal N terminated its last command.
    let signal = status.signal().or(status.code().map(|code| code - 128));
    signal.is_some_and(|signal| HUP_INT_KILL_TERM.contains(&signal))
}
