//! The system calls that the standard library lacks.

use std::ffi::CString;
use std::fs::File;
use std::io;
use std::os::fd::AsRawFd;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

/// Appends `length` bytes from `offset` of `file`, without first clearing the room for them.
pub fn append_at(file: &File, mut offset: u64, length: usize, out: &mut Vec<u8>) -> io::Result<()> {
    out.try_reserve(length)?;
    let end = out.len() + length;
    while out.len() < end {
        let wanted = (end - out.len()).min(1 << 30);
        let room = out.spare_capacity_mut().as_mut_ptr().cast();
        // SAFETY: at least `wanted` bytes were reserved at `room`.
        let read = unsafe { libc::pread(file.as_raw_fd(), room, wanted, offset as libc::off_t) };
        match usize::try_from(read).map_err(|_| io::Error::last_os_error()) {
            Ok(0) => return Err(io::ErrorKind::UnexpectedEof.into()),
            Ok(read) => {
                // SAFETY: the kernel has just filled these bytes.
                unsafe { out.set_len(out.len() + read) };
                offset += read as u64;
            }
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            Err(error) => return Err(error),
        }
    }
    Ok(())
}

/// Swaps two paths in one step. Many network file systems cannot.
pub fn exchange(left: &Path, right: &Path) -> io::Result<()> {
    let (left, right) = (CString::new(left.as_os_str().as_bytes())?, CString::new(right.as_os_str().as_bytes())?);
    #[cfg(target_os = "linux")]
    // SAFETY: both strings end in a zero and outlive the call.
    let status = unsafe {
        let here = libc::AT_FDCWD;
        libc::syscall(libc::SYS_renameat2, here, left.as_ptr(), here, right.as_ptr(), libc::RENAME_EXCHANGE)
    };
    #[cfg(target_os = "macos")]
    // SAFETY: both strings end in a zero and outlive the call.
    let status = unsafe { libc::renamex_np(left.as_ptr(), right.as_ptr(), libc::RENAME_SWAP) };
    if status == 0 { Ok(()) } else { Err(io::Error::last_os_error()) }
}

/// Makes a folder's entries durable, on file systems that have such a notion.
pub fn sync_folder(folder: &Path) -> io::Result<()> {
    match File::open(folder)?.sync_all() {
        Err(error) if matches!(error.kind(), io::ErrorKind::InvalidInput | io::ErrorKind::Unsupported) => Ok(()),
        result => result,
    }
}
