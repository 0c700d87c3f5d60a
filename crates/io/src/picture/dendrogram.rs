//! The top of a dendrogram.

use partita_core::toolkit::ensure_size;
use partita_core::{NodeNames, Partition, Result};
use partita_relational::{Dendrogram, Merge};

use super::Picture;
use super::canvas::{Canvas, FAINT, INK, Scale, colour, shortened};

/// Below this many branches, each stands for all its members.
const MAX_BRANCHES: usize = 60;
const LINE_HEIGHT: f64 = 15.0;
const TOP: f64 = 70.0;

struct Drawing<'a> {
    canvas: Canvas,
    merges: &'a [Merge],
    names: &'a NodeNames,
    partition: Partition,
    across: Scale,
    lines: usize,
}

impl Picture {
    /// Draws the last 59 merges, in the colours of the cut into `k` clusters.
    ///
    /// # Errors
    /// If there is not one name for each object, or `k` is not in 1 to their number.
    pub fn dendrogram(dendrogram: &Dendrogram, names: &NodeNames, k: usize) -> Result<Self> {
        let (n, merges) = (dendrogram.object_count(), dendrogram.merges());
        ensure_size("the number of names", names.len(), n)?;
        let bottom = TOP + LINE_HEIGHT * n.min(MAX_BRANCHES) as f64;
        let mut canvas = Canvas::new(
            720.0,
            bottom + 20.0,
            &format!("{n} objects, merged by dissimilarity and cut into {k} clusters"),
        );
        let across = Scale::new(
            merges.iter().map(|merge| merge.height).chain([0.0]),
            [480.0, 40.0],
        );
        for (x, text) in across.ticks() {
            canvas.path(format_args!("M{x:.1} {}V{bottom}", TOP - 12.0), FAINT, 0.5);
            canvas.text([x, TOP - 18.0], "middle", &text);
        }
        let mut drawing = Drawing {
            canvas,
            merges,
            names,
            partition: dendrogram.cut(k)?,
            across,
            lines: 0,
        };
        drawing.branch(2 * n - 2);
        Ok(drawing.canvas.finish())
    }
}

impl Drawing<'_> {
    /// Draws a cluster, and returns the point where it ends, with its label if it has only one.
    fn branch(&mut self, cluster: usize) -> ([f64; 2], Option<u32>) {
        let n = self.names.len();
        if cluster < n || cluster + MAX_BRANCHES < 2 * n {
            return self.leaf(cluster);
        }
        let Merge {
            clusters, height, ..
        } = self.merges[cluster - n];
        let (x, halves) = (
            self.across.at(height),
            clusters.map(|half| self.branch(half)),
        );
        let y = halves[0].0[1].midpoint(halves[1].0[1]);
        for ([from, level], label) in halves {
            self.canvas.path(
                format_args!("M{from:.1} {level:.1}H{x:.1}V{y:.1}"),
                &label.map_or(INK.to_owned(), colour),
                1.5,
            );
        }
        ([x, y], halves[0].1.filter(|_| halves[0].1 == halves[1].1))
    }

    fn leaf(&mut self, cluster: usize) -> ([f64; 2], Option<u32>) {
        let merge = |cluster: usize| {
            cluster
                .checked_sub(self.names.len())
                .map(|at| self.merges[at])
        };
        let member =
            std::iter::successors(Some(cluster), |&cluster| Some(merge(cluster)?.clusters[0]))
                .last()
                .unwrap_or(cluster);
        let others = merge(cluster)
            .map(|merge| format!(" and {} more", merge.size - 1))
            .unwrap_or_default();
        let y = TOP + LINE_HEIGHT * self.lines as f64;
        self.lines += 1;
        self.canvas.text(
            [488.0, y + 4.0],
            "start",
            &(shortened(self.names.name(member as u32).unwrap_or_default(), 20) + &others),
        );
        ([480.0, y], Some(self.partition.labels()[member]))
    }
}
