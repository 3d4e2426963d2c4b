//! A task on its own thread, as Python sees it.

use std::num::NonZeroUsize;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::mpsc::{Receiver, Sender, channel};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use anyhow::{Context, Result};
use distract_library::{ManifestError, message};
use pyo3::prelude::*;
use serde_json::Value;

use crate::link::{Event, FAILED, Link, locked};
use crate::tasks::Task;

/// How long Python waits for an event before it looks for Ctrl-C.
const PATIENCE: Duration = Duration::from_millis(50);
/// As much as the command line's main thread has.
const STACK_BYTES: usize = 8 << 20;

#[pyclass(frozen, module = "distract._native")]
pub(crate) struct Job {
    link: Arc<Link>,
    events: Mutex<Receiver<Event>>,
    replies: Sender<String>,
}

#[pymethods]
impl Job {
    /// Starts a task, which is given as JSON.
    #[new]
    fn new(task: String, threads: Option<NonZeroUsize>) -> PyResult<Self> {
        let (event_sender, events) = channel();
        let (replies, reply_receiver) = channel();
        let link = Arc::new(Link::new(event_sender, reply_receiver));
        let own_link = Arc::clone(&link);
        std::thread::Builder::new().name("distract".into()).spawn(move || {
            let outcome = catch_unwind(AssertUnwindSafe(|| perform(&task, threads, &own_link)));
            // Only now, so that whoever learns of the end finds the run's lock free.
            own_link.send(last_event(outcome));
        })?;
        Ok(Self { link, events: Mutex::new(events), replies })
    }

    /// The next event, as JSON. It never waits for long: with no other news, it says how far the work has advanced.
    fn next_event(&self, python: Python<'_>) -> String {
        python.detach(|| {
            let event = locked(&self.events).recv_timeout(PATIENCE).unwrap_or_else(|_| self.link.take_advance());
            serde_json::json!(event).to_string()
        })
    }

    /// Answers the last `predict` or `count` event, with JSON.
    fn reply(&self, reply: String) {
        self.replies.send(reply).ok();
    }

    /// Says, in place of a reply, that the function has raised an exception. The task then fails.
    fn fail(&self) {
        self.replies.send(FAILED.into()).ok();
    }

    /// Has the task end as soon as it can.
    fn stop(&self) {
        self.link.stop();
        // It may be waiting for a reply.
        self.replies.send(String::new()).ok();
    }

    /// Whether the task has ended. Its remaining events are thrown away.
    fn wait_for_end(&self, python: Python<'_>) -> bool {
        python.detach(|| {
            let events = locked(&self.events);
            while !self.link.has_ended() && events.recv_timeout(PATIENCE).is_ok() {}
            self.link.has_ended()
        })
    }
}

fn perform(task: &str, threads: Option<NonZeroUsize>, link: &Arc<Link>) -> Result<Value> {
    let task: Task = serde_json::from_str(task).map_err(|error| ManifestError(format!("a wrong argument: {error}")))?;
    // A pool of its own leaves no thread behind in the user's process, which may fork.
    let pool = rayon::ThreadPoolBuilder::new().stack_size(STACK_BYTES);
    let pool = pool.num_threads(threads.map_or(0, NonZeroUsize::get)).build();
    pool.context("cannot start the threads; lower jobs")?.install(|| task.perform(link))
}

fn last_event(outcome: std::thread::Result<Result<Value>>) -> Event {
    match outcome {
        Ok(Ok(result)) => Event::Done { result },
        Ok(Err(error)) => Event::Failed { message: message(&error), is_wrong_call: error.is::<ManifestError>() },
        // No one reads this after a stop.
        Err(panic) => {
            let cause = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
            let message = format!("a bug in distract: {}", cause.unwrap_or("it panicked"));
            Event::Failed { message, is_wrong_call: false }
        }
    }
}
