//! Progress on stderr: a bar with an ETA on a terminal, and plain lines anywhere else.

use std::io::{IsTerminal, Write};
use std::sync::{Mutex, MutexGuard};
use std::time::{Duration, Instant};

use distract_library::{Progress, Reporter, Stage, harmless};
use indicatif::{HumanDuration, ProgressBar, ProgressState, ProgressStyle};

const LOG_INTERVAL: Duration = Duration::from_secs(10);

pub(crate) struct Terminal(Mutex<Current>);

struct Current {
    stage: &'static str,
    /// Hidden when stderr is not a terminal, but still counting.
    bar: ProgressBar,
    begun: Instant,
    last_line: Instant,
    done_at_start: u64,
}

/// From the mean rate so far. Samples finish in bursts, so a recent rate would swing wildly.
fn remaining(elapsed: Duration, done_at_start: u64, done: u64, total: u64) -> String {
    let done_since = done.saturating_sub(done_at_start);
    if done_since == 0 {
        return "ETA unknown".into();
    }
    let left = total.saturating_sub(done);
    format!("ETA {:#}", HumanDuration(elapsed.mul_f64(left as f64 / done_since as f64)))
}

impl Terminal {
    pub(crate) fn new() -> Self {
        Self(Mutex::new(Current::new("")))
    }

    fn current(&self) -> MutexGuard<'_, Current> {
        self.0.lock().unwrap_or_else(|poisoned| poisoned.into_inner())
    }
}

impl Current {
    fn new(stage: &'static str) -> Self {
        let now = Instant::now();
        Self { stage, bar: ProgressBar::hidden(), begun: now, last_line: now, done_at_start: 0 }
    }

    fn line(&self, text: &str) {
        // Progress that cannot be shown is no reason to stop the work.
        self.bar.suspend(|| writeln!(std::io::stderr(), "{}", harmless(text)).ok());
    }
}

impl Progress for Terminal {
    fn start(&self, done: u64, total: Option<u64>) {
        let mut current = self.current();
        if done > 0 {
            current.line(&format!("{}: resuming, with {done} samples already done", current.stage));
        }
        let template = match total {
            Some(_) => "{prefix:9} [{bar:30}] {pos}/{len} samples, {elapsed}, {remaining}",
            None => "{prefix:9} {spinner} {pos} records, {elapsed}",
        };
        let eta = move |state: &ProgressState, out: &mut dyn std::fmt::Write| {
            out.write_str(&remaining(state.elapsed(), done, state.pos(), state.len().unwrap_or(0))).ok();
        };
        let style = ProgressStyle::with_template(template).expect("the template is valid");
        let bar =
            total.map_or_else(ProgressBar::no_length, ProgressBar::new).with_prefix(current.stage).with_position(done);
        current.bar = bar.with_style(style.with_key("remaining", eta).progress_chars("=> "));
        current.done_at_start = done;
        if std::io::stderr().is_terminal() {
            current.bar.enable_steady_tick(Duration::from_millis(250));
        }
    }

    fn advance(&self, samples: u64) {
        let mut current = self.current();
        current.bar.inc(samples);
        if current.bar.is_hidden() && current.last_line.elapsed() >= LOG_INTERVAL {
            current.last_line = Instant::now();
            let Current { stage, bar, done_at_start, .. } = &*current;
            let done = bar.position();
            let line = match bar.length() {
                Some(total) => {
                    let eta = remaining(bar.elapsed(), *done_at_start, done, total);
                    format!("{stage}: {done}/{total} samples, {eta}")
                }
                None => format!("{stage}: {done} records"),
            };
            current.line(&line);
        }
    }

    fn note(&self, message: &str) {
        self.current().line(&format!("note: {message}"));
    }

    fn warn(&self, message: &str) {
        self.current().line(&format!("warning: {message}"));
    }
}

impl Reporter for Terminal {
    fn up_to_date(&self, stage: Stage) {
        self.current().line(&format!("{stage}: up to date"));
    }

    fn begin(&self, stage: Stage, reason: Option<&str>) {
        let mut current = self.current();
        *current = Current::new(stage.as_str());
        match reason {
            Some(reason) => current.line(&format!("{stage}: running ({reason})")),
            // On a terminal, the bar says as much.
            None if std::io::stderr().is_terminal() => {}
            None => current.line(&format!("{stage}: running")),
        }
    }

    fn end(&self) {
        let current = self.current();
        current.bar.finish_and_clear();
        current.line(&format!("{}: done in {:.1} s", current.stage, current.begun.elapsed().as_secs_f64()));
    }
}
