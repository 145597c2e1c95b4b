//! The command line: wiring only.

mod arguments;
mod commands;
mod output;

use std::process::ExitCode;

use arguments::{Arguments, Command};
use clap::Parser;
use output::Failure;
use wiretoll_engine::Error;

/// The analyser makes many small allocations, and another thread frees them.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    let result = match Arguments::parse().command {
        Command::Run(arguments) => commands::run::run(&arguments),
        Command::Analyze(arguments) => commands::analyze::run(&arguments),
        Command::Power(arguments) => commands::power::run(&arguments),
        Command::Calibrate(arguments) => commands::power::calibrate(&arguments),
        Command::Report(arguments) => commands::report::run(&arguments),
        Command::Studies(arguments) => commands::lists::studies(&arguments),
        Command::Devices(arguments) => commands::lists::devices(&arguments),
        Command::Serve(arguments) => commands::serve::run(&arguments),
        Command::Agent => commands::serve::agent(),
        Command::Compare(arguments) => commands::compare::run(&arguments),
        Command::Advise(arguments) => commands::decide::advise(&arguments),
        Command::Import(arguments) => commands::import::run(&arguments),
        Command::Schema { document } => commands::about::schema(document),
        Command::Completions { shell } => commands::about::completions(shell),
        Command::Man { folder } => commands::about::man(folder.as_deref()),
        Command::Doctor { json } => commands::lists::doctor(json),
        Command::LabProcess { arguments } => {
            wiretoll_engine::child_main(&arguments).map_err(|error| Error::Input(error).into())
        }
    };
    let (code, message) = match result {
        Ok(()) | Err(Failure::ClosedPipe) => return ExitCode::SUCCESS,
        Err(Failure::Check(message)) => (1, message),
        Err(Failure::Engine(Error::Input(message))) => (2, message),
        Err(Failure::Engine(Error::Lacking(message))) => (3, message),
        Err(Failure::Interrupted(message)) => (130, message),
    };
    output::tell(&format!("error: {message}"));
    ExitCode::from(code)
}
