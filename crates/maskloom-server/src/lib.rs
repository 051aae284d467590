//! The structured-output APIs of OpenAI and Anthropic, served from local models.
//!
//! ```text
//! body ─api─▶ Request ─plan─▶ Jobs ─worker, reader─▶ Events ─transcript─▶ Updates ─api─▶ reply
//! ```
//!
//! Only `api` knows which of the three endpoints was called. Everything that can refuse a request
//! happens in `plan` or before it, so a refusal costs no model work and precedes any byte of a
//! stream. Nothing that a client sent, and nothing that a model wrote, is logged.

#[macro_use]
mod json;

mod access;
mod api;
mod config;
mod error;
mod memory;
mod plan;
mod reader;
mod request;
mod routes;
mod server;
mod transcript;
mod worker;

pub use config::{Config, ModelConfig, Modes, SchemaReading, Spacing};
pub use error::StartError;
pub use server::Server;
