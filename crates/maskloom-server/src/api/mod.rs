//! The wire formats. Each endpoint reads its body into a `Request` and writes a `Transcript` out.

mod chat;
mod fields;
mod messages;
pub(crate) mod models;
mod responses;

use std::time::{SystemTime, UNIX_EPOCH};

use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{IntoResponse, Response};

pub(crate) use chat::ChatCompletions;
pub(crate) use messages::Messages;
pub(crate) use responses::Responses;

use crate::error::ApiError;
use crate::json::{Fields, Json};
use crate::request::Request;
use crate::transcript::{Transcript, Update};

/// One endpoint's spelling. A value holds what its reply needs to remember of the request.
pub(crate) trait Endpoint: Sized + Send + 'static {
    const PATH: &str;
    const VENDOR: Vendor;

    fn parse(body: Fields) -> Result<(Request, Self), ApiError>;

    /// The reply, when it is not streamed.
    fn whole(&self, transcript: &Transcript) -> Result<Json, ApiError>;

    /// The frames of a stream for one update, which `transcript` already includes.
    fn frames(&mut self, update: &Update, transcript: &Transcript) -> Vec<Frame>;

    /// The last frames of a stream that cannot go on.
    fn failure(&mut self, error: &ApiError, transcript: &Transcript) -> Vec<Frame>;
}

/// One server-sent event.
pub(crate) struct Frame {
    pub(crate) name: Option<&'static str>,
    pub(crate) data: String,
}

impl Frame {
    fn new(name: Option<&'static str>, data: &Json) -> Self {
        // In JSON a raw line break is only ever white space, and here it would end the frame.
        Self { name, data: data.get().replace(['\n', '\r'], " ") }
    }
}

/// Whose error envelope a reply uses.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Vendor {
    OpenAi,
    Anthropic,
}

impl Vendor {
    pub(crate) fn of(path: &str, headers: &HeaderMap) -> Self {
        let anthropic =
            path.starts_with(Messages::PATH) || headers.contains_key("anthropic-version");
        if anthropic { Self::Anthropic } else { Self::OpenAi }
    }

    fn envelope(self, error: &ApiError) -> Json {
        let kind = match (self, error.status.as_u16()) {
            (_, 401) => "authentication_error",
            (_, 403) => "permission_error",
            (_, 429) => "rate_limit_error",
            (Self::Anthropic, 404) => "not_found_error",
            (Self::Anthropic, 413) => "request_too_large",
            (Self::Anthropic, 500..) => "api_error",
            (Self::OpenAi, 500..) => "server_error",
            _ => "invalid_request_error",
        };
        match self {
            Self::OpenAi => object! {
                "error": object! {
                    "message": error.message, "type": kind, "param": error.param, "code": error.code,
                },
            },
            Self::Anthropic => object! {
                "type": "error", "error": object! { "type": kind, "message": error.message },
            },
        }
    }

    pub(crate) fn refusal(self, error: &ApiError) -> Response {
        let status = match (self, error.status) {
            (Self::Anthropic, StatusCode::UNPROCESSABLE_ENTITY) => StatusCode::BAD_REQUEST,
            (_, status) => status,
        };
        let retry = (status == StatusCode::TOO_MANY_REQUESTS).then_some([(header::RETRY_AFTER, 1)]);
        (status, retry, reply(&self.envelope(error))).into_response()
    }
}

pub(crate) fn reply(json: &Json) -> Response {
    ([(header::CONTENT_TYPE, "application/json")], json.get().to_owned()).into_response()
}

pub(crate) fn unix_time() -> u64 {
    SystemTime::now().duration_since(UNIX_EPOCH).map_or(0, |since| since.as_secs())
}
