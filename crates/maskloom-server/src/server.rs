//! Starts the server, and drains it.

use std::collections::HashMap;
use std::io;
use std::net::{SocketAddr, TcpListener};
use std::sync::{Arc, mpsc};
use std::time::Duration;

use axum::http::StatusCode;
use axum::serve::ListenerExt;
use maskloom_model::Model;
use tokio::sync::{Semaphore, oneshot};

use crate::error::ApiError;
use crate::worker::{self, Job};
use crate::{Config, ModelConfig, StartError, routes};

/// Schemas compile on the runtime's threads, and may nest as deep as on a main thread.
const STACK_BYTES: usize = 16 << 20;
/// Requests planned at once. Tokenizing a body takes many times its size in memory.
const PLANNERS: usize = 8;

/// A server that has its port and its models, and is ready to run.
pub struct Server {
    listener: TcpListener,
    state: Arc<State>,
}

pub(crate) struct State {
    pub(crate) config: Config,
    pub(crate) models: Vec<Served>,
    /// One permit for each answer that may be running or waiting.
    pub(crate) queue: Arc<Semaphore>,
}

/// A model under one id.
#[derive(Clone)]
pub(crate) struct Served {
    pub(crate) config: ModelConfig,
    pub(crate) model: Arc<Model>,
    pub(crate) worker: mpsc::Sender<Job>,
}

impl Server {
    /// Checks the settings, takes the port and loads the models, in that order.
    pub fn new(config: Config) -> Result<Self, StartError> {
        config.check()?;
        let address = SocketAddr::new(config.host, config.port);
        let listener =
            TcpListener::bind(address).map_err(|reason| StartError::Listen { address, reason })?;
        listener.set_nonblocking(true)?;

        // Ids that differ only in their settings share the weights and the worker.
        let mut loaded = HashMap::new();
        let mut models = Vec::new();
        for settings in &config.models {
            if !loaded.contains_key(&settings.source) {
                tracing::info!(source = settings.source, "loading");
                let model = Arc::new(Model::load(&settings.source)?);
                let worker = worker::spawn(model.clone(), config.max_batch.get())?;
                loaded.insert(&settings.source, (model, worker));
            }
            let (model, worker) = loaded[&settings.source].clone();
            models.push(Served { config: settings.clone(), model, worker });
        }
        let queue = Arc::new(Semaphore::new(config.max_queue.get().min(Semaphore::MAX_PERMITS)));
        Ok(Self { listener, state: Arc::new(State { config, models, queue }) })
    }

    /// The address that it listens on.
    pub fn address(&self) -> io::Result<SocketAddr> {
        self.listener.local_addr()
    }

    /// Serves until SIGTERM or Ctrl-C, then takes no new request and finishes those that it has.
    /// A second signal, or `drain_seconds`, ends the wait.
    pub fn run(self) -> Result<(), StartError> {
        let mut builder = tokio::runtime::Builder::new_multi_thread();
        builder.enable_all().thread_stack_size(STACK_BYTES).max_blocking_threads(PLANNERS);
        let runtime = builder.build()?;
        let result = runtime.block_on(self.serve());
        runtime.shutdown_background();
        Ok(result?)
    }

    async fn serve(self) -> io::Result<()> {
        let mut signals = Signals::new()?;
        let patience = Duration::from_secs(self.state.config.drain_seconds.into());
        tracing::info!("listening on http://{}", self.address()?);
        // A token is a small packet, which should not wait for the next.
        let listener = tokio::net::TcpListener::from_std(self.listener)?
            .tap_io(|stream| drop(stream.set_nodelay(true)));
        let (drain, draining) = oneshot::channel::<()>();
        let serving = axum::serve(listener, routes::router(self.state))
            .with_graceful_shutdown(async { draining.await.unwrap_or_default() });
        let giving_up = async {
            signals.next().await;
            tracing::info!("draining");
            drop(drain);
            let _ = tokio::time::timeout(patience, signals.next()).await;
            tracing::warn!("stopping with requests unfinished");
        };
        tokio::select! {
            result = serving => result,
            () = giving_up => Ok(()),
        }
    }
}

impl State {
    pub(crate) fn model(&self, id: Option<&str>) -> Result<&Served, ApiError> {
        let find = |id: &str| self.models.iter().find(|served| served.config.id() == id);
        id.and_then(find).or_else(|| find(self.config.fallback.as_deref()?)).ok_or_else(|| {
            let Some(id) = id else { return ApiError::invalid("model", "model is required") };
            let error =
                ApiError::invalid("model", format!("no model is named {id:?}; see /v1/models"));
            ApiError { status: StatusCode::NOT_FOUND, ..error.with_code("model_not_found") }
        })
    }
}

impl Served {
    /// How many tokens a prompt and its answer may have together under this id.
    pub(crate) fn context(&self) -> usize {
        self.config.context.map_or(usize::MAX, usize::from).min(self.model.context())
    }
}

/// Listens from the moment that it is made, so that no early signal kills the process.
#[cfg(unix)]
struct Signals([tokio::signal::unix::Signal; 2]);

#[cfg(unix)]
impl Signals {
    fn new() -> io::Result<Self> {
        use tokio::signal::unix::{SignalKind, signal};
        Ok(Self([signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?]))
    }

    async fn next(&mut self) {
        let [terminate, interrupt] = &mut self.0;
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
        }
    }
}

#[cfg(windows)]
struct Signals(tokio::signal::windows::CtrlC);

#[cfg(windows)]
impl Signals {
    fn new() -> io::Result<Self> {
        tokio::signal::windows::ctrl_c().map(Self)
    }

    async fn next(&mut self) {
        self.0.recv().await;
    }
}
