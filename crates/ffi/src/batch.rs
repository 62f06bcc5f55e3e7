//! Many requests in one call, each with its own reply or error.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use tsuiki_host::reply::Completed;
use tsuiki_host::{Error, Host, Result, input};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Requests {
    /// Read one at a time, so that a bad one fails no other.
    requests: Vec<Value>,
}

#[derive(Serialize)]
pub(crate) struct Results {
    results: Vec<Reply>,
}

#[derive(Serialize)]
#[serde(untagged)]
enum Reply {
    Done(Box<Completed>),
    Failed { error: Error },
}

pub(crate) fn complete_many(host: &Host, Requests { requests }: &Requests) -> Result<Results> {
    let reply = |result: Result<Completed>| match result {
        Ok(done) => Reply::Done(done.into()),
        Err(error) => Reply::Failed { error },
    };
    let replies = host.complete_readable(requests.iter().map(input::parse_value).collect());
    Ok(Results { results: replies.into_iter().map(reply).collect() })
}
