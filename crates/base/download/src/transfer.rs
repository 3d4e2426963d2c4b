//! One HTTP request, repeated while the server is busy or the connection breaks.

use std::fs;
use std::io::{ErrorKind, Read, Write};
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use ureq::config::RedirectAuthHeaders;
use ureq::http::{Method, Response, StatusCode};
use ureq::tls::{RootCerts, TlsConfig};
use ureq::{Agent, Body};

use crate::checksum::check_sha256;
use crate::privacy::is_private;
use crate::retries::{Failure, Patience, Retries, requested_wait};

const PATIENCE: Patience = Patience {
    // As in `huggingface_hub`.
    retries: 5,
    longest_back_off: Duration::from_secs(8),
    // The Hub counts requests over five minutes.
    longest_wait: Duration::from_secs(310),
    advice: "try again",
};
/// It applies to each read, so a stalled download ends and a large one is not cut off.
const TIMEOUT: Duration = Duration::from_secs(120);
const MOST_REDIRECTS: u32 = 10;

/// What is known about a file before it arrives.
#[derive(Clone, Copy)]
pub(crate) struct ExpectedContents<'a> {
    pub(crate) sha256: Option<&'a str>,
    pub(crate) bytes: Option<u64>,
}

pub(crate) struct Request<'a> {
    url: &'a str,
    /// Sent to the URL's host alone, never to one that it redirects to, and never where others could read it.
    token: Option<&'a str>,
}

impl From<ureq::Error> for Failure {
    /// A host that cannot be reached at all is reported at once, as on a cluster's node with no network.
    fn from(error: ureq::Error) -> Self {
        let is_passing = match &error {
            ureq::Error::Timeout(phase) => !matches!(phase, ureq::Timeout::Resolve | ureq::Timeout::Connect),
            ureq::Error::Io(error) => matches!(
                error.kind(),
                ErrorKind::ConnectionReset
                    | ErrorKind::ConnectionAborted
                    | ErrorKind::BrokenPipe
                    | ErrorKind::UnexpectedEof
            ),
            _ => false,
        };
        match is_passing {
            true => Self::Outage { error: error.into(), wait: None },
            false => Self::Lasting(error.into()),
        }
    }
}

impl<'a> Request<'a> {
    pub(crate) fn new(url: &'a str, token: Option<&'a str>) -> Self {
        Self { url, token: token.filter(|_| is_private(url)) }
    }

    /// The response's head, which may be a redirect or a refusal.
    pub(crate) fn head(&self) -> Result<Response<Body>> {
        Retries::new(PATIENCE).run(|_| self.send(Method::HEAD))
    }

    /// Stores the body at `path`, which is then whole and checked, or else as it was.
    pub(crate) fn save(&self, path: &Path, expected: ExpectedContents<'_>) -> Result<()> {
        Retries::new(PATIENCE).run(|_| {
            let response = self.send(Method::GET)?;
            check_is_file(&response)?;
            let folder = path.parent().context("the file has no folder")?;
            fs::create_dir_all(folder).with_context(|| format!("cannot create {}", folder.display()))?;
            // Others who share the cache must be able to read it, which a temporary file's own mode forbids.
            let file =
                tempfile::Builder::new().suffix(".incomplete").make_in(folder, |path| fs::File::create_new(path));
            let mut file = file.with_context(|| format!("cannot write to {}", folder.display()))?;
            let bytes = receive(response.into_body().into_reader(), &mut file)?;
            check_contents(file.path(), bytes, expected)?;
            let stored = file.as_file().sync_data().and_then(|()| Ok(file.persist(path)?));
            stored.with_context(|| format!("cannot write {}", path.display()))?;
            Ok(())
        })
    }

    fn send(&self, method: Method) -> Result<Response<Body>, Failure> {
        let has_password = self.url.split('/').nth(2).is_some_and(|authority| authority.contains('@'));
        if has_password && !is_private(self.url) {
            return Err(anyhow!("its password would go over plain http to another machine; use https").into());
        }
        let mut config = Agent::config_builder()
            .tls_config(tls())
            .https_only(self.url.starts_with("https:"))
            .http_status_as_error(false)
            .max_redirects(if method == Method::HEAD { 0 } else { MOST_REDIRECTS })
            .redirect_auth_headers(RedirectAuthHeaders::SameHost)
            .timeout_connect(Some(TIMEOUT))
            .timeout_per_read(Some(TIMEOUT))
            .user_agent("distract");
        // Without TLS, a proxy could read the secret.
        if (has_password || self.token.is_some()) && !self.url.starts_with("https:") {
            config = config.proxy(None);
        }
        let mut request = ureq::http::Request::builder().method(method).uri(self.url);
        if let Some(token) = self.token {
            request = request.header("Authorization", format!("Bearer {token}"));
        }
        let response = config.build().new_agent().run(request.body(()).map_err(ureq::Error::from)?)?;
        let status = response.status();
        if status.is_server_error() || matches!(status, StatusCode::TOO_MANY_REQUESTS | StatusCode::REQUEST_TIMEOUT) {
            return Err(Failure::Outage { error: refusal(status), wait: requested_wait(response.headers()) });
        }
        Ok(response)
    }
}

pub(crate) fn tls() -> TlsConfig {
    // It lacks only post-quantum key exchange, and builds in a tenth of the time of the provider that has it.
    #[allow(deprecated)]
    let provider = Arc::new(rustls::crypto::ring::default_provider());
    TlsConfig::builder().root_certs(RootCerts::PlatformVerifier).unversioned_rustls_crypto_provider(provider).build()
}

pub(crate) fn header<'a>(response: &'a Response<Body>, name: &str) -> Option<&'a str> {
    response.headers().get(name)?.to_str().ok()
}

pub(crate) fn refusal(status: StatusCode) -> anyhow::Error {
    anyhow!("the server answered {status}")
}

fn check_is_file(response: &Response<Body>) -> Result<()> {
    ensure!(response.status() == StatusCode::OK, refusal(response.status()));
    let is_page = header(response, "Content-Type").is_some_and(|kind| kind.starts_with("text/html"));
    ensure!(!is_page, "it is a web page; use the link to the raw file");
    Ok(())
}

/// Copies the body, and tells a broken connection, which may pass, from a full disk, which will not.
fn receive(mut body: impl Read, file: &mut impl Write) -> Result<u64, Failure> {
    let mut buffer = vec![0; 1 << 16];
    let mut bytes = 0;
    loop {
        let length = body.read(&mut buffer).map_err(ureq::Error::from)?;
        if length == 0 {
            return Ok(bytes);
        }
        file.write_all(&buffer[..length]).context("cannot write to the cache")?;
        bytes += length as u64;
    }
}

fn check_contents(path: &Path, bytes: u64, expected: ExpectedContents<'_>) -> Result<()> {
    if let Some(expected) = expected.bytes {
        ensure!(bytes == expected, "{bytes} bytes arrived, but the file has {expected}; check your proxy");
    }
    expected.sha256.map_or(Ok(()), |expected| check_sha256(path, expected))
}
