//! Why the server cannot start, and why it refuses a request.

use std::fmt::Display;
use std::io;
use std::net::SocketAddr;

use axum::http::StatusCode;

/// The server could not start.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum StartError {
    /// The settings are unreadable, unsafe or contradictory.
    #[error("{0}")]
    Config(String),
    /// A model could not be loaded.
    #[error(transparent)]
    Model(#[from] maskloom_model::LoadError),
    /// The address cannot be used.
    #[error("cannot listen on {address}: {reason}; choose another port or host")]
    Listen {
        /// The address asked for.
        address: SocketAddr,
        /// The system's reason.
        reason: io::Error,
    },
    /// The system gave no thread or signal handler.
    #[error("cannot start the server: {0}")]
    System(#[from] io::Error),
}

/// A refusal, which each endpoint puts in its own envelope.
#[derive(Clone, Debug)]
pub(crate) struct ApiError {
    pub(crate) status: StatusCode,
    pub(crate) message: String,
    /// The request's field at fault.
    pub(crate) param: Option<String>,
    /// OpenAI's name for this refusal, where clients act on it.
    pub(crate) code: Option<&'static str>,
}

impl ApiError {
    pub(crate) fn new(status: StatusCode, message: impl Display) -> Self {
        Self { status, message: message.to_string(), param: None, code: None }
    }

    pub(crate) fn invalid(param: &str, message: impl Display) -> Self {
        Self { param: Some(param.to_owned()), ..Self::new(StatusCode::BAD_REQUEST, message) }
    }

    pub(crate) fn internal(message: impl Display) -> Self {
        Self::new(StatusCode::INTERNAL_SERVER_ERROR, message)
    }

    pub(crate) fn with_code(self, code: &'static str) -> Self {
        Self { code: Some(code), ..self }
    }
}
