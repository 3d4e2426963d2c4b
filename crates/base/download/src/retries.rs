//! Trying a request again while its server is busy or away.

use std::io::{self, Write};
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant, SystemTime};

use anyhow::{Error, Result, ensure};
use ureq::http::HeaderMap;

/// Why an attempt failed. `wait` is what the server asked for.
pub enum Failure {
    /// 429: the server is there, and wants fewer requests.
    Limited { error: Error, wait: Option<Duration> },
    /// The server may have stopped.
    Outage { error: Error, wait: Option<Duration> },
    /// No other attempt would succeed.
    Lasting(Error),
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::Lasting(error)
    }
}

/// When to give up.
#[derive(Clone, Copy)]
pub struct Patience {
    pub retries: u32,
    /// Unless the server asks for another, the wait starts at a second and doubles up to this.
    pub longest_back_off: Duration,
    /// A server that asks for more is not waited for.
    pub longest_wait: Duration,
    /// What the user can do afterwards. The message adds when.
    pub advice: &'static str,
}

/// The requests to one server. Threads that share it wait together.
pub struct Retries {
    patience: Patience,
    paused_until: Mutex<Instant>,
    successes: AtomicU64,
}

impl Retries {
    pub fn new(patience: Patience) -> Self {
        Self { patience, paused_until: Mutex::new(Instant::now()), successes: AtomicU64::new(0) }
    }

    /// `attempt` is told how often it has failed so far.
    pub fn run<T>(&self, attempt: impl Fn(u32) -> Result<T, Failure>) -> Result<T> {
        let Patience { retries, longest_back_off, longest_wait, advice } = self.patience;
        let mut failures = 0;
        loop {
            let pause = self.paused_until().saturating_duration_since(Instant::now());
            let successes = self.successes.load(SeqCst);
            std::thread::sleep(pause);
            let (error, wait) = match attempt(failures) {
                Ok(reply) => {
                    self.successes.fetch_add(1, SeqCst);
                    return Ok(reply);
                }
                Err(Failure::Lasting(error)) => return Err(error),
                Err(Failure::Outage { error, wait }) => (error, wait),
                Err(Failure::Limited { error, wait }) => {
                    // While other requests get through, this one has only been unlucky.
                    if self.successes.load(SeqCst) > successes {
                        failures = 0;
                    }
                    (error, wait)
                }
            };
            ensure!(failures < retries, "{error:#}, after {failures} retries; {advice} when it is back");
            let wait = wait.unwrap_or(Duration::from_secs(2u64.saturating_pow(failures)).min(longest_back_off));
            ensure!(wait <= longest_wait, "{error:#}, and asks for a wait of {} s; {advice} then", wait.as_secs());
            self.pause(wait, &error);
            failures += 1;
        }
    }

    /// Of the threads that fail together, only the first says so.
    fn pause(&self, wait: Duration, cause: &Error) {
        let now = Instant::now();
        let mut paused_until = self.paused_until();
        // A server that has been answering, and asks for no wait, is not worth a note.
        if *paused_until <= now && !(wait.is_zero() && self.successes.load(SeqCst) > 0) {
            writeln!(io::stderr(), "note: {cause:#}; trying again in {:.0} s", wait.as_secs_f64().ceil()).ok();
        }
        *paused_until = (now + wait).max(*paused_until);
    }

    fn paused_until(&self) -> MutexGuard<'_, Instant> {
        self.paused_until.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// From `Retry-After`, or the Hub's `RateLimit: "resolvers";r=0;t=55`, where `r` is the requests that are left.
pub(crate) fn requested_wait(headers: &HeaderMap) -> Option<Duration> {
    let header = |name: &str| headers.get(name)?.to_str().ok();
    let until_reset = || {
        let limit = header("RateLimit")?;
        let number = |name: &str| limit.split(';').find_map(|part| part.trim().strip_prefix(name)?.parse::<u64>().ok());
        number("t=").filter(|_| number("r=") == Some(0)).map(Duration::from_secs)
    };
    header("Retry-After").and_then(|value| wait(value, SystemTime::now())).or_else(until_reset)
}

/// `Retry-After` gives either seconds or a date.
fn wait(value: &str, now: SystemTime) -> Option<Duration> {
    match value.trim().parse() {
        Ok(seconds) => Duration::try_from_secs_f64(seconds).ok(),
        Err(_) => Some(httpdate::parse_http_date(value).ok()?.duration_since(now).unwrap_or_default()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_wait_is_read_from_seconds_or_a_date() {
        let now = SystemTime::UNIX_EPOCH + Duration::from_secs(60);
        assert_eq!(wait("1.5", now), Some(Duration::from_millis(1_500)));
        assert_eq!(wait("Thu, 01 Jan 1970 00:01:30 GMT", now), Some(Duration::from_secs(30)));
        assert_eq!(wait("Thu, 01 Jan 1970 00:00:30 GMT", now), Some(Duration::ZERO));
        assert_eq!([wait("-1", now), wait("soon", now), wait("inf", now)], [None; 3]);
    }
}
