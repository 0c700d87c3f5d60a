//! Tells which nodes come more than once, in a table that stays in the cache.
//!
//! Nodes of a large graph share places in it, so a few seem repeated that are not. That is harmless:
//! a lone path that is taken for a shared one gives the same pull, and only takes longer.

/// So many places for each mark of a usual round make about one mark in as many a false repeat.
const PLACES_PER_MARK: f64 = 256.0;
/// These fit the cache anyway, and serve the rounds that are far longer than usual.
const LEAST_PLACES: usize = 1 << 16;

/// A place holds the number of the last round that marked it, doubled, and 1 more after a repeat.
pub(super) struct Marks {
    places: Vec<u8>,
    once: u8,
}

/// The marks of one target.
pub(super) struct Round<'a> {
    places: &'a mut [u8],
    once: u8,
}

impl Marks {
    pub(super) fn new(nodes: usize, marks_per_round: f64) -> Self {
        let places = nodes.min(LEAST_PLACES.max((PLACES_PER_MARK * marks_per_round) as usize));
        Self {
            places: vec![0; places.next_power_of_two()],
            once: 0,
        }
    }

    /// Forgets all marks.
    pub(super) fn next_round(&mut self) -> Round<'_> {
        self.once = self.once.checked_add(2).unwrap_or_else(|| {
            self.places.fill(0);
            2
        });
        Round {
            places: &mut self.places,
            once: self.once,
        }
    }
}

impl Round<'_> {
    #[inline(always)]
    fn place(&self, node: u32) -> usize {
        node as usize & (self.places.len() - 1)
    }

    /// Returns whether `node` had a mark already.
    #[inline(always)]
    pub(super) fn mark(&mut self, node: u32) -> bool {
        let place = &mut self.places[self.place(node)];
        let is_repeat = *place >= self.once;
        *place = self.once + u8::from(is_repeat);
        is_repeat
    }

    /// For a node that has a mark.
    #[inline(always)]
    pub(super) fn is_repeated(&self, node: u32) -> bool {
        self.places[self.place(node)] & 1 == 1
    }
}

#[test]
fn no_repeat_is_missed_and_none_outlives_its_round() {
    let mut marks = Marks::new(1 << 20, 4.0);
    for first in (0..600).map(|round| round % 127) {
        let mut round = marks.next_round();
        let repeats =
            [0, 500, 200, 0, LEAST_PLACES as u32 + 200].map(|step| round.mark(first + step));
        assert_eq!(repeats, [false, false, false, true, true]);
        let repeated = [0, 200, 500].map(|step| round.is_repeated(first + step));
        assert_eq!(repeated, [true, true, false]);
    }
}
