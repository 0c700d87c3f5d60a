//! The `partita` command: it parses arguments, calls the library and reports. It has no algorithm.

mod commands;
mod embed;
mod options;
mod progress;
mod reading;
mod run;

use std::io::Write;
use std::process::ExitCode;

use clap::{CommandFactory, Parser};

use commands::Command;

/// Anything that can end a run.
type Failure = Box<dyn std::error::Error + Send + Sync>;

/// Clusters graphs with more than one kind of edge or node.
///
/// Labels go to standard output as CSV. How the input was read, warnings and a summary go to
/// standard error. The exit status is 1 for bad input and 2 for bad usage.
#[derive(Debug, Parser)]
#[command(name = "partita", version)]
struct Arguments {
    #[command(subcommand)]
    command: Command,

    /// The result is the same for any number [default: all cores]
    #[arg(long, global = true, value_name = "N", help_heading = options::RUNNING, value_parser = clap::value_parser!(u16).range(1..=1024))]
    threads: Option<u16>,
}

fn main() -> ExitCode {
    let Arguments { command, threads } = Arguments::parse();
    let pool = rayon::ThreadPoolBuilder::new()
        .num_threads(threads.map_or(0, usize::from))
        .build();
    match pool
        .map_err(Failure::from)
        .and_then(|pool| pool.install(|| command.run()))
    {
        Ok(()) => ExitCode::SUCCESS,
        Err(failure) => {
            if let Some(misuse) = failure.downcast_ref::<clap::Error>() {
                misuse.exit();
            }
            tell(spell_as_flags(format!("error: {failure}")));
            ExitCode::FAILURE
        }
    }
}

/// Prints to standard error, where nobody may be listening.
fn tell(message: impl std::fmt::Display) {
    let _ = writeln!(std::io::stderr(), "{message}");
}

/// Rewrites each of the library's `` `setters` `` that has a flag as that flag.
fn spell_as_flags(message: String) -> String {
    if !message.contains('`') {
        return message;
    }
    let command = Arguments::command();
    let options = command
        .get_subcommands()
        .flat_map(|method| method.get_arguments());
    options.fold(message, |message, option| {
        let short = option.get_short().map(|short| format!("-{short}"));
        match option.get_long().map(|long| format!("--{long}")).or(short) {
            Some(flag) => message.replace(&format!("`{}`", option.get_id()), &flag),
            None => message,
        }
    })
}

#[test]
fn the_flags_are_consistent() {
    Arguments::command().debug_assert();
}
