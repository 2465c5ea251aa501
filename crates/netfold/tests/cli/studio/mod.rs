//! The studio's server, asked as its page asks it.

mod files;
mod guards;
mod models;

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::{Child, Command, Stdio};

use serde_json::{Value, json};

use crate::harness::Folder;

/// A running server, which is killed when this is dropped.
struct Studio {
    child: Child,
    address: String,
    token: String,
}

struct Response {
    status: u16,
    head: String,
    body: String,
}

/// A scratch folder with these files in `work`, which the studio opens, and room for its state beside that.
fn workspace(files: &[(&str, &str)]) -> Folder {
    let folder = Folder::with(&[]);
    std::fs::create_dir(folder.path("work")).unwrap();
    files.iter().for_each(|(name, text)| std::fs::write(folder.path("work").join(name), text).unwrap());
    folder
}

fn command(folder: &Folder, arguments: &[&str]) -> Command {
    let mut command = folder.command(&[&["studio"], arguments].concat());
    command.env("XDG_STATE_HOME", folder.path("state")).env("HOME", folder.path("home"));
    command
}

impl Studio {
    fn start(folder: &Folder) -> Self {
        Self::launch(&mut command(folder, &["work", "--no-open"]))
    }

    fn launch(command: &mut Command) -> Self {
        let mut child = command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        let url = BufReader::new(child.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        let (address, token) = url.strip_prefix("http://").unwrap().split_once("/#token=").unwrap();
        Self { child, address: address.to_owned(), token: token.to_owned() }
    }

    /// The headers of a request that is in order.
    fn headers(&self, body: &str) -> String {
        let Self { address, token, .. } = self;
        let length = body.len();
        format!(
            "Host: {address}\r\nOrigin: http://{address}\r\nAuthorization: Bearer {token}\r\nContent-Length: {length}\r\n"
        )
    }

    /// HTTP/1.0 has no chunks, so the body is all that follows the head.
    fn connect(&self, request: &str, headers: &str, body: &str) -> BufReader<TcpStream> {
        let mut stream = TcpStream::connect(&self.address).unwrap();
        stream.write_all(format!("{request} HTTP/1.0\r\n{headers}\r\n{body}").as_bytes()).unwrap();
        BufReader::new(stream)
    }

    fn send(&self, request: &str, headers: &str, body: &str) -> Response {
        let mut bytes = Vec::new();
        self.connect(request, headers, body).read_to_end(&mut bytes).unwrap();
        let text = String::from_utf8_lossy(&bytes);
        let (head, body) = text.split_once("\r\n\r\n").unwrap();
        Response { status: head[9..12].parse().unwrap(), head: head.to_owned(), body: body.to_owned() }
    }

    fn post(&self, name: &str, body: &str) -> Response {
        self.send(&format!("POST /api/{name}"), &self.headers(body), body)
    }

    #[track_caller]
    fn call(&self, name: &str, request: Value) -> Value {
        let Response { status, body, .. } = self.post(name, &request.to_string());
        assert_eq!(status, 200, "{body}");
        serde_json::from_str(&body).unwrap()
    }

    /// The kind of failure that a call ends in.
    #[track_caller]
    fn refusal(&self, name: &str, request: Value) -> String {
        let Response { status, body, .. } = self.post(name, &request.to_string());
        assert!(status >= 400, "{body}");
        serde_json::from_str::<Value>(&body).unwrap()["kind"].as_str().unwrap().to_owned()
    }

    /// A job's events, as they come.
    fn watch(&self, name: &str, request: Value) -> impl Iterator<Item = Value> + use<> {
        let body = request.to_string();
        let lines = self.connect(&format!("POST /api/jobs/{name}"), &self.headers(&body), &body).lines();
        lines.map(Result::unwrap).skip_while(|line| !line.starts_with('{')).map(|line| line.parse().unwrap())
    }

    #[track_caller]
    fn job(&self, name: &str, request: Value) -> Value {
        let mut last = self.watch(name, request).last().unwrap();
        assert!(last.get("done").is_some(), "{last}");
        last["done"].take()
    }

    fn example(&self, name: &str) -> Value {
        self.call("example", json!({ "name": name }))["document"].take()
    }

    /// The handle of a document without errors.
    #[track_caller]
    fn model(&self, document: &Value) -> Value {
        let mut compiled = self.call("compile", json!({ "document": document }));
        assert!(compiled["model"].is_string(), "{compiled}");
        compiled["model"].take()
    }
}

impl Drop for Studio {
    fn drop(&mut self) {
        self.child.kill().and_then(|()| self.child.wait()).unwrap();
    }
}

fn pn(text: &str) -> Value {
    json!({ "kind": "text", "language": "pn", "text": text, "properties": "" })
}

/// Waits for something that another process is about to do.
#[cfg(target_os = "linux")]
fn eventually<T>(mut look: impl FnMut() -> Option<T>) -> T {
    let mut attempts = (0..6000).map(|_| std::thread::sleep(std::time::Duration::from_millis(10)));
    attempts.find_map(|()| look()).expect("it did not happen within a minute")
}
