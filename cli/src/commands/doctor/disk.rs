//! Whether the disk takes what `sika dev` writes.

use std::{io::Write, path::Path};

use sika_core::plain;

use super::{Finding, fail};

pub(super) const MAKE_ROOM: &str = "free some space on that disk, and check that it is not read-only";
/// More than the pages that the table and a queue write for one webhook.
const PROBE_BYTES: usize = 64 * 1024;
/// How SQLite and the system say it. The errors of `sika dev` come over HTTP, and so only as text.
const DISK_FAULTS: [&str; 4] = ["disk is full", "disk I/O error", "No space left", "Disk quota exceeded"];

/// The other checks mostly read, and so can pass on a full disk while every webhook is turned away.
pub(super) fn check(data: &Path) -> Option<Finding> {
    let written = tempfile::tempfile_in(data).and_then(|mut probe| {
        probe.write_all(&[0; PROBE_BYTES])?;
        probe.sync_all()
    });
    let error = written.err()?;
    let what = if error.kind() == std::io::ErrorKind::StorageFull {
        "is on a full disk"
    } else {
        "cannot be written"
    };
    let (folder, cause) = (data.display(), plain::with_causes(&error));
    Some(fail(format!("the data folder {folder} {what}, so no webhook can be stored: {cause}"), MAKE_ROOM))
}

/// Whether the disk is the cause of `problem`, whichever check has met it.
pub(super) fn is_cause_of(problem: &str) -> bool {
    DISK_FAULTS.iter().any(|words| problem.contains(words))
}
