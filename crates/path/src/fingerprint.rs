/// A file's identity, size and timestamps. While they are the same, it has most likely not changed.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Fingerprint {
    volume: u64,
    file_number: u64,
    size: u64,
    /// When the content last changed, in the OS's own unit.
    modified: u64,
    /// When the content or the metadata last changed, in the OS's own unit.
    changed: u64,
}

impl Fingerprint {
    /// Builds a fingerprint from a volume and file number, a size, and two times in the OS's own unit.
    pub fn new(identity: [u64; 2], size: u64, times: [u64; 2]) -> Self {
        let [volume, file_number] = identity;
        let [modified, changed] = times;
        Self { volume, file_number, size, modified, changed }
    }

    /// The file's size.
    pub fn size(self) -> u64 {
        self.size
    }

    /// The same fingerprint with another size.
    #[doc(hidden)]
    pub fn with_size(self, size: u64) -> Self {
        Self { size, ..self }
    }

    /// Whether both stamps are of one file, changed or not.
    pub fn same_file(self, other: Self) -> bool {
        self.volume == other.volume && self.file_number == other.file_number
    }

    /// The fingerprint as bytes to store.
    pub fn to_bytes(self) -> Vec<u8> {
        let Self { volume, file_number, size, modified, changed } = self;
        [volume, file_number, size, modified, changed].map(u64::to_le_bytes).concat()
    }

    /// Reads what [`Fingerprint::to_bytes`] wrote.
    pub fn from_bytes(bytes: &[u8]) -> Option<Self> {
        let (words, _) = bytes.as_chunks();
        let words: [[u8; 8]; 5] = words.try_into().ok()?;
        let [volume, file_number, size, modified, changed] = words.map(u64::from_le_bytes);
        Some(Self { volume, file_number, size, modified, changed })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_stored_form_is_frozen() {
        let fingerprint = Fingerprint::new([1, 2], 3, [4, 5]);
        let stored = [1, 2, 3, 4, 5].map(u64::to_le_bytes).concat();
        assert_eq!(fingerprint.to_bytes(), stored);
        assert_eq!(Fingerprint::from_bytes(&stored), Some(fingerprint));
        assert_eq!(Fingerprint::from_bytes(&stored[1..]), None);
    }
}
