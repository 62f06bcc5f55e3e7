//! Masking the parts of a report before they reach the spool or the store.

use std::borrow::Cow;

use tsuiki_core::{Meta, MetaValue, Task};

use super::Host;
use crate::Result;
use crate::home::{Home, Masking};
use crate::message::outcome::Complete;
use crate::spool::SpooledReport;

impl Host {
    /// `text` as the destination of `task` stores it.
    pub(crate) fn masked_for<'a>(&self, task: &Task, text: &'a str) -> Cow<'a, str> {
        self.masking_for(task).text(text)
    }

    /// `request` with its body and its values masked, unless its destination turns that off.
    pub(crate) fn masked_report<'a>(&self, request: &'a Complete) -> Result<Cow<'a, Complete>> {
        // Most reports have no secret, and for those the destination need not be looked up.
        let has_secret = |text: &str| matches!(Masking::ON.text(text), Cow::Owned(_));
        let in_value = |(_, value): (_, &_)| matches!(value, MetaValue::Text(it) if has_secret(it));
        if !request.summary.as_deref().is_some_and(has_secret) && !request.meta.iter().any(in_value)
        {
            return Ok(Cow::Borrowed(request));
        }
        let task = match self.remote {
            Some(_) => None,
            None => self.context()?.store().task(&request.task)?,
        };
        let masking =
            task.map_or_else(|| self.home().masking_for_any(), |it| self.masking_for(&it));
        let mut request = request.clone();
        mask(masking, &mut request.summary, &mut request.meta);
        Ok(Cow::Owned(request))
    }

    fn masking_for(&self, task: &Task) -> Masking {
        let Ok(config) = self.open.config() else { return Masking::ON };
        Masking::of(config.resolve(task.target.as_ref().map(|path| path.as_str()), None).ok())
    }
}

/// Masks a report on its way to the spool, and returns the masking for more of its text. The store
/// may be out of reach, so a task's destination is known only if the report names it.
pub(crate) fn mask_spooled(home: &Home, report: &mut SpooledReport) -> Masking {
    let masking = match &report.register {
        Some(new) => home.masking(new.target.as_deref(), new.session.as_deref()),
        None => home.masking_for_any(),
    };
    mask(masking, &mut report.summary, &mut report.meta);
    if let Some(new) = &mut report.register {
        new.title = masking.text(&new.title).into_owned();
    }
    masking
}

fn mask(masking: Masking, body: &mut Option<String>, meta: &mut Meta) {
    if let Some(body) = body
        && let Cow::Owned(masked) = masking.text(body)
    {
        *body = masked;
    }
    let mut masked = Meta::new();
    for (key, value) in meta.iter() {
        let value = match value {
            MetaValue::Text(text) => MetaValue::Text(masking.text(text).into_owned()),
            other => other.clone(),
        };
        // One that its marks have made too long is dropped.
        let _ = masked.insert(key, value);
    }
    *meta = masked;
}
