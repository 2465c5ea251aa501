//! From HTTP to the [`Service`], and the page's own files.

use std::borrow::Cow;
use std::convert::Infallible;
use std::net::TcpListener;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use axum::body::{Body, Bytes, HttpBody};
use axum::extract::{Path, Query, Request, State};
use axum::http::{HeaderValue, StatusCode, Uri, header};
use axum::middleware::{self, Next};
use axum::response::{IntoResponse, Redirect, Response};
use axum::routing::{get, post};
use axum::{Json, Router};
use serde::Deserialize;
use serde_json::{Value, json};

use super::failure::{Failure, Kind, Result};
use super::guard::{self, Token};
use super::lock;
use super::service::Service;

const MAX_REQUEST: usize = 32 << 20;
const MAX_UPLOAD: usize = 256 << 20;

#[derive(rust_embed::Embed)]
#[folder = "studio-bundle"]
struct Bundle;

struct Server {
    token: Token,
    /// Can be traded for the token, once.
    ticket: Mutex<Option<Token>>,
    service: Service,
    bundle: Option<PathBuf>,
}

type Shared = State<Arc<Server>>;

pub fn serve(
    listener: TcpListener,
    token: Token,
    ticket: Option<Token>,
    service: Service,
    bundle: Option<PathBuf>,
) -> std::io::Result<()> {
    let server = Arc::new(Server { token, ticket: ticket.into(), service, bundle });
    let router = Router::new()
        .route("/api/upload", post(upload))
        .route("/api/jobs/{name}", post(job))
        .route("/api/{name}", post(call))
        .route("/enter/{ticket}", get(enter))
        .fallback(get(page))
        .layer(middleware::from_fn_with_state(server.clone(), admit))
        .with_state(server);
    listener.set_nonblocking(true)?;
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    runtime.block_on(async { axum::serve(tokio::net::TcpListener::from_std(listener)?, router).await })
}

/// The page itself is no secret, and a browser cannot send the token for it.
async fn admit(State(server): Shared, request: Request, next: Next) -> Response {
    let (headers, is_call) = (request.headers(), request.uri().path().starts_with("/api/"));
    let verdict =
        guard::check_site(headers).and_then(|()| if is_call { server.token.check(headers) } else { Ok(()) });
    let mut response = match verdict {
        Ok(()) => next.run(request).await,
        Err(failure) => failure.into_response(),
    };
    response
        .headers_mut()
        .extend(guard::HEADERS.map(|(name, value)| (name, HeaderValue::from_static(value))));
    response
}

impl IntoResponse for Failure {
    fn into_response(self) -> Response {
        let status = match self.kind {
            Kind::Input => StatusCode::BAD_REQUEST,
            Kind::Conflict | Kind::Imported => StatusCode::CONFLICT,
            Kind::Gone => StatusCode::GONE,
            Kind::Forbidden => StatusCode::FORBIDDEN,
            Kind::Limit => StatusCode::PAYLOAD_TOO_LARGE,
            Kind::Failed => StatusCode::INTERNAL_SERVER_ERROR,
        };
        (status, Json(self)).into_response()
    }
}

async fn enter(State(server): Shared, Path(given): Path<String>) -> Redirect {
    match lock(&server.ticket).take_if(|ticket| ticket.is(&given)) {
        Some(_) => Redirect::to(&format!("/#token={}", server.token)),
        None => Redirect::to("/"),
    }
}

async fn page(State(server): Shared, uri: Uri) -> Response {
    let name =
        Some(uri.path().trim_start_matches('/')).filter(|name| !name.is_empty()).unwrap_or("index.html");
    let bytes = match &server.bundle {
        Some(_) if name.contains(['/', '\\', ':']) => None,
        Some(folder) => std::fs::read(folder.join(name)).ok().map(Cow::Owned),
        None => Bundle::get(name).map(|file| file.data),
    };
    let kind = mime_guess::from_path(name).first_or_octet_stream().to_string();
    bytes.map_or(StatusCode::NOT_FOUND.into_response(), |bytes| {
        ([(header::CONTENT_TYPE, kind)], bytes).into_response()
    })
}

async fn read(body: Body, limit: usize) -> Result<Bytes> {
    let too_large = || Kind::Limit.because(format!("this request is larger than {} MiB", limit >> 20));
    if body.size_hint().lower() > limit as u64 {
        return Err(too_large());
    }
    axum::body::to_bytes(body, limit).await.map_err(|_| too_large())
}

/// Answers from a thread of its own, which may wait for files and workers.
async fn answer(work: impl FnOnce() -> Result<Value> + Send + 'static) -> Result<Response> {
    let response = tokio::task::spawn_blocking(|| Ok(Json(work()?).into_response())).await;
    response.map_err(|error| Kind::Failed.because(format!("a fault in netfold: {error}")))?
}

async fn call(State(server): Shared, Path(name): Path<String>, body: Body) -> Result<Response> {
    let bytes = read(body, MAX_REQUEST).await?;
    answer(move || server.service.call(&name, serde_json::from_slice(&bytes)?)).await
}

#[derive(Deserialize)]
struct Upload {
    name: String,
}

async fn upload(
    State(server): Shared,
    Query(Upload { name }): Query<Upload>,
    body: Body,
) -> Result<Response> {
    let bytes = read(body, MAX_UPLOAD).await?;
    answer(move || server.service.upload(&name, bytes)).await
}

/// A job's events, one on each line. The job ends when nobody reads them any more.
async fn job(State(server): Shared, Path(name): Path<String>, body: Body) -> Result<Response> {
    let request = serde_json::from_slice(&read(body, MAX_REQUEST).await?)?;
    let (sender, mut receiver) = tokio::sync::mpsc::unbounded_channel();
    tokio::task::spawn_blocking(move || {
        let send = |event: Value| sender.send(format!("{event}\n")).is_ok();
        send(match server.service.job(&name, request, &send) {
            Ok(result) => Value::from_iter([("done", result)]),
            Err(failure) => json!({ "error": failure }),
        });
    });
    let lines = futures_util::stream::poll_fn(move |task| {
        receiver.poll_recv(task).map(|line| line.map(Ok::<_, Infallible>))
    });
    Ok(([(header::CONTENT_TYPE, "application/x-ndjson")], Body::from_stream(lines)).into_response())
}
