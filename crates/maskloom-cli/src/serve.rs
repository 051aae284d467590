//! `maskloom serve`: the structured-output APIs, from local models.

use std::io;
use std::net::IpAddr;
use std::path::PathBuf;

use anyhow::Result;
use maskloom_server::{Config, Server};

#[derive(clap::Args)]
pub struct Args {
    /// A Hugging Face id, a model folder or a GGUF file
    #[arg(long, value_name = "ID_OR_DIR", default_value = maskloom_model::DEFAULT_MODEL)]
    model: String,
    /// A TOML file of models and limits, in place of --model
    #[arg(long, value_name = "FILE", conflicts_with = "model")]
    config: Option<PathBuf>,
    /// The address to listen on; any but loopback needs an API key [default: 127.0.0.1]
    #[arg(long, value_name = "ADDRESS", value_parser = address)]
    host: Option<IpAddr>,
    /// The port to listen on; 0 takes a free one [default: 8000]
    #[arg(long, value_name = "N")]
    port: Option<u16>,
    /// What clients must send; prefer the variable, since other users can read arguments
    #[arg(long, value_name = "KEY", env = "MASKLOOM_API_KEY", hide_env_values = true)]
    api_key: Option<String>,
}

fn address(text: &str) -> Result<IpAddr, std::net::AddrParseError> {
    if text == "localhost" { "127.0.0.1" } else { text }.parse()
}

pub fn run(args: &Args) -> Result<()> {
    let mut config = match &args.config {
        Some(path) => Config::from_file(path)?,
        None => Config::single(&args.model),
    };
    config.host = args.host.unwrap_or(config.host);
    config.port = args.port.unwrap_or(config.port);
    config.api_key = args.api_key.clone().or(config.api_key);
    tracing_subscriber::fmt().with_writer(io::stderr).with_target(false).init();
    Ok(Server::new(config)?.run()?)
}
