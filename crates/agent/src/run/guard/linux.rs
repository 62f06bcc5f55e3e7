//! A view of the file system in which some paths are read-only.
//!
//! bubblewrap only makes the namespaces, since it is the program that distributions allow to. The
//! mounts are made here, one system call each, and the command enters as tsuiki's own child. So its
//! status, its signals and its failure to start are what they are without a guard.
#![allow(unsafe_code)]

mod ssh;

use std::ffi::{CStr, CString};
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader};
use std::os::fd::AsRawFd;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::ptr::null;
use std::sync::Arc;

use camino::Utf8Path;
use rustix::fs::{Mode, OFlags, StatVfsMountFlags};

use super::{Plan, Unavailable};

/// The right to mount and unmount.
const CAP_SYS_ADMIN: u32 = 21;
/// What a tool's own sandbox needs to work.
const SANDBOX: [&str; 5] = ["--unshare-user", "--dev-bind", "/", "/", "--"];

/// A view that is ready for a command.
pub(in crate::run) struct Mounts {
    bwrap: PathBuf,
    namespaces: Arc<Namespaces>,
    /// The view's root folder.
    root: File,
    _ssh: ssh::OwnCopies,
}

struct Namespaces {
    /// `None` for root, who needs none to mount.
    user: Option<File>,
    mount: File,
    /// Entering leaves a process in `/`.
    working_folder: CString,
}

struct Bind {
    source: CString,
    place: CString,
    read_only: bool,
}

impl Mounts {
    pub(super) fn new(plan: &Plan) -> Result<Self, Unavailable> {
        let bwrap = which::which("bwrap")
            .map_err(|_| Unavailable::new("bubblewrap (bwrap) is not installed", "install it"))?;
        let failed = |what: &str, error: io::Error| {
            Unavailable::new(
                format!("{what} ({error})"),
                "allow bubblewrap to make user namespaces",
            )
        };
        let (namespaces, root) =
            make_namespaces(&bwrap).map_err(|error| failed("bubblewrap failed", error))?;
        let (namespaces, ssh) = (Arc::new(namespaces), ssh::OwnCopies::make());
        mount_all(&namespaces, plan, &ssh).map_err(|error| failed("a mount failed", error))?;
        Ok(Self { bwrap, namespaces, root, _ssh: ssh })
    }

    /// Has `command` start in this view, with no right to change it.
    pub(in crate::run) fn apply_to(&self, command: &mut Command) {
        let namespaces = Arc::clone(&self.namespaces);
        // SAFETY: both only make system calls, which are safe between `fork` and `exec`.
        unsafe { command.pre_exec(move || namespaces.enter().and_then(|()| give_up_mounting())) };
    }

    /// Whether `path` is read-only in this view. Deleting or replacing a file from outside takes
    /// its mount away.
    pub(super) fn protects(&self, path: &Utf8Path) -> bool {
        let flags = OFlags::PATH | OFlags::NOFOLLOW | OFlags::CLOEXEC;
        let file = rustix::fs::openat(&self.root, format!(".{path}"), flags, Mode::empty());
        file.and_then(rustix::fs::fstatvfs)
            .is_ok_and(|it| it.f_flag.contains(StatVfsMountFlags::RDONLY))
    }

    /// Whether a sandbox like those of Codex and Claude Code starts outside this view, but not in it.
    pub(super) fn breaks_sandboxes(&self) -> bool {
        let starts = |view: Option<&Self>| {
            let mut command = Command::new(&self.bwrap);
            command.args(SANDBOX).args(["/bin/sh", "-c", ":"]).stdin(Stdio::null());
            if let Some(view) = view {
                view.apply_to(&mut command);
            }
            command.output().is_ok_and(|output| output.status.success())
        };
        !starts(Some(self)) && starts(None)
    }
}

/// Has bubblewrap start a shell, and keeps that shell's namespaces and root folder.
fn make_namespaces(bwrap: &Path) -> io::Result<(Namespaces, File)> {
    // Not `$$`, which need not be its number in this `/proc`.
    let script = "read -r pid rest < /proc/self/stat && echo $pid && read -r end";
    let mut command = Command::new(bwrap);
    command.args(["--dev-bind", "/", "/", "--", "/bin/sh", "-c", script]);
    let mut shell =
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
    let mut line = String::new();
    let _ = BufReader::new(shell.stdout.take().expect("it was piped")).read_line(&mut line);
    let kept = line.trim().parse().ok().map(Namespaces::of);
    // This closes its stdin, which ends it.
    let said = shell.wait_with_output()?.stderr;
    kept.unwrap_or_else(|| {
        Err(io::Error::other(String::from_utf8_lossy(&said).trim().replace('\n', " ")))
    })
}

