//! A Chat Completions server on loopback that does as little as it can.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::Arc;
use std::thread;
use std::time::Duration;

use serde_json::json;

pub const SLOW: Duration = Duration::from_millis(500);

/// A request holds `<<KIND N>>`. For `code`, the reply is the Nth of `programs`.
pub fn start(programs: Vec<String>) -> String {
    let (listener, programs) = (TcpListener::bind("127.0.0.1:0").unwrap(), Arc::new(programs));
    let url = format!("http://{}/v1", listener.local_addr().unwrap());
    thread::spawn(move || {
        for stream in listener.incoming().flatten() {
            let programs = programs.clone();
            thread::spawn(move || serve(&stream, &programs));
        }
    });
    url
}

fn serve(mut stream: &TcpStream, programs: &[String]) -> io::Result<()> {
    stream.set_nodelay(true)?;
    let mut reader = BufReader::new(stream);
    let long = "The order ships on Monday, and all is good. ".repeat(93);
    loop {
        let mut head = String::new();
        while reader.read_line(&mut head)? > 2 {}
        let head = head.to_lowercase();
        let Some(length) = head.lines().find_map(|line| line.strip_prefix("content-length: "))
        else {
            return Ok(());
        };
        let mut body = String::new();
        reader.by_ref().take(length.parse().unwrap()).read_to_string(&mut body)?;
        let order =
            body.split_once("<<").and_then(|(_, rest)| rest.split_once(">>")?.0.split_once(' '));
        let content = match order.unwrap_or_default() {
            ("code", n) => format!("```\n{}\n```", programs[n.parse::<usize>().unwrap()]),
            ("long", n) => format!("{n}. {long}"),
            ("rule", n) if !body.contains(&format!("rule {n} ")) => "It is bad.".into(),
            (kind, n) => {
                thread::sleep(if kind == "slow" { SLOW } else { Duration::ZERO });
                format!("Answer {n} is good.")
            }
        };
        let body = format!(
            r#"{{"id":"1","object":"chat.completion","created":1,"model":"m","choices":[{{"index":0,"finish_reason":"stop","message":{{"role":"assistant","content":{}}}}}],"usage":{{"prompt_tokens":9,"completion_tokens":9,"total_tokens":18}}}}"#,
            json!(content)
        );
        let head = "HTTP/1.1 200 OK\r\ncontent-type: application/json\r\ncontent-length";
        stream.write_all(format!("{head}: {}\r\n\r\n{body}", body.len()).as_bytes())?;
    }
}
