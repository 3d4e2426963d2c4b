//! The side that asks.

use std::collections::VecDeque;
use std::io::{BufRead, BufReader, Read, Write};
use std::process::{ChildStderr, ChildStdin, ChildStdout, Command, Stdio};
use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender, channel, sync_channel};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, bail, ensure};
use distract_core::{Answer, Labels, Model, Query, excerpt};
use serde::de::DeserializeOwned;

use crate::protocol::Supervised;
use crate::protocol::messages::{Hello, ReceivedAnswer, Request, Response, VERSION};

const MAX_LINE_BYTES: u64 = 64 << 20;
const STDERR_BYTES: usize = 4_096;
const STDERR_LINES: usize = 15;
/// How long a child has to finish by itself once its input is closed.
const GRACE: Duration = Duration::from_secs(2);

/// A model in a child process.
pub struct ChildModel {
    connection: Connection,
    hello: Hello,
}

/// The pipes, each served by a thread, so that a child that stops reading or writing cannot block us.
struct Connection {
    process: Supervised,
    timeout: Duration,
    requests: Option<Sender<Vec<u8>>>,
    lines: Receiver<Vec<u8>>,
    stderr: StderrTail,
}

/// The last bytes that a child wrote to stderr.
struct StderrTail {
    bytes: Arc<Mutex<VecDeque<u8>>>,
    /// Disconnects when stderr has been read to its end.
    ended: Receiver<()>,
}

impl ChildModel {
    /// Starts the child and waits for its first line. `timeout` applies to that, and to each batch.
    pub fn start(mut command: Command, timeout: Duration) -> Result<Self> {
        let mut connection =
            Connection::open(&mut command, timeout).map_err(|error| anyhow!("{error:#}; check model.command"))?;
        let hello = connection.receive::<Hello>("{\"protocol\": 1, \"model\": \"NAME\"}").and_then(|hello| {
            ensure!(hello.protocol == VERSION, "it speaks protocol {}, and we speak {VERSION}", hello.protocol);
            Ok(hello)
        });
        let hello = hello.map_err(|error| connection.explain(error)).context("model.command did not start")?;
        Ok(Self { connection, hello })
    }

    /// What the child calls its model.
    pub fn name(&self) -> &str {
        &self.hello.model
    }

    /// What the child wants its user to be told.
    pub fn warnings(&self) -> &[String] {
        &self.hello.warnings
    }

    fn exchange(&mut self, queries: &[Query<'_>]) -> Result<Vec<Answer>> {
        // An answer that was sent twice would otherwise be taken for the next one.
        if let Some(line) = self.connection.lines.try_iter().find(|line| !line.trim_ascii().is_empty()) {
            bail!("it wrote `{}` without being asked; only answers may go to stdout, so log to stderr", shown(&line));
        }
        let mut request = serde_json::to_vec(&Request { queries })?;
        request.push(b'\n');
        // If the child has gone, receiving says how.
        if let Some(requests) = &self.connection.requests {
            requests.send(request).ok();
        }
        let response: Response<Vec<ReceivedAnswer>> = self.connection.receive("{\"answers\": [...]}")?;
        let labels = self.hello.labels();
        let answers = response.answers.into_iter().map(|answer| answer.check(&labels)).collect::<Result<Vec<_>>>()?;
        Answer::check(queries, &answers)?;
        Ok(answers)
    }
}

impl Model for ChildModel {
    fn answer(&mut self, queries: &[Query<'_>]) -> Result<Vec<Answer>> {
        self.exchange(queries).map_err(|error| self.connection.explain(error))
    }

    fn labels(&self) -> Labels {
        self.hello.labels()
    }
}

/// For lending the child to what wraps a model.
impl Model for &mut ChildModel {
    fn answer(&mut self, queries: &[Query<'_>]) -> Result<Vec<Answer>> {
        ChildModel::answer(self, queries)
    }

    fn labels(&self) -> Labels {
        ChildModel::labels(self)
    }
}

impl Connection {
    fn open(command: &mut Command, timeout: Duration) -> Result<Self> {
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut process = Supervised::spawn(command)?;
        let requests = write_in_background(process.child.stdin.take().context("it has no stdin")?);
        let lines = read_in_background(process.child.stdout.take().context("it has no stdout")?);
        let stderr = StderrTail::follow(process.child.stderr.take().context("it has no stderr")?);
        Ok(Self { process, timeout, requests: Some(requests), lines, stderr })
    }

