//! A progress bar on standard error, if that is a terminal.

use std::ops::ControlFlow;
use std::time::Duration;

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use partita::Progress;

/// Clears itself when dropped.
pub(crate) struct Bar(ProgressBar);

impl Bar {
    pub(crate) fn new(message: &'static str) -> Self {
        let style = ProgressStyle::with_template("{spinner} {elapsed} {msg}")
            .expect("the template is valid");
        let bar = ProgressBar::new_spinner()
            .with_style(style)
            .with_message(message)
            .with_finish(ProgressFinish::AndClear);
        if !bar.is_hidden() {
            bar.enable_steady_tick(Duration::from_millis(100));
        }
        Self(bar)
    }

    pub(crate) fn show(&self, progress: Progress) -> ControlFlow<()> {
        if !self.0.is_hidden() {
            self.0
                .set_message(format!("{}, round {}", progress.stage, progress.step + 1));
        }
        ControlFlow::Continue(())
    }
}
