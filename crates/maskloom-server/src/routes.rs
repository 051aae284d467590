//! The routes, and the path of a request from its body to its reply.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::{Duration, Instant};

use axum::Router;
use axum::body::Bytes;
use axum::extract::{self, DefaultBodyLimit, FromRequest, Path, Request};
use axum::http::{HeaderMap, StatusCode, Uri, header};
use axum::middleware::{self, Next};
use axum::response::sse::{self, KeepAlive, Sse};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use futures_util::{StreamExt, stream};
use tokio::sync::OwnedSemaphorePermit;
use tokio::sync::mpsc::{UnboundedReceiver, unbounded_channel};

use crate::api::{self, ChatCompletions, Endpoint, Frame, Messages, Responses, Vendor};
use crate::error::ApiError;
use crate::json::Fields;
use crate::server::State;
use crate::transcript::{Transcript, Update};
use crate::worker::{Job, Report};
use crate::{access, plan};

const BODY_TIMEOUT: Duration = Duration::from_secs(30);

type Shared = extract::State<Arc<State>>;

pub(crate) fn router(state: Arc<State>) -> Router {
    Router::new()
        .route(ChatCompletions::PATH, post(answer::<ChatCompletions>))
        .route(Responses::PATH, post(answer::<Responses>))
        .route(Messages::PATH, post(answer::<Messages>))
        .route("/v1/models", get(models))
        .route("/v1/models/{*id}", get(model))
        .fallback(async |uri: Uri, headers: HeaderMap| lost(StatusCode::NOT_FOUND, &uri, &headers))
        .method_not_allowed_fallback(async |uri: Uri, headers: HeaderMap| {
            lost(StatusCode::METHOD_NOT_ALLOWED, &uri, &headers)
        })
        .layer(middleware::from_fn_with_state(state.clone(), admit))
        .layer(DefaultBodyLimit::max(state.config.max_body_bytes.get()))
        .route("/health", get(health))
        .with_state(state)
}

async fn admit(state: Shared, request: Request, next: Next) -> Response {
    match access::check(state.config.api_key.as_deref(), request.headers()) {
        Ok(()) => next.run(request).await,
        Err(error) => Vendor::of(request.uri().path(), request.headers()).refusal(&error),
    }
}

fn lost(status: StatusCode, uri: &Uri, headers: &HeaderMap) -> Response {
    let routes = "POST /v1/chat/completions, /v1/responses or /v1/messages, or GET /v1/models";
    let error = ApiError::new(status, format!("there is no such endpoint; {routes}"));
    Vendor::of(uri.path(), headers).refusal(&error)
}

async fn health(state: Shared) -> Response {
    let queued = state.config.max_queue.get().saturating_sub(state.queue.available_permits());
    api::reply(&object! { "status": "ok", "queued": queued })
}

async fn models(state: Shared) -> Response {
    api::reply(&api::models::list(&state.models))
}

async fn model(state: Shared, Path(id): Path<String>, headers: HeaderMap) -> Response {
    match state.model(Some(&id)) {
        Ok(served) => api::reply(&api::models::describe(served)),
        Err(error) => Vendor::of("", &headers).refusal(&error),
    }
}

async fn answer<E: Endpoint>(state: Shared, request: Request) -> Response {
    respond::<E>(&state, request).await.unwrap_or_else(|error| {
        // The message may quote the request, so it stays out of the log.
        tracing::info!(path = E::PATH, status = error.status.as_u16(), "refused");
        E::VENDOR.refusal(&error)
    })
}

async fn respond<E: Endpoint>(state: &State, http: Request) -> Result<Response, ApiError> {
    let started = Instant::now();
    let body = read_body(http, state.config.max_body_bytes.get()).await?;
    let (request, mut endpoint) = E::parse(Fields::from_body(&body)?)?;
    drop(body);
    let served = state.model(request.model.as_deref())?.clone();
    let (stream, worker, id) =
        (request.stream, served.worker.clone(), served.config.id().to_owned());

    let places = request.choices.min(state.config.max_queue.get()) as u32;
    let place = Arc::new(state.queue.clone().try_acquire_many_owned(places).map_err(|_| {
        ApiError::new(StatusCode::TOO_MANY_REQUESTS, "the queue is full; try again shortly")
            .with_code("rate_limit_exceeded")
    })?);
    // The place goes along, since a compilation outlives a client that leaves during it.
    let planning = tokio::task::spawn_blocking(move || (plan::plan(request, &served), place));
    let (plan, place) = planning.await.map_err(|_| ApiError::internal("the request failed"))?;
    let plan = plan?;

    let (sender, reports) = unbounded_channel();
    let transcript = Transcript::new(&id, plan.choices.len(), plan.prompt_tokens);
    for (index, (sequence, reader)) in plan.choices.into_iter().enumerate() {
        let job = Job { index, sequence, reader, reports: sender.clone(), _place: place.clone() };
        worker.send(job).map_err(|_| ApiError::internal("the model has stopped"))?;
    }
    drop(sender);
    let mut run = Run { path: E::PATH, started, transcript, reports, _place: place };

    if !stream {
        while !run.transcript.is_finished() {
            run.next().await?;
        }
        return Ok((plan.headers, api::reply(&endpoint.whole(&run.transcript)?)).into_response());
    }
    let opening = endpoint.frames(&Update::Start, &run.transcript);
    let rest = stream::unfold(Some((run, endpoint)), next_frames);
    let events = stream::iter([opening]).chain(rest).flat_map(stream::iter).map(event);
    Ok((plan.headers, Sse::new(events).keep_alive(KeepAlive::default())).into_response())
}

