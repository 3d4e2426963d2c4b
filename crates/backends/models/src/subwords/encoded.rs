use std::ops::Range;

/// One input of a network.
#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct Encoded {
    pub(crate) ids: Vec<u32>,
    /// Which of a pair's two texts each subword belongs to.
    pub(crate) segments: Vec<u32>,
    /// The subwords that count against the window, but are hidden from the network and so are not in `ids`.
    masked: usize,
    /// The leading subwords that a mean leaves out.
    pub(super) unpooled: usize,
}

impl Encoded {
    pub(super) fn length(&self) -> usize {
        self.ids.len() + self.masked
    }

    /// The rows over which a mean is taken. There is at least one.
    pub(crate) fn pooled_rows(&self) -> Range<usize> {
        self.unpooled.min(self.ids.len() - 1)..self.ids.len()
    }

    /// RoBERTa gives a padding subword no position, so to mask one is to leave it out.
    pub(super) fn mask(&mut self, padding: u32) {
        let length = self.length();
        let kept = self.ids.iter().copied().zip(self.segments.iter().copied()).filter(|&(id, _)| id != padding);
        (self.ids, self.segments) = kept.unzip();
        self.masked = length - self.ids.len();
    }
}
