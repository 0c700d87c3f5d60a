//! Grids of shaded cells.

use std::fmt::Write;

use partita_core::ndarray::Array2;

use super::Picture;
use super::canvas::{BLUE, Canvas, FAINT, RED, colour, shortened};

/// Shades of each sign. All cells of one shade are one path, which keeps the file small.
const SHADES: usize = 8;
const MARGIN: f64 = 28.0;

/// One grid.
pub(super) struct Panel {
    pub(super) title: String,
    /// From −1, which is red, to 1, which is blue.
    pub(super) cells: Array2<f64>,
    /// The sizes of the clusters down the rows and along the columns.
    pub(super) bands: [Vec<usize>; 2],
}

impl Picture {
    /// Draws titled grids of values, `per_row` side by side. Values run from −1, which is red, over
    /// white to 1, which is blue. The file grows with the number of cells.
    pub fn heatmaps(
        title: &str,
        grids: impl IntoIterator<Item = (String, Array2<f64>)>,
        per_row: usize,
    ) -> Self {
        let panels = grids.into_iter().map(|(title, cells)| Panel {
            title,
            cells,
            bands: Default::default(),
        });
        draw(title, &panels.collect::<Vec<_>>(), per_row)
    }
}

pub(super) fn draw(title: &str, panels: &[Panel], per_row: usize) -> Picture {
    let per_row = per_row.clamp(1, panels.len().max(1));
    let side = (840.0 / per_row as f64 - MARGIN)
        .clamp(120.0, 560.0)
        .floor();
    let step = [side + MARGIN, side + MARGIN + 14.0];
    let mut canvas = Canvas::new(
        MARGIN + step[0] * per_row as f64,
        40.0 + step[1] * panels.len().div_ceil(per_row) as f64,
        title,
    );
    for (at, panel) in panels.iter().enumerate() {
        let corner = [
            MARGIN + step[0] * (at % per_row) as f64,
            66.0 + step[1] * (at / per_row) as f64,
        ];
        canvas.text(
            [corner[0], corner[1] - 14.0],
            "start",
            &shortened(&panel.title, side as usize / 7),
        );
        panel.draw_cells(&mut canvas, corner, side);
        panel.draw_bands(&mut canvas, corner, side);
        canvas.rectangle(corner, [side; 2], "none", FAINT);
    }
    canvas.finish()
}

impl Panel {
    fn draw_cells(&self, canvas: &mut Canvas, [x, y]: [f64; 2], side: f64) {
        let mut paths = vec![String::new(); 2 * SHADES + 1];
        for (row, cells) in self.cells.rows().into_iter().enumerate() {
            // Rounding away from 0 keeps a single edge visible.
            let shade = |cell: &f64| {
                ((cell.abs().min(1.0) * SHADES as f64).ceil().copysign(*cell) + SHADES as f64)
                    as usize
            };
            let (shades, mut column) = (Vec::from_iter(cells.iter().map(shade)), 0);
            for run in shades.chunk_by(|a, b| a == b) {
                write!(paths[run[0]], "M{column} {row}h{}", run.len())
                    .expect("a string takes any text");
                column += run.len();
            }
        }
        let [width, height] =
            [self.cells.ncols(), self.cells.nrows()].map(|cells| side / cells.max(1) as f64);
        canvas.add(format_args!(r#"<g transform="translate({x} {y}) scale({width:.5} {height:.5}) translate(0 .5)" shape-rendering="crispEdges">"#));
        for (shade, path) in paths
            .iter()
            .enumerate()
            .filter(|(shade, path)| *shade != SHADES && !path.is_empty())
        {
            let (colour, opacity) = (
                if shade > SHADES { BLUE } else { RED },
                shade.abs_diff(SHADES) as f64 / SHADES as f64,
            );
            canvas.add(format_args!(
                r#"<path d="{path}" stroke="{colour}" stroke-opacity="{opacity}"/>"#
            ));
        }
        canvas.add(format_args!("</g>"));
    }

    fn draw_bands(&self, canvas: &mut Canvas, [x, y]: [f64; 2], side: f64) {
        for (axis, sizes) in self.bands.iter().enumerate() {
            let (per_node, mut start) = (side / sizes.iter().sum::<usize>() as f64, 0.0);
            for (cluster, length) in (0..).zip(sizes.iter().map(|&size| size as f64 * per_node)) {
                let (corner, size) = if axis == 0 {
                    ([x - 8.0, y + start], [6.0, length])
                } else {
                    ([x + start, y - 8.0], [length, 6.0])
                };
                if length >= 1.0 {
                    canvas.rectangle(corner, size, &colour(cluster), "none");
                }
                start += length;
            }
        }
    }
}