async fn read_body(request: Request, limit: usize) -> Result<Bytes, ApiError> {
    let headers = request.headers();
    let text = |name| headers.get(name).and_then(|value| value.to_str().ok());
    // A web page can post any other type to another site without asking first.
    let media = text(header::CONTENT_TYPE).and_then(|value| value.split(';').next());
    if !media.is_some_and(|media| media.trim().eq_ignore_ascii_case("application/json")) {
        let message = "send the header `Content-Type: application/json`";
        return Err(ApiError::new(StatusCode::UNSUPPORTED_MEDIA_TYPE, message));
    }
    let too_large =
        || ApiError::new(StatusCode::PAYLOAD_TOO_LARGE, format!("the body is over {limit} bytes"));
    if text(header::CONTENT_LENGTH).and_then(|length| length.parse().ok()) > Some(limit) {
        tokio::spawn(discard(request));
        return Err(too_large());
    }
    match tokio::time::timeout(BODY_TIMEOUT, Bytes::from_request(request, &())).await {
        Ok(Ok(body)) => Ok(body),
        Ok(Err(error)) if error.status() == StatusCode::PAYLOAD_TOO_LARGE => Err(too_large()),
        Ok(Err(error)) => Err(ApiError::new(error.status(), error.body_text())),
        Err(_) => {
            Err(ApiError::new(StatusCode::REQUEST_TIMEOUT, "the body did not arrive in time"))
        }
    }
}

/// Lets a refused client finish sending for a moment. Most read no reply until they have, and a
/// closed socket would show them a broken pipe in place of the refusal.
async fn discard(request: Request) {
    let mut body = request.into_body().into_data_stream();
    let all = async { while let Some(Ok(_)) = body.next().await {} };
    let _ = tokio::time::timeout(Duration::from_secs(5), all).await;
}

/// A request that a worker has. Dropping it, as a disconnect does, stops the generation.
struct Run {
    path: &'static str,
    started: Instant,
    transcript: Transcript,
    reports: UnboundedReceiver<Report>,
    _place: Arc<OwnedSemaphorePermit>,
}

impl Run {
    async fn next(&mut self) -> Result<Vec<Update>, ApiError> {
        let report = self.reports.recv().await;
        let (choice, event) =
            report.ok_or_else(|| ApiError::internal("the model has stopped"))??;
        Ok(self.transcript.record(choice, event))
    }
}

impl Drop for Run {
    fn drop(&mut self) {
        let Transcript { model, usage, .. } = &self.transcript;
        tracing::info!(
            path = self.path,
            model,
            prompt_tokens = usage.prompt,
            completion_tokens = usage.written,
            milliseconds = self.started.elapsed().as_millis() as u64,
            "{}",
            if self.transcript.is_finished() { "answered" } else { "abandoned" },
        );
    }
}

type Streaming<E> = Option<(Run, E)>;

async fn next_frames<E: Endpoint>(streaming: Streaming<E>) -> Option<(Vec<Frame>, Streaming<E>)> {
    let (mut run, mut endpoint) = streaming?;
    Some(match run.next().await {
        Ok(updates) => {
            let frames = updates.iter().flat_map(|update| endpoint.frames(update, &run.transcript));
            (frames.collect(), (!run.transcript.is_finished()).then_some((run, endpoint)))
        }
        Err(error) => (endpoint.failure(&error, &run.transcript), None),
    })
}

fn event(frame: Frame) -> Result<sse::Event, Infallible> {
    let event = frame.name.into_iter().fold(sse::Event::default(), sse::Event::event);
    Ok(event.data(frame.data))
}
