#![allow(unsafe_code)]

use std::fs::{File, OpenOptions};
use std::io;
use std::os::windows::fs::{FileExt, OpenOptionsExt};
use std::os::windows::io::AsRawHandle;
use std::time::{Duration, Instant};

use camino::Utf8Path;
use tsuiki_core::Stamp;
use windows_sys::Win32::Foundation::{ERROR_LOCK_VIOLATION, ERROR_SHARING_VIOLATION};
use windows_sys::Win32::Storage::FileSystem as win;

use super::Access;
use crate::ErrorKind;

/// `FlushFileBuffers` takes a handle with write access.
pub(crate) const SYNC_NEEDS_WRITER: bool = true;
/// File times are only promised to be right once the handle that wrote is closed.
pub(crate) const TIMES_SETTLE_AT_CLOSE: bool = true;

/// How long to wait for an editor, an indexer or a virus scanner to let go of a file.
const SHARING_PATIENCE: Duration = Duration::from_secs(2);
/// Opens a link itself instead of what it points at, and a folder as well as a file.
const NO_FOLLOW: u32 = win::FILE_FLAG_OPEN_REPARSE_POINT | win::FILE_FLAG_BACKUP_SEMANTICS;

pub(super) fn open(path: &Utf8Path, access: Access) -> Result<File, ErrorKind> {
    // `NO_FOLLOW` covers only the last component. So each folder is opened, checked, and kept open
    // without delete sharing, which stops it from being swapped for a junction meanwhile.
    let folders: Vec<_> = path.ancestors().skip(1).filter(|up| up.parent().is_some()).collect();
    let mut pinned = Vec::new();
    for folder in folders.into_iter().rev() {
        if access == Access::Create && !folder.try_exists()? {
            std::fs::create_dir_all(folder)?;
        }
        let mut options = OpenOptions::new();
        options.access_mode(win::FILE_TRAVERSE | win::FILE_READ_ATTRIBUTES);
        options.share_mode(win::FILE_SHARE_READ | win::FILE_SHARE_WRITE);
        pinned.push(open_one(&mut options, folder, Kind::Folder)?);
    }

    let mut options = OpenOptions::new();
    let writing = win::FILE_READ_ATTRIBUTES | win::SYNCHRONIZE;
    match access {
        Access::Read | Access::Create => options.read(true),
        // Without `FILE_WRITE_DATA`, the OS puts every write at the end.
        Access::Append => options.access_mode(win::FILE_APPEND_DATA | writing),
        Access::Truncate => options.access_mode(win::FILE_WRITE_DATA | writing),
    };
    match open_one(&mut options, path, Kind::File) {
        Err(ErrorKind::Missing) if access == Access::Create => {
            open_one(options.append(true).create(true), path, Kind::File)
        }
        opened => opened,
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    File,
    Folder,
}

/// Opens `path`, and fails if its last component is a link or is not of the `expected` kind.
fn open_one(options: &mut OpenOptions, path: &Utf8Path, expected: Kind) -> Result<File, ErrorKind> {
    options.custom_flags(NO_FOLLOW);
    let file = retry_while_busy(|| options.open(path)).map_err(|error| match error.kind() {
        io::ErrorKind::NotFound => ErrorKind::Missing,
        _ => error.into(),
    })?;
    let attributes = information(&file)?.dwFileAttributes;
    if attributes & win::FILE_ATTRIBUTE_REPARSE_POINT != 0 {
        return Err(ErrorKind::Link);
    }
    let found =
        if attributes & win::FILE_ATTRIBUTE_DIRECTORY != 0 { Kind::Folder } else { Kind::File };
    if found != expected {
        return Err(ErrorKind::NotPlain);
    }
    Ok(file)
}

/// Repeats `attempt` while another program has the file, for up to [`SHARING_PATIENCE`].
fn retry_while_busy<T>(mut attempt: impl FnMut() -> io::Result<T>) -> io::Result<T> {
    let start = Instant::now();
    loop {
        match attempt() {
            Err(error) if is_busy(&error) && start.elapsed() < SHARING_PATIENCE => {
                std::thread::sleep(Duration::from_millis(20));
            }
            result => return result,
        }
    }
}

fn is_busy(error: &io::Error) -> bool {
    let code = error.raw_os_error().map(i32::cast_unsigned);
    matches!(code, Some(ERROR_SHARING_VIOLATION | ERROR_LOCK_VIOLATION))
}

fn information(file: &File) -> io::Result<win::BY_HANDLE_FILE_INFORMATION> {
    let mut info = win::BY_HANDLE_FILE_INFORMATION::default();
    // SAFETY: the handle is open, and `info` is the struct that the call fills.
    let ok = unsafe { win::GetFileInformationByHandle(file.as_raw_handle(), &raw mut info) };
    if ok == 0 { Err(io::Error::last_os_error()) } else { Ok(info) }
}

pub(crate) fn stamp(file: &File) -> Result<Stamp, ErrorKind> {
    let info = information(file)?;
    if info.nNumberOfLinks > 1 {
        return Err(ErrorKind::HardLinked);
    }
    let mut basic = win::FILE_BASIC_INFO::default();
    let size = size_of_val(&basic) as u32;
    // SAFETY: the handle is open, and `basic` is the `size` bytes that `FileBasicInfo` fills.
    let ok = unsafe {
        let into = (&raw mut basic).cast();
        win::GetFileInformationByHandleEx(file.as_raw_handle(), win::FileBasicInfo, into, size)
    };
    if ok == 0 {
        return Err(io::Error::last_os_error().into());
    }
    let join = |high, low| u64::from(high) << 32 | u64::from(low);
    Ok(Stamp::new(
        [info.dwVolumeSerialNumber.into(), join(info.nFileIndexHigh, info.nFileIndexLow)],
        join(info.nFileSizeHigh, info.nFileSizeLow),
        [basic.LastWriteTime, basic.ChangeTime].map(i64::cast_unsigned),
    ))
}

pub(crate) fn read_exact_at(file: &File, mut bytes: &mut [u8], mut offset: u64) -> io::Result<()> {
    while !bytes.is_empty() {
        let count = retry_while_busy(|| file.seek_read(bytes, offset))?;
        if count == 0 {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
        bytes = &mut bytes[count..];
        offset += count as u64;
    }
    Ok(())
}

pub(crate) fn sync_name(path: &Utf8Path) -> io::Result<()> {
    sync_folder(path.parent().unwrap_or(path))
}

/// Windows has no documented way to sync a folder. NTFS journals a new name with the file.
pub fn sync_folder(_folder: &Utf8Path) -> io::Result<()> {
    Ok(())
}

/// A name for the kind of drive that `path` is on.
pub(super) fn file_system(path: &Utf8Path) -> io::Result<String> {
    const DRIVE_REMOTE: u32 = 4;
    const DRIVE_RAMDISK: u32 = 6;
    let path: Vec<u16> = path.as_str().encode_utf16().chain([0]).collect();
    // The volume's root is a part of the path, to which a backslash may be added.
    let mut root = vec![0; path.len() + 1];
    // SAFETY: `path` ends in a NUL, and `root` has the length given.
    if unsafe { win::GetVolumePathNameW(path.as_ptr(), root.as_mut_ptr(), root.len() as u32) } == 0
    {
        return Err(io::Error::last_os_error());
    }
    // SAFETY: the call above ended `root` with a NUL.
    let name = match unsafe { win::GetDriveTypeW(root.as_ptr()) } {
        DRIVE_REMOTE => "network drive",
        DRIVE_RAMDISK => "RAM disk",
        _ => "",
    };
    Ok(name.to_owned())
}

pub(crate) fn open_lock(path: &Utf8Path) -> io::Result<File> {
    let mut options = OpenOptions::new();
    options.read(true).write(true).create(true).custom_flags(win::FILE_FLAG_OPEN_REPARSE_POINT);
    // Nobody may delete it meanwhile, or the next writer would lock a new file.
    options.share_mode(win::FILE_SHARE_READ | win::FILE_SHARE_WRITE);
    retry_while_busy(|| options.open(path))
}
