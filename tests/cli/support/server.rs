//! A scripted Chat Completions server on loopback.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::thread;

use serde_json::{Value, json};

#[derive(Debug, Clone)]
pub struct Call {
    /// How many calls came before, and how many of those had the same messages.
    pub number: usize,
    pub repeat: usize,
    pub head: String,
    pub body: Value,
    pub system: String,
    pub user: String,
}

#[derive(Clone)]
pub enum Answer {
    Http {
        status: u16,
        headers: String,
        body: String,
    },
    /// Holds the connection and says nothing.
    Silence,
    /// Sends half a body and hangs up.
    Broken,
    /// Sends a good reply a byte at a time, with this pause after each.
    Dribble(std::time::Duration),
}

impl Answer {
    pub fn text(text: &str) -> Self {
        Self::served("m-1", text)
    }

    pub fn good_if(good: bool) -> Self {
        Self::text(if good { "good" } else { "bad" })
    }

    pub fn served(model: &str, text: &str) -> Self {
        Self::json(
            200,
            json!({"model": model, "choices": [{"message": {"content": text}, "finish_reason": "stop"}]}),
        )
    }

    pub fn choice(message: Value, finish_reason: &str) -> Self {
        Self::json(200, json!({"choices": [{"message": message, "finish_reason": finish_reason}]}))
    }

    pub fn json(status: u16, body: Value) -> Self {
        Self::Http { status, headers: String::new(), body: body.to_string() }
    }

    /// An error that asks to be retried at once.
    pub fn error(status: u16, error: Value) -> Self {
        Self::Http {
            status,
            headers: "retry-after-ms: 1\r\n".into(),
            body: json!({"error": error}).to_string(),
        }
    }
}

type Script = dyn Fn(&Call) -> Answer + Send + Sync;

pub struct Server {
    pub url: String,
    calls: Arc<Mutex<Vec<Call>>>,
}

impl Server {
    pub fn start(script: impl Fn(&Call) -> Answer + Send + Sync + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let server = Self {
            url: format!("http://{}/v1", listener.local_addr().unwrap()),
            calls: Arc::default(),
        };
        let (script, calls): (Arc<Script>, _) = (Arc::new(script), server.calls.clone());
        thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let (script, calls) = (script.clone(), calls.clone());
                thread::spawn(move || serve(&stream, &*script, &calls));
            }
        });
        server
    }

    pub fn calls(&self) -> Vec<Call> {
        self.calls.lock().unwrap().clone()
    }

    pub fn count(&self) -> usize {
        self.calls.lock().unwrap().len()
    }
}

fn serve(mut stream: &TcpStream, script: &Script, calls: &Mutex<Vec<Call>>) -> io::Result<()> {
    let mut reader = BufReader::new(stream);
    loop {
        let mut head = String::new();
        while reader.read_line(&mut head)? > 2 {}
        if head.is_empty() {
            return Ok(());
        }
        let length =
            head.lines().find_map(|line| line.strip_prefix("content-length: ")).unwrap_or("0");
        let mut body = vec![0; length.parse().unwrap()];
        reader.read_exact(&mut body)?;
        let body: Value =
            if body.is_empty() { Value::Null } else { serde_json::from_slice(&body)? };
        let content = |role: &str| {
            let message =
                body["messages"].as_array()?.iter().rfind(|message| message["role"] == role)?;
            Some(message["content"].as_str()?.to_owned())
        };
        let (system, user) =
            (content("system").unwrap_or_default(), content("user").unwrap_or_default());
        let call = {
            let mut calls = calls.lock().unwrap();
            let repeat =
                calls.iter().filter(|call| call.user == user && call.system == system).count();
            let call = Call { number: calls.len(), repeat, head, body, system, user };
            calls.push(call.clone());
            call
        };
        match script(&call) {
            Answer::Http { status, headers, body } => {
                let response = format!(
                    "HTTP/1.1 {status} -\r\n{headers}content-length: {}\r\n\r\n{body}",
                    body.len()
                );
                stream.write_all(response.as_bytes())?;
            }
            Answer::Silence => return reader.read_to_end(&mut Vec::new()).map(drop),
            Answer::Dribble(pause) => {
                let body = r#"{"choices": [{"message": {"content": "good é"}}]}"#;
                write!(stream, "HTTP/1.1 200 OK\r\ncontent-length: {}\r\n\r\n", body.len())?;
                for byte in body.bytes() {
                    stream.write_all(&[byte])?;
                    thread::sleep(pause);
                }
            }
            Answer::Broken => {
                return stream.write_all(b"HTTP/1.1 200 OK\r\ncontent-length: 99\r\n\r\n{\"choi");
            }
        }
    }
}
