//! Where a key may be sent.

use std::net::IpAddr;

use ureq::http::Uri;

/// Whether what is sent to this address is encrypted, or else stays on this machine. The second holds only without a
/// proxy. No name is looked up, since its answer could change before the request is sent.
pub fn is_private(url: &str) -> bool {
    let Ok(uri) = url.parse::<Uri>() else { return false };
    let host = uri.host().unwrap_or_default().trim_matches(['[', ']']);
    // Servers print 0.0.0.0 as their address, and a connection to it stays here.
    let is_here = |address: IpAddr| address.to_canonical().is_loopback() || address.is_unspecified();
    uri.scheme_str() == Some("https") || host.eq_ignore_ascii_case("localhost") || host.parse().is_ok_and(is_here)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_https_and_this_machine_are_private() {
        for url in
            ["https://a.example/v1", "http://localhost:80", "http://127.0.0.2/", "http://[::1]:8/", "http://0.0.0.0"]
        {
            assert!(is_private(url), "{url}");
        }
        for host in [
            "a.example",
            "192.0.2.1",
            "127.0.0.1.example",
            "localhost.example",
            "localhost@a.example",
            "[2001:db8::1]",
            "",
        ] {
            assert!(!is_private(&format!("http://{host}/v1")), "{host}");
        }
    }
}
