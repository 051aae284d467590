//! The `main` of a peer: `PEER WORKLOAD FIRST_CASE SECONDS`, with JSON Lines on stdout.
//!
//! The first line is the time to load the vocabulary, and each later one is a [`crate::Record`].
//! No engine can be interrupted in a compile, so a case that passes its time limit ends the
//! process. The caller sees how many records came, and starts again after the case at fault.

use std::io::Write;
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::time::{Duration, Instant};

use serde::Serialize;
use serde_json::json;

use crate::{Engine, Error, Replay, Workload};

/// Loads an engine and replays the workload named on the command line.
pub fn peer_main<E: Engine>(load: impl FnOnce(&Workload) -> Result<E, Error>) -> Result<(), Error> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [path, first_case, seconds] = &arguments[..] else {
        return Err("expected WORKLOAD FIRST_CASE SECONDS; benches/report.py passes them".into());
    };
    let workload: Workload = serde_json::from_str(&std::fs::read_to_string(path)?)?;
    let limit = Duration::try_from_secs_f64(seconds.parse()?)?;
    let mut out = std::io::stdout();

    let start = Instant::now();
    let engine = load(&workload)?;
    write_line(&mut out, &json!({ "load": start.elapsed().as_nanos() as u64 }))?;

    let (progress, watched) = channel();
    std::thread::spawn(move || {
        let stalled = std::iter::repeat_with(|| watched.recv_timeout(limit)).find_map(Result::err);
        if stalled == Some(RecvTimeoutError::Timeout) {
            std::process::exit(124);
        }
    });
    let mut replay = Replay::new(workload.tokens.len(), workload.settings);
    for case in workload.cases.iter().skip(first_case.parse()?) {
        let record = replay.run(&engine, case);
        progress.send(())?;
        write_line(&mut out, &record)?;
    }
    Ok(())
}

/// Writes one line of results, whole.
pub fn write_line(out: &mut impl Write, line: &impl Serialize) -> std::io::Result<()> {
    out.write_all((serde_json::to_string(line)? + "\n").as_bytes())
}
