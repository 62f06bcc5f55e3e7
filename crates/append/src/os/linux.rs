//! Naming a file system, where `statfs` gives only a number.

use std::io;

use camino::Utf8Path;

pub(super) fn file_system(path: &Utf8Path) -> io::Result<String> {
    // The numbers are those of `linux/magic.h`.
    let name = match rustix::fs::statfs(path.as_str())?.f_type as u32 {
        0x0102_1994 => "tmpfs",
        0x8584_58F6 => "ramfs",
        0x0102_1997 => "9p",
        0x6969 => "nfs",
        0x517B | 0xFF53_4D42 | 0xFE53_4D42 => "cifs",
        0x786F_4256 => "vboxsf",
        // virtiofs and sshfs share this number with local ones, such as rootless containers' roots.
        0x6573_5546 => return Ok(listed_type(path).unwrap_or_else(|| "fuse".to_owned())),
        _ => "",
    };
    Ok(name.to_owned())
}

fn listed_type(path: &Utf8Path) -> Option<String> {
    let device = rustix::fs::stat(path.as_str()).ok()?.st_dev;
    let device = format!("{}:{}", rustix::fs::major(device), rustix::fs::minor(device));
    let mounts = std::fs::read("/proc/self/mountinfo").ok()?;
    type_of_device(&String::from_utf8_lossy(&mounts), &device).map(str::to_owned)
}

/// A line's third field is its device, and the one after a lone `-` is its type.
fn type_of_device<'a>(mountinfo: &'a str, device: &str) -> Option<&'a str> {
    let line = mountinfo.lines().find(|line| line.split(' ').nth(2) == Some(device))?;
    line.split_once(" - ")?.1.split(' ').next()
}

/// The size of a file that was `seen` bytes long, once no write is under way.
///
/// On ext4 and tmpfs the search for a hole takes the lock that a write holds, and the end of the
/// file counts as a hole. Where the search fails or stops sooner, the size is taken as it was seen.
pub(crate) fn size_between_writes(file: &std::fs::File, seen: u64) -> u64 {
    let last_byte = rustix::fs::SeekFrom::Hole(seen.saturating_sub(1));
    rustix::fs::seek(file, last_byte).map_or(seen, |end| end.max(seen))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Mount, MountKind};

    #[test]
    fn a_shared_folder_is_told_from_other_fuse_mounts() {
        let mountinfo = "\
            20 1 0:4 / / rw - fuse.fuse-overlayfs fuse-overlayfs rw\n\
            21 20 0:41 /a\\040-\\040b /work rw shared:7 master:1 - virtiofs host rw\n\
            22 20 0:42 / /far rw - fuse.sshfs far:/ rw\n";
        let kind =
            |device| type_of_device(mountinfo, device).map(|it| Mount::named(it.into()).kind);
        assert_eq!(kind("0:4"), Some(MountKind::Fuse));
        assert_eq!(kind("0:41"), Some(MountKind::Shared));
        assert_eq!(kind("0:42"), Some(MountKind::Shared));
        assert_eq!(kind("0:5"), None);
    }
}
