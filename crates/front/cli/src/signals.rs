//! Ctrl-C and SIGTERM.

use std::io::{self, Write};

use anyhow::{Context, Result};
use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::iterator::Signals;

/// A run is safe to kill at any moment, so there is nothing to wait for or tidy up.
pub(crate) fn say_how_to_resume() -> Result<()> {
    let mut signals = Signals::new([SIGINT, SIGTERM]).context("cannot listen for signals")?;
    std::thread::spawn(move || {
        signals.forever().next();
        // The lock is never given back, so no progress line can follow the message.
        let mut stderr = io::stderr().lock();
        writeln!(stderr, "\nerror: interrupted; finished work is kept, so run the same command again to resume").ok();
        signal_hook::low_level::exit(1);
    });
    Ok(())
}
