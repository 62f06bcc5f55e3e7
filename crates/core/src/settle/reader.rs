//! Reading a [`Source`] one block at a time.

use super::{BLOCK, Source};

/// Keeps the last block that it read, so that many small looks cost one read.
#[derive(Debug)]
pub(crate) struct BlockReader<'a, S: ?Sized> {
    source: &'a S,
    /// Nothing at or after this offset is read.
    end: u64,
    block_start: u64,
    block: Vec<u8>,
}

impl<'a, S: Source + ?Sized> BlockReader<'a, S> {
    pub(crate) fn new(source: &'a S, end: u64) -> Self {
        Self { source, end, block_start: 0, block: Vec::new() }
    }

    /// The `len` bytes at `at`, or fewer at the end. `len` is at most [`BLOCK`].
    pub(crate) fn peek(&mut self, at: u64, len: u64) -> Result<&[u8], S::Error> {
        let bytes = self.peek_at_least(at, len)?;
        Ok(&bytes[..bytes.len().min(len as usize)])
    }

    /// As [`Self::peek`], followed by the rest of the block.
    pub(crate) fn peek_at_least(&mut self, at: u64, len: u64) -> Result<&[u8], S::Error> {
        let block_end = self.block_start + self.block.len() as u64;
        if at < self.block_start || self.end.min(at + len) > block_end {
            self.block = self.source.read(at..self.end.min(at + BLOCK))?;
            self.block_start = at;
        }
        Ok(&self.block[(at - self.block_start) as usize..])
    }
}
