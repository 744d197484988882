//! Everything that the command prints goes through here, so that outside text cannot drive the terminal, and a reader
//! that has gone, such as `head`, stops no work halfway.

use std::{
    fmt,
    io::{self, Write},
    sync::OnceLock,
};

use sika_core::text;

/// The first failure of [`say!`] that was not a closed pipe.
static LOST: OnceLock<io::Error> = OnceLock::new();

/// Prints one line of a listing. It fails once nobody reads, which ends the listing.
macro_rules! row {
    ($($line:tt)*) => { $crate::terminal::write_line(std::io::stdout(), format_args!($($line)*)) };
}

/// Prints a line, and goes on whether or not anybody reads it.
macro_rules! say {
    ($($line:tt)*) => { $crate::terminal::keep_going(row!($($line)*)) };
}

/// The same on standard error, for what must stay out of the results.
macro_rules! aside {
    ($($line:tt)*) => { drop($crate::terminal::write_line(std::io::stderr(), format_args!($($line)*))) };
}

pub fn write_line(mut stream: impl Write, line: fmt::Arguments<'_>) -> io::Result<()> {
    stream.write_all(format!("{}\n", text::visible(&line.to_string())).as_bytes())
}

pub fn keep_going(written: io::Result<()>) {
    if let Some(error) = written.err().filter(|error| !is_closed_pipe(error)) {
        LOST.get_or_init(|| error);
    }
}

pub fn is_closed_pipe(error: &io::Error) -> bool {
    error.kind() == io::ErrorKind::BrokenPipe
}

/// Why some of the output was not written, if that is so.
pub fn lost_output() -> Option<&'static io::Error> {
    LOST.get()
}
