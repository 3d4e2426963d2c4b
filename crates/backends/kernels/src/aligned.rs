use std::ops::{Deref, DerefMut};

use crate::processor::LINE;

/// Numbers that start on a line of the cache. A vector that straddles two lines takes twice as long to load.
#[derive(Default)]
pub(crate) struct Aligned {
    values: Vec<f32>,
    start: usize,
}

impl Aligned {
    pub(crate) fn zeros(length: usize) -> Self {
        let values = vec![0f32; length + LINE];
        let start = LINE - values.as_ptr().addr() / size_of::<f32>() % LINE;
        Self { values, start }
    }

    /// As scratch space, which holds whatever was left in it.
    pub(crate) fn first(&mut self, length: usize) -> &mut [f32] {
        if self.len() < length {
            *self = Self::zeros(length);
        }
        &mut self[..length]
    }
}

impl Deref for Aligned {
    type Target = [f32];

    fn deref(&self) -> &[f32] {
        &self.values[self.start..]
    }
}

impl DerefMut for Aligned {
    fn deref_mut(&mut self) -> &mut [f32] {
        &mut self.values[self.start..]
    }
}
