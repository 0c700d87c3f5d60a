//! The `partita` command: it parses arguments, calls the library and reports. It has no algorithm.

mod arguments;
mod methods;
mod outcome;
mod progress;
mod reading;
mod run;

use std::io::Write;
use std::process::ExitCode;

use clap::Parser;

use arguments::Arguments;

/// Anything that can end a run.
type Failure = Box<dyn std::error::Error + Send + Sync>;

fn main() -> ExitCode {
    let arguments = Arguments::parse();
    let threads = arguments.method.common().threads.map_or(0, usize::from);
    let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build();
    match pool
        .map_err(Failure::from)
        .and_then(|pool| pool.install(|| methods::dispatch(&arguments.method)))
    {
        Ok(()) => ExitCode::SUCCESS,
        Err(failure) => {
            tell(format_args!("error: {failure}"));
            ExitCode::FAILURE
        }
    }
}

/// Prints to standard error, with the library's options spelled as flags. Nobody may be listening.
fn tell(message: impl std::fmt::Display) {
    let _ = writeln!(
        std::io::stderr(),
        "{}",
        arguments::spell_as_flags(&message.to_string())
    );
}
