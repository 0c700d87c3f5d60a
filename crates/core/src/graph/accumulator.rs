//! Sums by key, for one sparse row at a time.

/// A dense array of sums that remembers which slots it touched, so that clearing it costs no more
/// than filling it did.
#[derive(Clone, Debug)]
pub struct Accumulator {
    sums: Vec<f64>,
    touched: Vec<u32>,
    len: usize,
}

impl Accumulator {
    /// An accumulator for keys below `keys`.
    pub fn new(keys: usize) -> Self {
        Self {
            sums: vec![0.0; keys],
            touched: vec![0; keys + 1],
            len: 0,
        }
    }

    /// Adds each weight to its key. Weights must be above 0, since a sum of 0 marks a free slot.
    #[inline]
    pub fn extend(&mut self, terms: impl Iterator<Item = (u32, f64)>) {
        let (sums, touched, mut len) = (&mut self.sums[..], &mut self.touched[..], self.len);
        for (key, weight) in terms {
            // Whether a key is new cannot be predicted, so this avoids a branch on it.
            let sum = &mut sums[key as usize];
            touched[len] = key;
            len += usize::from(sum.to_bits() == 0 && weight != 0.0);
            *sum += weight;
        }
        self.len = len;
    }

    /// Makes [`drain`](Self::drain) go by rising key.
    pub fn sort(&mut self) {
        self.touched[..self.len].sort_unstable();
    }

    /// Hands over every sum, in the order in which the keys first came, and clears them.
    #[inline]
    pub fn drain(&mut self, mut visit: impl FnMut(u32, f64)) {
        let sums = &mut self.sums[..];
        for &key in &self.touched[..std::mem::take(&mut self.len)] {
            visit(key, std::mem::take(&mut sums[key as usize]));
        }
    }
}