impl Namespaces {
    fn of(pid: u32) -> io::Result<(Self, File)> {
        let unless_ours = |kind: &str| -> io::Result<Option<File>> {
            let theirs = File::open(format!("/proc/{pid}/ns/{kind}"))?;
            let ours = fs::metadata(format!("/proc/self/ns/{kind}"))?;
            Ok((theirs.metadata()?.ino() != ours.ino()).then_some(theirs))
        };
        // Or the mounts would be everyone's.
        let mount = unless_ours("mnt")?.ok_or_else(|| io::Error::other("it made no namespace"))?;
        let working_folder = c_string(&std::env::current_dir()?)?;
        let namespaces = Self { user: unless_ours("user")?, mount, working_folder };
        Ok((namespaces, File::open(format!("/proc/{pid}/root"))?))
    }

    fn enter(&self) -> io::Result<()> {
        for namespace in self.user.iter().chain([&self.mount]) {
            // SAFETY: the descriptor is open.
            check(unsafe { libc::setns(namespace.as_raw_fd(), 0) })?;
        }
        Ok(rustix::process::chdir(self.working_folder.as_c_str())?)
    }
}

/// Makes the mounts in a child, since a process with threads cannot enter the namespaces.
fn mount_all(namespaces: &Arc<Namespaces>, plan: &Plan, ssh: &ssh::OwnCopies) -> io::Result<()> {
    let mut binds = Vec::new();
    let mut add = |source: &Path, place: &Path, read_only| -> io::Result<()> {
        binds.push(Bind { source: c_string(source)?, place: c_string(place)?, read_only });
        Ok(())
    };
    for folder in &plan.pinned {
        add(folder.as_ref(), folder.as_ref(), false)?;
    }
    for path in &plan.read_only {
        add(path.as_ref(), path.as_ref(), true)?;
    }
    for (original, copy) in &ssh.files {
        add(copy, original, true)?;
    }
    let namespaces = Arc::clone(namespaces);
    let mount = move || {
        namespaces.enter()?;
        binds.iter().try_for_each(Bind::mount)?;
        // Only to see now that a command will be able to.
        give_up_mounting()
    };
    let mut command = Command::new("/bin/sh");
    // SAFETY: `mount` only makes system calls, which are safe between `fork` and `exec`.
    unsafe { command.args(["-c", ":"]).pre_exec(mount) };
    command.stdin(Stdio::null()).output().map(drop)
}

impl Bind {
    fn mount(&self) -> io::Result<()> {
        let mount = |source: &CStr, flags| {
            // SAFETY: both strings end in a NUL, and a bind mount reads no type and no data.
            check(unsafe {
                libc::mount(source.as_ptr(), self.place.as_ptr(), null(), flags, null())
            })
        };
        match mount(&self.source, libc::MS_BIND | libc::MS_REC) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(()),
            mounted => mounted?,
        }
        if self.read_only {
            // In a user namespace a remount that would drop one of these fails.
            let locked =
                StatVfsMountFlags::NOSUID | StatVfsMountFlags::NODEV | StatVfsMountFlags::NOEXEC;
            let kept = (rustix::fs::statvfs(self.place.as_c_str())?.f_flag & locked).bits();
            mount(
                c"none",
                libc::MS_REMOUNT | libc::MS_BIND | libc::MS_RDONLY | kept as libc::c_ulong,
            )?;
        }
        Ok(())
    }
}

/// `exec` takes every capability from a plain user. It gives root those of the bounding set and of
/// the inheritable set, so one `umount` would lift the guard.
fn give_up_mounting() -> io::Result<()> {
    const VERSION_3: u32 = 0x2008_0522;
    // A version, and 0 for this process.
    let mut header = [VERSION_3, 0];
    // The effective, permitted and inheritable sets: their low words, then their high ones.
    let mut sets = [0_u32; 6];
    // SAFETY: the arrays have the layout that this version of the two calls reads and writes.
    unsafe {
        check(libc::prctl(libc::PR_CAPBSET_DROP, libc::c_ulong::from(CAP_SYS_ADMIN)))?;
        check(libc::syscall(libc::SYS_capget, header.as_mut_ptr(), sets.as_mut_ptr()))?;
        sets[2] &= !(1 << CAP_SYS_ADMIN);
        check(libc::syscall(libc::SYS_capset, header.as_mut_ptr(), sets.as_ptr()))
    }
}

fn check(status: impl Into<i64>) -> io::Result<()> {
    if status.into() < 0 { Err(io::Error::last_os_error()) } else { Ok(()) }
}

fn c_string(path: &Path) -> io::Result<CString> {
    Ok(CString::new(path.as_os_str().as_bytes())?)
}
