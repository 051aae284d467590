//! The thread that runs one model, for all requests at once.
//!
//! Every pass advances every running answer, and a new one joins at the next pass, so a long answer
//! slows the others but never holds them up. A job whose client has gone is dropped before the next
//! pass.

use std::collections::VecDeque;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, mpsc};
use std::time::Duration;

use maskloom_model::{Ending, Model, Sequence};
use tokio::sync::OwnedSemaphorePermit;
use tokio::sync::mpsc::UnboundedSender;

use crate::error::ApiError;
use crate::memory;
use crate::reader::Reader;
use crate::transcript::{Event, Finish};

/// How long an idle worker keeps the last sequence's keys and values.
const KEEP_LAST: Duration = Duration::from_secs(60);

/// An event and the index of its choice. The token limit bounds how many can pile up.
pub(crate) type Report = Result<(usize, Event), ApiError>;

/// One choice of one request.
pub(crate) struct Job {
    pub(crate) index: usize,
    pub(crate) sequence: Sequence,
    pub(crate) reader: Reader,
    pub(crate) reports: UnboundedSender<Report>,
    /// The request's place in the queue, which is free once its last job and its reply are gone.
    pub(crate) _place: Arc<OwnedSemaphorePermit>,
}

/// Starts a worker, which runs until the sender is dropped.
pub(crate) fn spawn(model: Arc<Model>, max_batch: usize) -> std::io::Result<mpsc::Sender<Job>> {
    let (sender, inbox) = mpsc::channel();
    let worker =
        Worker { model, max_batch, waiting: VecDeque::new(), running: Vec::new(), last: None };
    std::thread::Builder::new().name("model".to_owned()).spawn(move || worker.run(&inbox))?;
    Ok(sender)
}

struct Worker {
    model: Arc<Model>,
    max_batch: usize,
    waiting: VecDeque<Job>,
    running: Vec<Job>,
    /// The latest finished sequence. The next prompt often starts as it did.
    last: Option<Sequence>,
}

impl Worker {
    fn run(mut self, inbox: &mpsc::Receiver<Job>) {
        loop {
            if self.waiting.is_empty() && self.running.is_empty() {
                let Some(job) = self.rest(inbox) else { return };
                self.waiting.push_back(job);
            }
            self.waiting.extend(inbox.try_iter());
            self.waiting.retain(|job| !job.reports.is_closed());
            self.running.retain(|job| !job.reports.is_closed());
            if catch_unwind(AssertUnwindSafe(|| self.pass())).is_err() {
                self.fail_all("the model failed");
            }
        }
    }

    /// Gives memory back while it waits for a job.
    fn rest(&mut self, inbox: &mpsc::Receiver<Job>) -> Option<Job> {
        memory::release();
        inbox.recv_timeout(KEEP_LAST).ok().or_else(|| {
            self.last = None;
            memory::release();
            inbox.recv().ok()
        })
    }

    fn pass(&mut self) {
        self.admit();
        let mut sequences: Vec<_> = self.running.iter_mut().map(|job| &mut job.sequence).collect();
        if let Err(error) = self.model.advance(&mut sequences) {
            return self.fail_all(&error.to_string());
        }
        for job in self.running.extract_if(.., Job::report) {
            self.last = Some(job.sequence);
        }
    }

    fn admit(&mut self) {
        for mut job in std::mem::take(&mut self.waiting) {
            let running = || self.running.iter().map(|job| &job.sequence);
            // Waiting for a twin to read the prompt is cheaper than reading it too.
            let twin =
                |other: &Sequence| other.is_reading() && other.prompt() == job.sequence.prompt();
            if self.running.len() >= self.max_batch || running().any(twin) {
                self.waiting.push_back(job);
            } else {
                job.sequence.reuse(running().chain(&self.last));
                self.running.push(job);
            }
        }
    }

    fn fail_all(&mut self, reason: &str) {
        tracing::error!(reason, answers = self.running.len(), "a pass failed");
        self.running.drain(..).for_each(|job| job.send(Err(ApiError::internal(reason))));
    }
}

impl Job {
    /// Sends what the last pass wrote, and says whether the job is over.
    fn report(&mut self) -> bool {
        let text = self.sequence.take_text();
        let ending = self.sequence.ending();
        let (pieces, stop) = self.reader.read(&text, ending.is_some());
        pieces.into_iter().for_each(|piece| self.send(Ok((self.index, Event::Piece(piece)))));
        let finish = match (stop, ending) {
            (_, Some(Ending::Failed(error))) => Err(ApiError::internal(error)),
            (Some(stop), _) => Ok(Finish::Stop(stop)),
            (None, Some(Ending::Complete)) => Ok(Finish::Complete),
            (None, Some(Ending::Limit)) => Ok(Finish::Limit),
            (None, None) => return false,
        };
        self.send(
            finish.map(|finish| (self.index, Event::Finished(finish, self.sequence.counts()))),
        );
        true
    }

    fn send(&self, report: Report) {
        // A client that has gone is noticed before the next pass.
        let _ = self.reports.send(report);
    }
}
