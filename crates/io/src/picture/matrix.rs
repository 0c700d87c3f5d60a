//! The input's matrices, sorted by cluster.

use partita_core::Partition;
use partita_core::ndarray::Array2;
use partita_core::toolkit::{Csr, Groups};

use super::Picture;
use super::heatmap::{Edge, Panel, draw};
use crate::Clustered;
use crate::results::{Columns, Side};

const MAX_PANELS: usize = 12;
/// The most cells in one picture, at about ten bytes each.
const MAX_CELLS: usize = 60_000;
const MAX_BINS: usize = 200;

/// The nodes, one cluster after the other.
fn sorted(partition: &Partition) -> Vec<u32> {
    let groups = Groups::new(partition.labels(), partition.cluster_count());
    (0..partition.cluster_count())
        .flat_map(|cluster| groups.get(cluster))
        .copied()
        .collect()
}

/// The bin of each node once they are sorted by cluster, and the number of nodes in each bin.
fn bins(partition: &Partition, most: usize) -> (Vec<usize>, Vec<f64>) {
    let n = partition.node_count();
    let (mut bins, mut sizes) = (vec![0; n], vec![0.0; most.min(n)]);
    for (place, node) in sorted(partition).into_iter().enumerate() {
        bins[node as usize] = place * sizes.len() / n;
        sizes[bins[node as usize]] += 1.0;
    }
    (bins, sizes)
}

/// A side's clusters and, if they are `wanted` and each node has a bin, its names.
fn edge(side: &Side<'_>, most: usize, wanted: bool) -> Edge {
    let caption = |cluster: usize| match side.cover {
        Some(cover) if cluster == cover.cluster_count() => "–".to_owned(),
        _ => cluster.to_string(),
    };
    let bands = (0..).map(caption).zip(side.partition.sizes()).collect();
    let nodes = (wanted && side.partition.node_count() <= most).then(|| sorted(&side.partition));
    let names = nodes
        .into_iter()
        .flatten()
        .map(|node| side.names[node as usize].to_owned());
    Edge {
        bands,
        names: names.collect(),
    }
}

/// The mean entry of each cell, over the sum of some signed matrices.
fn densities(layers: &[(f64, &Csr)], sides: [&Partition; 2], most: usize) -> Array2<f64> {
    let [(rows, heights), (columns, widths)] = sides.map(|side| bins(side, most));
    let unit = layers
        .iter()
        .fold(0.0, |unit, layer| layer.1.largest().max(unit));
    let mut cells = Array2::zeros((heights.len(), widths.len()));
    for (sign, links) in layers {
        links.entries().for_each(|(i, j, weight)| {
            cells[[rows[i as usize], columns[j as usize]]] += sign * weight / unit
        });
    }
    cells
        .indexed_iter_mut()
        .for_each(|((i, j), cell)| *cell /= heights[i] * widths[j]);
    cells
}

/// Scales cells so that a few heavy ones do not make all others pale.
fn shaded(cells: Array2<f64>) -> Array2<f64> {
    let mut magnitudes: Vec<f64> = cells
        .iter()
        .map(|cell| cell.abs())
        .filter(|&cell| cell > 0.0)
        .collect();
    magnitudes.sort_unstable_by(f64::total_cmp);
    let full = magnitudes
        .get(magnitudes.len() * 19 / 20)
        .copied()
        .unwrap_or(1.0);
    cells / full
}

impl Clustered<'_> {
    /// Draws the matrix of each view or relation, up to twelve, with its rows and columns sorted by
    /// cluster. Negative edges are red. Nodes are named where there is room, and beyond 200 of them a
    /// cell is the mean of several.
    pub fn matrix(&self) -> Picture {
        let foes = self
            .relations
            .iter()
            .map(|(relation, _)| relation)
            .find(|relation| relation.columns == Columns::Foes);
        let drawn = self.relations.iter().filter(|(relation, _)| {
            relation.columns != Columns::Foes
                && (foes.is_some() || relation.links.entry_count() > 0)
        });
        let drawn: Vec<_> = drawn.collect();
        let count = drawn.len().min(MAX_PANELS);
        let most = (MAX_CELLS / count.max(1)).isqrt().min(MAX_BINS);
        let panels = drawn[..count].iter().map(|(relation, columns)| {
            let across = columns.as_ref().unwrap_or(&self.nodes);
            let sides = [self.partition(), &across.partition];
            let layers: Vec<_> = std::iter::once(relation)
                .chain(foes)
                .map(|relation| (relation.sign(), &relation.links))
                .collect();
            let title = match (columns, foes) {
                (Some(columns), _) => format!("{} × {}", self.nodes.kind, columns.kind),
                (None, Some(_)) => "positive in blue, negative in red".to_owned(),
                (None, None) => relation.name.clone(),
            };
            Panel {
                title,
                cells: shaded(densities(&layers, sides, most)),
                edges: [
                    edge(&self.nodes, most, true),
                    edge(across, most, columns.is_some()),
                ],
            }
        });
        let cut = if count < drawn.len() {
            format!("; the first {count} of {} relations", drawn.len())
        } else {
            String::new()
        };
        let title = format!(
            "{} nodes sorted into {} clusters{cut}",
            self.partition().node_count(),
            self.cluster_count()
        );
        draw(
            &title,
            &panels.collect::<Vec<_>>(),
            if count == 4 { 2 } else { 3 },
        )
    }
}