    fn receive<T: DeserializeOwned>(&mut self, expected: &str) -> Result<T> {
        const POLL: Duration = Duration::from_millis(200);
        let start = Instant::now();
        let line = loop {
            // Polling notices a child that has died while a process of its own keeps the pipe open.
            let exited = self.process.wait_for(Duration::ZERO);
            match self.lines.recv_timeout(POLL) {
                Ok(line) if !line.trim_ascii().is_empty() => break line,
                Err(error) if error == RecvTimeoutError::Disconnected || exited.is_some() => {
                    match self.process.wait_for(GRACE) {
                        Some(status) => bail!("it ended ({status}) without answering"),
                        None => bail!("it closed its stdout without answering"),
                    }
                }
                _ => ensure!(
                    start.elapsed() < self.timeout,
                    "it timed out, with no answer in {} s; flush stdout after each line, or raise model.timeout",
                    self.timeout.as_secs()
                ),
            }
        };
        serde_json::from_slice(&line).map_err(|error| {
            if is_about_non_finite_number(&line, &error) {
                return anyhow!("it gave NaN or infinity as a score; a score must be a probability in 0..1");
            }
            anyhow!(
                "it wrote `{}` where {expected} was due ({error}); only the protocol may go to stdout, so log to stderr",
                shown(&line)
            )
        })
    }

    /// Stops the child, and adds the end of its stderr to an error.
    fn explain(&mut self, error: anyhow::Error) -> anyhow::Error {
        self.process.child.kill().ok();
        let tail = self.stderr.last_lines();
        if tail.is_empty() { error } else { anyhow!("{error:#}\nthe end of its stderr:{tail}") }
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        self.requests = None;
        self.process.wait_for(GRACE);
    }
}

impl StderrTail {
    fn follow(mut stderr: ChildStderr) -> Self {
        let bytes = Arc::new(Mutex::new(VecDeque::new()));
        let (still_reading, ended) = channel();
        let tail = Arc::clone(&bytes);
        thread::spawn(move || {
            let mut buffer = [0; STDERR_BYTES];
            while let Ok(length @ 1..) = stderr.read(&mut buffer)
                && let Ok(mut tail) = tail.lock()
            {
                tail.extend(&buffer[..length]);
                let excess = tail.len().saturating_sub(STDERR_BYTES);
                tail.drain(..excess);
            }
            drop(still_reading);
        });
        Self { bytes, ended }
    }

    /// Each on a new line, indented. Waits a moment for what a dying child still has to say.
    fn last_lines(&self) -> String {
        self.ended.recv_timeout(Duration::from_millis(500)).ok();
        let bytes: Vec<u8> = self.bytes.lock().map(|tail| tail.iter().copied().collect()).unwrap_or_default();
        let text = String::from_utf8_lossy(&bytes);
        let lines: Vec<_> = text.split(['\n', '\r']).filter(|line| !line.trim().is_empty()).collect();
        let last = &lines[lines.len().saturating_sub(STDERR_LINES)..];
        last.iter().map(|line| format!("\n  {}", excerpt(line, 300))).collect()
    }
}

/// The child's stdin closes when the sender is dropped.
fn write_in_background(mut stdin: ChildStdin) -> Sender<Vec<u8>> {
    let (requests, to_send) = channel::<Vec<u8>>();
    thread::spawn(move || to_send.iter().try_for_each(|request| stdin.write_all(&request)));
    requests
}

fn read_in_background(stdout: ChildStdout) -> Receiver<Vec<u8>> {
    let (received, lines) = sync_channel(1);
    thread::spawn(move || {
        let mut stdout = BufReader::new(stdout);
        loop {
            let mut line = Vec::new();
            let Ok(1..) = stdout.by_ref().take(MAX_LINE_BYTES).read_until(b'\n', &mut line) else { return };
            if received.send(line).is_err() {
                return;
            }
        }
    });
    lines
}

/// Python writes `NaN` and `Infinity`, which are not JSON.
fn is_about_non_finite_number(line: &[u8], error: &serde_json::Error) -> bool {
    let rest = line.get(error.column().saturating_sub(2)..).unwrap_or_default();
    let word = String::from_utf8_lossy(&rest[..rest.len().min(12)]);
    line.starts_with(b"{") && (word.contains("NaN") || word.contains("Infinity"))
}

fn shown(line: &[u8]) -> String {
    let start = String::from_utf8_lossy(&line[..line.len().min(1_000)]);
    excerpt(start.trim(), 120)
}
