//! An HTTP server whose replies a test decides.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};

use serde_json::Value;

use super::toy::{Toy, prompt_of};

#[derive(Clone)]
pub(super) struct Request {
    pub(super) path: String,
    pub(super) authorization: Option<String>,
    pub(super) api_key: Option<String>,
    pub(super) body: Value,
    /// How many came before it.
    pub(super) number: usize,
}

pub(super) enum Reply {
    Json(Value),
    /// `headers` are whole lines.
    Refusal {
        status: u16,
        headers: String,
        body: String,
    },
    /// The connection breaks after half of the body.
    Cut(Value),
    /// Half of the body comes, as if it were all.
    Halved(Value),
}

pub(super) struct Mock {
    pub(super) url: String,
    requests: Arc<Mutex<Vec<Request>>>,
}

impl Request {
    pub(super) fn prompt(&self) -> String {
        String::from_utf8(prompt_of(&self.body)).unwrap()
    }

    /// What a sound server with only the OpenAI API would say.
    pub(super) fn answer(&self) -> Value {
        Toy::default().as_openai(&self.path, &self.body)
    }
}

impl Reply {
    /// It asks for no wait, so that tests are quick.
    pub(super) fn busy(status: u16) -> Self {
        Self::Refusal { status, headers: "Retry-After: 0\r\n".into(), body: r#"{"error": "come back"}"#.into() }
    }
}

impl Mock {
    pub(super) fn new(reply: impl Fn(&Request) -> Reply + Send + Sync + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let mock = Self { url: format!("http://{}/v1", listener.local_addr().unwrap()), requests: Arc::default() };
        let requests = mock.requests.clone();
        std::thread::spawn(move || {
            std::thread::scope(|scope| {
                for stream in listener.incoming().flatten() {
                    let (requests, reply) = (&requests, &reply);
                    scope.spawn(move || send(&stream, reply(&receive(&stream, requests))));
                }
            });
        });
        mock
    }

    pub(super) fn openai(toy: Toy) -> Self {
        Self::new(move |request| Reply::Json(toy.as_openai(&request.path, &request.body)))
    }

    pub(super) fn vllm(toy: Toy) -> Self {
        Self::new(move |request| Reply::Json(toy.as_vllm(&request.path, &request.body)))
    }

    pub(super) fn requests(&self) -> Vec<Request> {
        self.requests.lock().unwrap().clone()
    }
}

fn receive(stream: &TcpStream, requests: &Mutex<Vec<Request>>) -> Request {
    let mut reader = BufReader::new(stream);
    let head: Vec<String> = (&mut reader).lines().map(Result::unwrap).take_while(|line| !line.is_empty()).collect();
    let header = |name: &str| {
        let mut fields = head.iter().filter_map(|line| line.split_once(": "));
        fields.find(|(key, _)| key.eq_ignore_ascii_case(name)).map(|(_, value)| value.to_owned())
    };
    let mut body = vec![0; header("Content-Length").map_or(0, |length| length.parse().unwrap())];
    reader.read_exact(&mut body).unwrap();
    let mut requests = requests.lock().unwrap();
    let request = Request {
        path: head[0].split(' ').nth(1).unwrap().into(),
        authorization: header("Authorization"),
        api_key: header("api-key"),
        body: serde_json::from_slice(&body).unwrap_or_default(),
        number: requests.len(),
    };
    requests.push(request.clone());
    request
}

fn send(mut stream: &TcpStream, reply: Reply) {
    let (status, headers, body) = match &reply {
        Reply::Json(json) | Reply::Cut(json) | Reply::Halved(json) => (200, "", json.to_string()),
        Reply::Refusal { status, headers, body } => (*status, headers.as_str(), body.clone()),
    };
    let sent = if matches!(reply, Reply::Cut(_) | Reply::Halved(_)) { &body[..body.len() / 2] } else { &body };
    let length = if matches!(reply, Reply::Cut(_)) { body.len() } else { sent.len() };
    let text =
        format!("HTTP/1.1 {status} Status\r\n{headers}Content-Length: {length}\r\nConnection: close\r\n\r\n{sent}");
    stream.write_all(text.as_bytes()).ok();
}
