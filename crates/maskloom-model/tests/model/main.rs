//! The model loop, on a tiny random model.

mod loading;
mod prompts;
mod tiny;
mod writing;
