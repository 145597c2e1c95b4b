//! The command line: wiring only.

mod arguments;
mod commands;
mod failure;
mod output;
mod requests;

use std::process::ExitCode;

use arguments::{Arguments, Command};
use clap::Parser;
use failure::{Failure, Outcome};
use wiretoll_engine::Error;

const CHECK_FAILED: u8 = 1;
const BAD_INPUT: u8 = 2;
const MACHINE_LACKS: u8 = 3;
/// What a shell gives for Ctrl-C.
const INTERRUPTED: u8 = 130;

/// The analyser makes many small allocations, and another thread frees them.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    let (code, message) = match run(Arguments::parse().command) {
        Ok(()) | Err(Failure::ClosedPipe) => return ExitCode::SUCCESS,
        Err(Failure::Check(message)) => (CHECK_FAILED, message),
        Err(Failure::Engine(Error::Input(message))) => (BAD_INPUT, message),
        Err(Failure::Engine(Error::Lacking(message))) => (MACHINE_LACKS, message),
        Err(Failure::Interrupted(message)) => (INTERRUPTED, message),
    };
    output::tell(&format!("error: {message}"));
    ExitCode::from(code)
}

fn run(command: Command) -> Outcome {
    match command {
        Command::Run(arguments) => commands::run::run(&arguments),
        Command::Plan(arguments) => commands::plan::run(&arguments),
        Command::Plans(arguments) => commands::lists::plans(&arguments),
        Command::Analyze(arguments) => commands::analyze::run(&arguments),
        Command::Power(arguments) => commands::power::run(&arguments),
        Command::Calibrate(arguments) => commands::calibrate::run(&arguments),
        Command::Report(arguments) => commands::report::run(&arguments),
        Command::Studies(arguments) => commands::lists::studies(&arguments),
        Command::Devices(arguments) => commands::lists::devices(&arguments),
        Command::Serve(arguments) => commands::serve::run(&arguments),
        Command::Agent => commands::serve::agent(),
        Command::Compare(arguments) => commands::compare::run(&arguments),
        Command::Advise(arguments) => commands::advise::run(&arguments),
        Command::Accuracy(arguments) => commands::accuracy::run(&arguments),
        Command::Import(arguments) => commands::import::run(&arguments),
        Command::Schema { document } => commands::about::schema(document),
        Command::Completions { shell } => commands::about::completions(shell),
        Command::Man { folder } => commands::about::man(folder.as_deref()),
        Command::Doctor { json } => commands::lists::doctor(json),
        Command::LabProcess { arguments } => {
            wiretoll_engine::child_main(&arguments).map_err(Failure::input)
        }
    }
}
