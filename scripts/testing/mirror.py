#!/usr/bin/env python3
"""Runs a command for which the published detector's addresses are answered from the copies under DISTRACT_DATA.

    scripts/testing/mirror.py distract run pipelines/devign.toml

So the manual's commands are tested as they are written, with no network. The command gets a proxy on the loopback
address, and a certificate that is made for this one call and trusted by nothing else. The proxy connects to nobody: it
serves the three files below, and refuses every other address. It needs the openssl program.
"""

import gzip
import os
import ssl
import subprocess
import sys
import tempfile
import threading
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

HOST = "raw.githubusercontent.com"
COMMIT = "/soarsmu/Compressor/fbf435bc4b7584fe6a2c66bc3c254aea51c8e7ce"
MODEL = "../models/compressor/defect"
# Each published path, and its copy under DISTRACT_DATA.
COPIES = {
    f"{COMMIT}/data/vulnerability_prediction/test.jsonl": "devign/test.jsonl.gz",
    f"{COMMIT}/data/vulnerability_prediction/BPE_1000.json": f"{MODEL}/BPE_1000.json",
    f"{COMMIT}/CodeBERT/vulnerability_prediction/checkpoint/3/best/model.bin": f"{MODEL}/model.bin",
}


class QuietHandler(BaseHTTPRequestHandler):
    def log_message(self, format: str, *arguments: object) -> None:
        """Writes nothing, because the tests read the command's own stderr."""


class Site(QuietHandler):
    """Answers the request that comes through the proxy's tunnel."""

    def do_GET(self) -> None:
        if self.path not in COPIES:
            self.send_error(HTTPStatus.NOT_FOUND)
            return
        copy = Path(os.environ["DISTRACT_DATA"]) / COPIES[self.path]
        body = gzip.decompress(copy.read_bytes()) if copy.suffix == ".gz" else copy.read_bytes()
        self.send_response(HTTPStatus.OK)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)


def start_proxy(tls: ssl.SSLContext) -> str:
    """Returns the proxy's address."""

    class Proxy(QuietHandler):
        def do_CONNECT(self) -> None:
            if self.path != f"{HOST}:443":
                self.send_error(HTTPStatus.FORBIDDEN)
                return
            self.send_response(HTTPStatus.OK)
            self.end_headers()
            with tls.wrap_socket(self.connection, server_side=True) as tunnel:
                Site(tunnel, self.client_address, self.server)

    server = ThreadingHTTPServer(("127.0.0.1", 0), Proxy)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return f"http://127.0.0.1:{server.server_port}"


def make_certificate(certificate: Path, key: Path) -> None:
    command = ["openssl", "req", "-x509", "-config", os.devnull, "-days", "1", "-subj", f"/CN={HOST}"]
    command += ["-addext", f"subjectAltName=DNS:{HOST}", "-out", str(certificate)]
    command += ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-keyout", str(key)]
    subprocess.run(command, check=True, capture_output=True)


def main() -> int:
    if len(sys.argv) < 2 or "DISTRACT_DATA" not in os.environ:
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory() as folder:
        certificate = Path(folder) / "certificate.pem"
        key = Path(folder) / "key.pem"
        make_certificate(certificate, key)
        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        tls.load_cert_chain(certificate, key)

        # A proxy of the user's, or an exception to proxies, would send the command past this one.
        environment = {name: value for name, value in os.environ.items() if not name.lower().endswith("_proxy")}
        environment["HTTPS_PROXY"] = start_proxy(tls)
        environment["SSL_CERT_FILE"] = environment["CURL_CA_BUNDLE"] = str(certificate)
        return subprocess.run(sys.argv[1:], env=environment, check=False).returncode


if __name__ == "__main__":
    sys.exit(main())
