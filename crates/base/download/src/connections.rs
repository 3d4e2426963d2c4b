//! Connections to one server that answers many small requests.

use std::io::ErrorKind;
use std::time::Duration;

use ureq::Agent;
use ureq::http::{Method, Request};

use crate::retries::requested_wait;
use crate::transfer::tls;

const CONNECT_PATIENCE: Duration = Duration::from_secs(30);
const LARGEST_BODY: u64 = 64 << 20;

/// They stay open between requests, and threads may share them. They follow no redirect, so that a key and a prompt go
/// only where they are sent.
pub struct Connections {
    agent: Agent,
}

/// A whole reply, whatever its status.
pub struct Reply {
    pub status: u16,
    /// The wait that the server asks for.
    pub retry_after: Option<Duration>,
    pub body: Vec<u8>,
}

/// Why no whole reply came.
pub struct Unanswered {
    pub error: anyhow::Error,
    /// Another attempt may succeed, as it cannot after a bad address or certificate.
    pub may_pass: bool,
}

impl Connections {
    /// `timeout` is for a whole request, and `count` is how many requests will be sent at once.
    pub fn new(url: &str, timeout: Duration, count: usize) -> Self {
        let mut config = Agent::config_builder()
            .tls_config(tls())
            .http_status_as_error(false)
            .max_redirects(0)
            .timeout_connect(Some(CONNECT_PATIENCE))
            .timeout_global(Some(timeout))
            .max_idle_connections(count)
            .max_idle_connections_per_host(count)
            .user_agent("distract");
        // Without TLS, a proxy could read the key.
        if !url.starts_with("https:") {
            config = config.proxy(None);
        }
        Self { agent: config.build().new_agent() }
    }

    /// A POST of `json`, or else a GET.
    pub fn send(&self, url: &str, headers: &[(&str, String)], json: Option<&str>) -> Result<Reply, Unanswered> {
        let mut request = Request::builder().uri(url);
        for (name, value) in headers {
            request = request.header(*name, value);
        }
        let mut response = match json {
            Some(json) => {
                let request = request.method(Method::POST).header("Content-Type", "application/json");
                self.agent.run(request.body(json).map_err(ureq::Error::from)?)?
            }
            None => self.agent.run(request.body(()).map_err(ureq::Error::from)?)?,
        };
        Ok(Reply {
            status: response.status().as_u16(),
            retry_after: requested_wait(response.headers()),
            body: response.body_mut().with_config().limit(LARGEST_BODY).read_to_vec()?,
        })
    }
}

impl From<ureq::Error> for Unanswered {
    fn from(error: ureq::Error) -> Self {
        let may_pass = match &error {
            // TLS reports a bad certificate as invalid data.
            ureq::Error::Io(error) => error.kind() != ErrorKind::InvalidData,
            ureq::Error::Timeout(_)
            | ureq::Error::Protocol(_)
            | ureq::Error::HostNotFound
            | ureq::Error::ConnectionFailed
            | ureq::Error::BodyStalled => true,
            _ => false,
        };
        Self { error: error.into(), may_pass }
    }
}
