//! The engine through its public API. Every walk is seeded, and no test looks at a clock.

mod allocation;
mod budget;
mod cases;
mod formats;
mod jump_forward;
mod limits;
mod missing_bytes;
mod options;
mod patterns;
mod reading;
mod replay;
mod scale;
mod sharing;
mod support;
