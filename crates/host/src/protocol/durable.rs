//! The only two ways to know that something in the store survives power loss.

use super::complete::Answer;
use super::{Completion, Protocol, Receipt, high_water};
use crate::Result;

/// A value whose records in the store are on the disk. Replies are built from these.
#[must_use]
pub(crate) struct Durable<T>(T);

impl<T> Durable<T> {
    pub(crate) fn into_inner(self) -> T {
        self.0
    }
}

impl<T> std::ops::Deref for Durable<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}

impl Protocol<'_> {
    /// Syncs the store, which covers every commit so far, and so those that `value` tells of.
    pub(super) fn sync<T>(&self, value: T) -> Result<Durable<T>> {
        let committed = self.store.high_water()?;
        self.store.sync()?;
        high_water::write(self.home(), committed);
        Ok(Durable(value))
    }

    /// Syncs the store once, unless every answer is a receipt.
    pub(super) fn sync_answers(
        &self,
        answers: Vec<Result<Answer>>,
    ) -> Vec<Result<Durable<Completion>>> {
        let mut synced = None;
        let make_durable = |answer: Result<Answer>| match answer? {
            Answer::Receipt(receipt) => Ok(receipt.into()),
            Answer::Unsynced(completion) => {
                synced.get_or_insert_with(|| self.sync(()).map(drop)).clone()?;
                Ok(Durable(completion))
            }
        };
        answers.into_iter().map(make_durable).collect()
    }
}

/// A saved report was planned first, and the sync of that plan covered the transaction that
/// recorded the report together with its outcome.
impl From<Receipt> for Durable<Completion> {
    fn from(receipt: Receipt) -> Self {
        Self(receipt.into_completion())
    }
}
