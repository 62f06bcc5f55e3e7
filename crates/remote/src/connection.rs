//! One connection, on a thread of its own.
//!
//! The `postgres` crate waits without limit for a server that has stopped answering, and panics
//! when it is called from async code. With the thread, a caller can give up, and may be anywhere.

use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::thread;
use std::time::Duration;

use crate::{Address, Error, ErrorKind, Result};

/// How long a connection that is dropped is given to say goodbye.
const GOODBYE: Duration = Duration::from_millis(200);

type Job = Box<dyn FnOnce(&mut postgres::Client) + Send>;

pub(crate) struct Connection {
    /// `None` once it is closing.
    jobs: Option<Sender<Job>>,
    /// The thread says here how connecting went, and hangs up when it ends.
    life: Receiver<Result<()>>,
}

impl Connection {
    pub(crate) fn open(address: &Address) -> Result<Self> {
        let (jobs, inbox) = mpsc::channel::<Job>();
        let (tell, life) = mpsc::channel();
        // The crate's own timeout is for each host, and ends before TLS and the login.
        let each = address.config.get_connect_timeout().copied().unwrap_or_default();
        let patience = each.saturating_mul(address.config.get_hosts().len() as u32 + 1);
        let address = address.clone();
        let serve = move || match connect(address) {
            Ok(mut client) => {
                let _ = tell.send(Ok(()));
                inbox.into_iter().for_each(|job| job(&mut client));
            }
            Err(error) => drop(tell.send(Err(error))),
        };
        thread::Builder::new()
            .name("tsuiki-remote".into())
            .spawn(serve)
            .map_err(Error::unreachable)?;
        receive(&life, patience)?;
        Ok(Self { jobs: Some(jobs), life })
    }

    /// After [`ErrorKind::Unreachable`] the job may still be running, so the connection is spent.
    pub(crate) fn run<T: Send + 'static>(
        &self,
        patience: Duration,
        job: impl FnOnce(&mut postgres::Client) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let (tell, answer) = mpsc::channel();
        if let Some(jobs) = &self.jobs {
            // If the thread has ended, this drops `tell`, which `receive` notices.
            let _ = jobs.send(Box::new(move |client| drop(tell.send(job(client)))));
        }
        receive(&answer, patience)
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        self.jobs = None;
        // A process that exits sooner leaves a complaint in the server's log.
        let _ = self.life.recv_timeout(GOODBYE);
    }
}

fn receive<T>(from: &Receiver<Result<T>>, patience: Duration) -> Result<T> {
    match from.recv_timeout(patience) {
        Ok(answer) => answer,
        Err(RecvTimeoutError::Timeout) => {
            Err(Error::unreachable(format_args!("no answer in {} s", patience.as_secs())))
        }
        Err(RecvTimeoutError::Disconnected) => Err(Error::unreachable("the connection has ended")),
    }
}

fn connect(Address { mut config, tls, .. }: Address) -> Result<postgres::Client> {
    let connector = tls.connector()?;
    let mut attempt = |mode| Ok::<_, Error>(config.ssl_mode(mode).connect(connector.clone())?);
    let (first, second) = tls.attempts();
    match (attempt(first), second) {
        (Err(refusal), Some(second)) if refusal.kind == ErrorKind::Denied => {
            attempt(second).map_err(|_| refusal)
        }
        (result, _) => result,
    }
}
