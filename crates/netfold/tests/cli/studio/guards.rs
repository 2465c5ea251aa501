//! What the server refuses, and what it survives.

use serde_json::json;

use super::{Studio, pn, workspace};

const SECRET: &str = "place secret bool;";

#[test]
fn each_launch_has_its_own_token_on_the_loopback_address() {
    let folder = workspace(&[]);
    let (studio, other) = (Studio::start(&folder), Studio::start(&folder));
    assert!(studio.address.starts_with("127.0.0.1:") && studio.token.len() == 32);
    let headers = studio.headers("{}");
    for wrong in ["", &studio.token[..31], &other.token] {
        for name in ["session", "upload?name=a.net", "jobs/states"] {
            let request = format!("POST /api/{name}");
            assert_eq!(studio.send(&request, &headers.replace(&studio.token, wrong), "{}").status, 403);
        }
    }
    assert_eq!(studio.send("POST /api/session", &headers, "{}").status, 200);
}

#[test]
fn other_hosts_and_origins_are_refused() {
    let folder = workspace(&[]);
    let studio = Studio::start(&folder);
    let (headers, own) = (studio.headers("{}"), &studio.address);
    for (old, new, status) in [
        ("127.0.0.1", "localhost", 200),
        ("127.0.0.1", "other.invalid", 403),
        ("127.0.0.1", "localhost.other.invalid", 403),
        (&format!("Host: {own}\r\n"), "", 403),
        (&format!("http://{own}"), "http://other.invalid", 403),
        (&format!("http://{own}"), "http://127.0.0.1:1", 403),
        (&format!("http://{own}"), "null", 403),
    ] {
        for request in ["POST /api/session", "GET /"] {
            assert_eq!(
                studio.send(request, &headers.replace(old, new), "{}").status,
                status,
                "{request} {new}"
            );
        }
    }
}

#[test]
fn the_page_needs_no_token_and_comes_with_a_strict_policy() {
    let folder = workspace(&[("a.pn", SECRET)]);
    let studio = Studio::start(&folder);
    let get = |path| studio.send(&format!("GET {path}"), &format!("Host: {}\r\n", studio.address), "");
    let page = get("/");
    assert!(page.status == 200 && !page.body.contains(&studio.token));
    for part in ["text/html", "default-src 'none'; script-src 'self';", "frame-ancestors 'none'", "nosniff"] {
        assert!(page.head.contains(part), "{}", page.head);
    }
    assert_eq!(["/a.pn", "/../Cargo.toml"].map(|path| get(path).status), [404; 2]);
}

#[test]
fn large_and_malformed_requests_are_refused() {
    let folder = workspace(&[]);
    let studio = Studio::start(&folder);
    for (name, length) in [("compile", 33 << 20), ("jobs/check", 33 << 20), ("upload?name=a.net", 257 << 20)]
    {
        let headers = studio.headers("").replace("Length: 0", &format!("Length: {length}"));
        assert_eq!(studio.send(&format!("POST /api/{name}"), &headers, "").status, 413);
    }
    for body in ["", "7", "[]", r#"{"document": {"kind": "net", "pages": 1}}"#, &"[".repeat(100_000)] {
        for name in ["compile", "save", "layout", "keep-draft", "position"] {
            assert_eq!(studio.post(name, body).status, 400, "{name}");
        }
    }
    assert_eq!(studio.refusal("keep-draft", json!({ "id": "../a", "document": pn("") })), "input");
    assert_eq!(studio.refusal("save", json!({ "path": "start.sh", "document": pn("") })), "input");
}

#[test]
fn files_and_includes_stay_under_the_folder() {
    let folder = workspace(&[("inner.pn", "place inner bool;")]);
    std::fs::write(folder.path("secret.pn"), SECRET).unwrap();
    let absolute = folder.path("secret.pn");
    let mut paths = vec!["../secret.pn", absolute.to_str().unwrap()];
    #[cfg(unix)]
    for (link, target, path) in
        [("link.pn", "secret.pn", "link.pn"), ("up", "", "up/secret.pn"), ("loose.pn", "new.pn", "loose.pn")]
    {
        std::os::unix::fs::symlink(folder.path(target), folder.path("work").join(link)).unwrap();
        paths.push(path);
    }
    let studio = Studio::start(&folder);
    let including = |path: &str| {
        studio.call("compile", json!({ "document": pn(&format!("#include {}\n", json!(path))) }))
    };
    for path in paths {
        let request = json!({ "path": path, "document": pn(""), "overwrite": true });
        for name in ["open", "save", "list", "compile"] {
            assert_eq!(studio.refusal(name, request.clone()), "forbidden", "{name} {path}");
        }
        assert!(
            including(path)["diagnostics"][0]["message"].as_str().unwrap().ends_with("in the opened folder")
        );
    }
    // The server's working directory is where `#include` looks last.
    assert_eq!([&including("secret.pn")["placeCount"], &including("inner.pn")["placeCount"]], [0, 1]);
    assert_eq!(studio.call("list", json!({ "path": "" })).as_array().unwrap().len(), 1);
    assert!(folder.read("secret.pn") == SECRET && !folder.path("new.pn").exists());
}

