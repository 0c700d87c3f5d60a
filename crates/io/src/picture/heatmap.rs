//! Grids of shaded cells.

use std::fmt::Write;

use partita_core::ndarray::Array2;

use super::Picture;
use super::canvas::{BLUE, Canvas, FAINT, INK, RED, colour, shortened};

/// Shades of each sign. All cells of one shade are one path, which keeps the file small.
const SHADES: usize = 8;
const MARGIN: f64 = 28.0;
/// The width of the coloured bands beside a grid, which hold the clusters' numbers.
const BAND: f64 = 14.0;
/// The sizes of type for names. Rows or columns that are too narrow for the first get none.
const NAME_SIZES: [f64; 2] = [7.0, 11.0];
/// The characters of a name that are shown, and the room that each takes.
const NAME_LENGTH: usize = 22;
const CHARACTER: f64 = 6.5;

/// One grid.
pub(super) struct Panel {
    pub(super) title: String,
    /// From −1, which is red, to 1, which is blue.
    pub(super) cells: Array2<f64>,
    /// Down the rows, and along the columns.
    pub(super) edges: [Edge; 2],
}

/// What stands along one side of a grid.
#[derive(Default)]
pub(super) struct Edge {
    /// The caption and the size of each cluster.
    pub(super) bands: Vec<(String, usize)>,
    /// Of each row or column, or none.
    pub(super) names: Vec<String>,
}

impl Edge {
    /// The names that a grid of this size has room for.
    fn legible(&self, side: f64) -> impl Iterator<Item = String> {
        let fits = side / self.names.len() as f64 >= NAME_SIZES[0];
        self.names
            .iter()
            .filter(move |_| fits)
            .map(|name| shortened(name, NAME_LENGTH))
    }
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
            edges: Default::default(),
        });
        draw(title, &panels.collect::<Vec<_>>(), per_row)
    }
}

pub(super) fn draw(title: &str, panels: &[Panel], per_row: usize) -> Picture {
    let per_row = per_row.clamp(1, panels.len().max(1));
    let side = (840.0 / per_row as f64 - MARGIN)
        .clamp(120.0, 560.0)
        .floor();
    // Rows are named once, on the left, and columns below their grid.
    let [left, below] = [0, 1].map(|axis| {
        let names = panels
            .iter()
            .flat_map(|panel| panel.edges[axis].legible(side));
        CHARACTER * names.map(|name| name.chars().count()).max().unwrap_or(0) as f64
    });
    let step = [side + MARGIN, side + MARGIN + 22.0 + below];
    let mut canvas = Canvas::new(
        left + MARGIN + step[0] * per_row as f64,
        40.0 + step[1] * panels.len().div_ceil(per_row) as f64,
        title,
    );
    for (at, panel) in panels.iter().enumerate() {
        let corner = [
            left + MARGIN + step[0] * (at % per_row) as f64,
            74.0 + step[1] * (at / per_row) as f64,
        ];
        let title = shortened(&panel.title, side as usize / 7);
        canvas.text([corner[0], corner[1] - BAND - 8.0], "start", &title);
        panel.draw_cells(&mut canvas, corner, side);
        panel.draw_bands(&mut canvas, corner, side);
        (usize::from(at % per_row > 0)..2)
            .for_each(|axis| panel.draw_names(&mut canvas, axis, corner, side));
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
        for (axis, Edge { bands, .. }) in self.edges.iter().enumerate() {
            let nodes: usize = bands.iter().map(|band| band.1).sum();
            let mut start = 0.0;
            for (cluster, (caption, size)) in (0..).zip(bands) {
                let length = side * *size as f64 / nodes as f64;
                let (corner, size) = match axis {
                    0 => ([x - BAND - 2.0, y + start], [BAND, length]),
                    _ => ([x + start, y - BAND - 2.0], [length, BAND]),
                };
                if length >= 1.0 {
                    canvas.rectangle(corner, size, &colour(cluster), "none");
                }
                if size[0] >= CHARACTER * caption.chars().count() as f64 && size[1] >= 10.0 {
                    let middle = [corner[0] + size[0] / 2.0, corner[1] + size[1] / 2.0 + 3.5];
                    let style = format_args!(r#"text-anchor="middle" fill="white" font-size="10""#);
                    canvas.styled_text(middle, style, caption);
                }
                start += length;
            }
        }
    }

    fn draw_names(&self, canvas: &mut Canvas, axis: usize, [x, y]: [f64; 2], side: f64) {
        let pitch = side / self.edges[axis].names.len() as f64;
        let size = pitch.min(NAME_SIZES[1]);
        for (at, name) in self.edges[axis].legible(side).enumerate() {
            let along = (at as f64 + 0.5) * pitch + size / 3.0;
            let (place, turn) = match axis {
                0 => ([x - BAND - 6.0, y + along], 0),
                _ => ([-(y + side + 4.0), x + along], -90),
            };
            let style = format_args!(
                r#"text-anchor="end" fill="{INK}" font-size="{size:.1}" transform="rotate({turn})""#
            );
            canvas.styled_text(place, style, &name);
        }
    }
}
