//! What can be asked of a [`Host`](crate::Host). Each request is read from JSON by
//! [`input::parse`](crate::input::parse), which refuses unknown fields. In Rust, each field has a
//! setter: `AddTask::new("Fix the parser").session("one")`.

mod backup;
mod log;
mod moment;
mod outcome;
mod redact;
#[cfg(feature = "remote")]
mod relay;
mod targets;
mod tasks;
mod years;

pub use backup::*;
pub use log::*;
pub use moment::*;
pub use outcome::*;
pub use redact::*;
#[cfg(feature = "remote")]
pub use relay::*;
use serde::{Deserialize, Deserializer};
pub use targets::*;
pub use tasks::*;
use tsuiki_core::{Label, setters};
pub use years::*;

use crate::{Error, Result};

/// Checks the text of a `field` that names something.
pub(crate) fn label<'a>(field: &str, text: Option<&'a str>) -> Result<Option<Label<'a>>> {
    text.map(Label::new).transpose().map_err(|error| {
        let hint = format!("give a {field} of 1 to {} bytes", Label::MAX_LEN);
        Error::invalid(format!("the {field} {error}"), hint).caused_by(error)
    })
}

/// An id as JSON may have it.
#[derive(Deserialize)]
#[serde(untagged, expecting = "an id must be a string or an integer")]
enum Id {
    Text(String),
    Number(i64),
}

impl From<Id> for String {
    fn from(id: Id) -> Self {
        match id {
            Id::Text(text) => text,
            Id::Number(number) => number.to_string(),
        }
    }
}

fn id<'de, D: Deserializer<'de>>(from: D) -> Result<String, D::Error> {
    Id::deserialize(from).map(Into::into)
}

fn optional_id<'de, D: Deserializer<'de>>(from: D) -> Result<Option<String>, D::Error> {
    Ok(Option::<Id>::deserialize(from)?.map(Into::into))
}