#[cfg(target_os = "linux")]
mod processes {
    use std::os::unix::fs::PermissionsExt;

    use serde_json::{Value, json};

    use crate::studio::{Studio, command, eventually, workspace};

    fn children(studio: &Studio) -> Vec<String> {
        let is_child = |id: &String| {
            let status = std::fs::read_to_string(format!("/proc/{id}/status"));
            status.is_ok_and(|status| status.contains(&format!("\nPPid:\t{}\n", studio.child.id())))
        };
        let all = std::fs::read_dir("/proc")
            .unwrap()
            .filter_map(|entry| entry.ok()?.file_name().into_string().ok());
        all.filter(is_child).collect()
    }

    fn has_ended(id: &str) -> Option<()> {
        let status = std::fs::read_to_string(format!("/proc/{id}/status"));
        (!status.is_ok_and(|status| !status.contains("State:\tZ"))).then_some(())
    }

    fn kill(id: &str) {
        assert!(
            std::process::Command::new("sh")
                .args(["-c", &format!("kill -9 {id}")])
                .status()
                .unwrap()
                .success()
        );
        eventually(|| has_ended(id));
    }

    /// A job that would count for ages, with the id of its process.
    fn endless(studio: &Studio, timeout: Option<f64>) -> (impl Iterator<Item = Value> + use<>, String) {
        let model = studio.model(&studio.call("open", json!({ "path": "long.net" }))["document"]);
        let before = children(studio);
        let mut events = studio.watch("states", json!({ "model": model, "timeout": timeout }));
        assert!(events.next().unwrap()["progress"]["seconds"].is_number());
        (events, children(studio).into_iter().find(|id| !before.contains(id)).unwrap_or_default())
    }

    const LONG: [(&str, &str); 1] = [("long.net", "pl p (1000000000000)\ntr t p -> q")];
    const ARGUMENTS: [&str; 6] = ["work", "--no-open", "--threads", "1", "--engine", "explicit"];

    #[test]
    fn a_job_ends_with_its_timeout_its_reader_or_the_server() {
        let folder = workspace(&LONG);
        let studio = Studio::launch(&mut command(&folder, &ARGUMENTS));
        assert_eq!(endless(&studio, Some(0.5)).0.last().unwrap()["done"]["complete"], false);
        let (events, id) = endless(&studio, None);
        drop(events);
        eventually(|| has_ended(&id));
        let (_events, _) = endless(&studio, None);
        let all = children(&studio);
        assert_eq!(all.len(), 3);
        drop(studio);
        all.iter().for_each(|id| eventually(|| has_ended(id)));
    }

    #[test]
    fn the_server_outlives_its_workers() {
        let folder = workspace(&LONG);
        let studio = Studio::launch(&mut command(&folder, &ARGUMENTS));
        let (events, _) = endless(&studio, None);
        children(&studio).iter().for_each(|id| kill(id));
        assert_eq!(events.last().unwrap()["error"]["kind"], "failed");
        assert_eq!(studio.refusal("position", json!({ "model": "m0", "state": 0 })), "gone");
        let model = studio.model(&studio.example("mutex.net"));
        assert_eq!(studio.job("states", json!({ "model": model }))["states"], "8");
    }

    #[test]
    fn the_link_that_the_browser_is_started_with_works_once() {
        let folder = workspace(&[("xdg-open", "#!/bin/sh\necho \"$1\" > link\n")]);
        std::fs::set_permissions(folder.path("work/xdg-open"), PermissionsExt::from_mode(0o755)).unwrap();
        let studio = Studio::launch(command(&folder, &["work"]).env("PATH", folder.path("work")));
        let link = eventually(|| {
            std::fs::read_to_string(folder.path("link")).ok().filter(|link| link.ends_with('\n'))
        });
        let path = link.trim().split_once(&studio.address).unwrap().1;
        let gives_token = |path: &str| {
            studio.send(&format!("GET {path}"), &studio.headers(""), "").head.contains(&studio.token)
        };
        assert_eq!(
            [link.contains(&studio.token), gives_token("/enter/0"), gives_token(path), gives_token(path)],
            [false, false, true, false]
        );
    }
}
