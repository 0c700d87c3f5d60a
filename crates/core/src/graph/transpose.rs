//! Transposing a sparse matrix.

use std::ops::Range;

use rayon::prelude::*;

use super::Csr;
use super::scatter::{Entries, scatter};
use crate::kernel::{Real, SCAN, collected};

impl<T: Real> Csr<T> {
    /// The pattern of the transpose, and the place of each of its entries among these.
    pub fn transposed_places(&self) -> (Csr, Vec<usize>) {
        let numbered: Csr = self.refill(
            || (),
            |(), i, out| {
                out.iter_mut()
                    .zip(self.span(i))
                    .for_each(|(out, at)| *out = at as f64);
            },
        );
        let numbered = numbered.transpose();
        let places = collected(numbered.values().par_iter().map(|&at| at as usize));
        (numbered, places)
    }

    /// The transpose, with sorted rows.
    pub fn transpose(&self) -> Self {
        let is_even = |part: &[T]| {
            part.iter()
                .fold(true, |all, x| all & (*x == self.values()[0]))
        };
        let even = self.values().par_chunks(SCAN).all(is_even);
        let (offsets, (rows, values)) = scatter(self.column_count(), &Transposed(self), !even);
        let transposed = Self::from_parts(self.row_count(), offsets, rows, values);
        // Equal values need no sorting, nor any memory.
        if even {
            transposed.sharing_values(self)
        } else {
            transposed
        }
    }
}

struct Transposed<'a, T>(&'a Csr<T>);

impl<T: Real> Entries<T> for Transposed<'_, T> {
    fn len(&self) -> usize {
        self.0.entry_count()
    }

    #[inline(always)]
    fn for_each(&self, items: Range<usize>, mut visit: impl FnMut(u32, u32, T)) {
        // A row goes with its first entry.
        let row_at = |item: usize| self.0.offsets().partition_point(|&offset| offset < item);
        for i in row_at(items.start)..row_at(items.end) {
            self.0
                .row(i)
                .for_each(|(j, value)| visit(j, i as u32, value));
        }
    }
}

#[test]
fn equal_values_are_shared_until_one_side_changes() {
    let matrix = Csr::from_parts(3, vec![0, 2, 3], vec![0, 2, 0], vec![2.0; 3]);
    let mut transposed = matrix.transpose();
    assert!(
        transposed
            .entries()
            .eq([(0, 0, 2.0), (0, 1, 2.0), (2, 0, 2.0)])
    );
    assert!(std::ptr::eq(transposed.values(), matrix.values()));
    transposed.values_mut()[1] = 5.0;
    assert_eq!(matrix.values(), [2.0; 3]);
    assert_eq!(transposed.transpose().values(), [2.0, 2.0, 5.0]);
}
