//! The few SVG elements that the pictures are made of.

use std::fmt::{Arguments, Write};

use super::Picture;

pub(super) const INK: &str = "#333";
pub(super) const FAINT: &str = "#bbb";
pub(super) const BLUE: &str = "#17508f";
pub(super) const RED: &str = "#c4302b";

/// The colour of a cluster. Steps of the golden angle keep close numbers far apart.
pub(super) fn colour(cluster: u32) -> String {
    format!(
        "hsl({:.0},65%,{}%)",
        (210.0 + f64::from(cluster) * 137.508) % 360.0,
        [45, 55, 35][cluster as usize % 3]
    )
}

/// At most `room` characters of a name.
pub(super) fn shortened(name: &str, room: usize) -> String {
    name.chars()
        .take(room)
        .chain(name.chars().nth(room).map(|_| '…'))
        .collect()
}

/// A drawing on white, under a title.
pub(super) struct Canvas(String);

impl Canvas {
    pub(super) fn new(width: f64, height: f64, title: &str) -> Self {
        let mut canvas = Self(String::new());
        canvas.add(format_args!(r#"<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" viewBox="0 0 {width} {height}" font-family="sans-serif" font-size="12">"#));
        canvas.rectangle([0.0, 0.0], [width, height], "white", "none");
        canvas.text([20.0, 24.0], "start", title);
        canvas
    }

    pub(super) fn add(&mut self, element: Arguments<'_>) {
        writeln!(self.0, "{element}").expect("a string takes any text");
    }

    pub(super) fn rectangle(
        &mut self,
        [x, y]: [f64; 2],
        [width, height]: [f64; 2],
        fill: &str,
        stroke: &str,
    ) {
        self.add(format_args!(r#"<rect x="{x:.1}" y="{y:.1}" width="{width:.1}" height="{height:.1}" fill="{fill}" stroke="{stroke}"/>"#));
    }

    /// Lines with round ends, so that one of no length is a dot.
    pub(super) fn path(&mut self, data: impl std::fmt::Display, colour: &str, width: f64) {
        self.add(format_args!(r#"<path d="{data}" fill="none" stroke="{colour}" stroke-width="{width}" stroke-linecap="round"/>"#));
    }

    pub(super) fn text(&mut self, place: [f64; 2], anchor: &str, text: &str) {
        self.styled_text(
            place,
            format_args!(r#"text-anchor="{anchor}" fill="{INK}""#),
            text,
        );
    }

    /// Text with any attributes.
    pub(super) fn styled_text(&mut self, [x, y]: [f64; 2], style: Arguments<'_>, text: &str) {
        // XML cannot hold these even when escaped.
        let text = text.replace(
            |c: char| c.is_control() || matches!(c, '\u{FFFE}' | '\u{FFFF}'),
            " ",
        );
        self.add(format_args!(
            r#"<text x="{x:.1}" y="{y:.1}" {style}>{}</text>"#,
            html_escape::encode_text(&text)
        ));
    }

    pub(super) fn finish(self) -> Picture {
        Picture(self.0 + "</svg>\n")
    }
}

/// Takes the range of some values to a range of pixels.
pub(super) struct Scale {
    pub(super) low: f64,
    pub(super) high: f64,
    pixels: [f64; 2],
}

impl Scale {
    pub(super) fn new(values: impl Iterator<Item = f64>, pixels: [f64; 2]) -> Self {
        let finite = values.filter(|value| value.is_finite());
        let (low, high) = finite
            .map(|value| (value, value))
            .reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)))
            .unwrap_or_default();
        Self { low, high, pixels }
    }

    pub(super) fn at(&self, value: f64) -> f64 {
        let share = (value / 2.0 - self.low / 2.0) / (self.high / 2.0 - self.low / 2.0);
        self.pixels[0]
            + (self.pixels[1] - self.pixels[0]) * if share.is_finite() { share } else { 0.5 }
    }

    /// Five evenly spaced values, each with its pixel and its text.
    pub(super) fn ticks(&self) -> impl Iterator<Item = (f64, String)> {
        let values = (0..=4)
            .map(|tick| f64::from(tick) / 4.0)
            .map(|share| self.low * (1.0 - share) + self.high * share);
        let plain = (0.01..1e4).contains(&self.high.abs().max(self.low.abs()));
        values.map(move |value| {
            (
                self.at(value),
                if plain {
                    format!("{value:.3}")
                } else {
                    format!("{value:.1e}")
                },
            )
        })
    }
}
