//! A child process that cannot outlive us.

use std::io;
use std::path::Path;
use std::process::{Child, Command, ExitStatus};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};

/// A manifest's command, to be run in the manifest's folder. No shell is involved.
pub fn command(words: &[String], folder: &Path) -> Result<Command> {
    let (program, arguments) = words.split_first().context("the command is empty")?;
    let mut command = if program.contains('/') { Command::new(folder.join(program)) } else { Command::new(program) };
    command.args(arguments).current_dir(folder);
    Ok(command)
}

/// A child, and whatever it starts, killed when this is dropped or our process ends in any way.
#[derive(Debug)]
pub struct Supervised {
    pub child: Child,
    /// Dropped after `child` is dealt with.
    _watchdog: Option<Watchdog>,
}

impl Supervised {
    pub fn spawn(command: &mut Command) -> Result<Self> {
        let watchdog = Watchdog::watch(command).context("cannot start sh, which watches over child processes")?;
        let child = command.spawn().with_context(|| format!("cannot start {}", command.get_program().display()))?;
        Ok(Self { child, _watchdog: watchdog })
    }

    /// The exit status, if the child ends within the time.
    pub fn wait_for(&mut self, time: Duration) -> Option<ExitStatus> {
        let start = Instant::now();
        loop {
            match self.child.try_wait() {
                Ok(None) if start.elapsed() < time => std::thread::sleep(Duration::from_millis(2)),
                status => return status.ok().flatten(),
            }
        }
    }
}

impl Drop for Supervised {
    fn drop(&mut self) {
        self.child.kill().ok();
        self.child.wait().ok();
    }
}

/// The leader of the child's process group: a shell that waits on a pipe from us, and kills the group when the pipe
/// closes. The system closes it even after `kill -9`, which no signal handler could act on.
#[derive(Debug)]
struct Watchdog(Child);

impl Watchdog {
    #[cfg(unix)]
    fn watch(command: &mut Command) -> io::Result<Option<Self>> {
        use std::os::unix::process::CommandExt;
        use std::process::Stdio;

        let mut shell = Command::new("/bin/sh");
        shell.args(["-c", "read -r line; kill -s KILL 0"]).process_group(0);
        let watchdog = shell.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn()?;
        command.process_group(watchdog.id() as i32);
        Ok(Some(Self(watchdog)))
    }

    #[cfg(not(unix))]
    fn watch(_command: &mut Command) -> io::Result<Option<Self>> {
        Ok(None)
    }
}

impl Drop for Watchdog {
    fn drop(&mut self) {
        // Waiting closes its pipe first.
        self.0.wait().ok();
    }
}
