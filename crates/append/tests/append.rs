//! The crate used alone, on real files.

use std::fs;
use std::time::Duration;

use tsuiki_append::{
    AllowedPath, Allowlist, Appender, ErrorKind, Lock, Overwriter, ReportFile, Utf8PathBuf, append,
};

struct Folder {
    path: Utf8PathBuf,
    _deleted_on_drop: tempfile::TempDir,
}

impl Folder {
    fn new() -> Self {
        let temp = tempfile::tempdir().unwrap();
        let path = dunce::canonicalize(temp.path()).unwrap().try_into().unwrap();
        Self { path, _deleted_on_drop: temp }
    }

    fn allow(&self, name: &str) -> AllowedPath {
        let path = self.path.join(name);
        Allowlist::new([&path]).unwrap().check(path).unwrap()
    }

    fn file(&self, text: &str) -> AllowedPath {
        fs::write(self.path.join("a.txt"), text).unwrap();
        self.allow("a.txt")
    }

    fn lock(&self) -> Result<Lock, tsuiki_append::Error> {
        Lock::acquire(&self.path.join("lock"), Duration::from_millis(20))
    }
}

fn text(path: &AllowedPath) -> String {
    fs::read_to_string(path.as_str()).unwrap()
}

#[test]
fn threads_each_land_where_their_receipt_says() {
    let folder = Folder::new();
    let path = &folder.allow("new/folder/a.txt");
    let lines: Vec<_> = (0..8).map(|n| format!("{n}完了\n").repeat(2000)).collect();
    let places: Vec<_> = std::thread::scope(|scope| {
        let writers: Vec<_> =
            lines.iter().map(|line| scope.spawn(|| append(path, line.as_bytes()))).collect();
        writers.into_iter().map(|writer| writer.join().unwrap().unwrap()).collect()
    });
    let text = text(path);
    assert_eq!(text.len(), lines.concat().len());
    for (line, place) in lines.iter().zip(places) {
        assert!(text[place.start as usize..place.end as usize] == *line);
    }
}

#[test]
fn nothing_is_appended_to_a_file_that_changed() {
    for (now, expected) in [("", "Shrunk"), ("HISTORY\n", "Changed")] {
        let folder = Folder::new();
        let path = folder.file("history\n");
        let file = ReportFile::open(&path).unwrap();
        let before = file.ends(8).unwrap();
        folder.file(now);
        let error = file.append(&folder.lock().unwrap(), &before, b"new").unwrap_err();
        assert_eq!((&*format!("{:?}", error.kind), &*text(&path)), (expected, now));
    }
}

#[test]
fn an_appender_notices_an_overwrite_between_two_calls() {
    let folder = Folder::new();
    let history = "history\n".repeat(2000);
    let path = folder.file(&history);
    let mut log = Appender::open(path.as_std_path()).unwrap();
    append(&path, b"another's\n").unwrap();
    assert_eq!(log.append(b"mine\n").unwrap(), 16_010..16_015);

    let whole = text(&path);
    let longer = "x".repeat(20_000);
    for now in [&history, &longer, &whole.replace("mine", "MINE"), &format!("new\n{whole}")] {
        folder.file(now);
        assert!(log.check().unwrap_err().is_overwrite());
        assert!(log.append(b"late\n").unwrap_err().is_overwrite());
        assert!(text(&path) == *now);
    }
    fs::remove_file(&path).unwrap();
    assert!(log.append(b"late\n").unwrap_err().is_overwrite());
    assert!(!path.exists());

    folder.file(&whole);
    assert_eq!(log.append(b"late\n").unwrap(), 16_015..16_020);
}

/// On Windows, making a path absolute resolves `..`, and no name is outside UTF-16.
#[cfg(unix)]
#[test]
fn a_path_that_cannot_be_checked_is_refused() {
    use std::os::unix::ffi::OsStrExt;

    use tsuiki_append::PathFault;
    let folder = Folder::new();
    for (name, fault) in [(&b"x/../a.txt"[..], PathFault::Parent), (b"\xFF", PathFault::Character)]
    {
        let path = folder.path.as_std_path().join(std::ffi::OsStr::from_bytes(name));
        let error = append(&path, b"x").unwrap_err();
        assert!(matches!(error.kind, ErrorKind::BadPath(found) if found == fault), "{error}");
    }
    assert_eq!(fs::read_dir(&folder.path).unwrap().count(), 0);
}

#[test]
fn a_lock_excludes_until_dropped() {
    let folder = Folder::new();
    let held = folder.lock().unwrap();
    assert!(matches!(folder.lock().unwrap_err().kind, ErrorKind::LockTimeout));
    drop(held);
    folder.lock().unwrap();
}

#[cfg(unix)]
#[test]
fn a_waiter_does_not_take_a_lock_file_that_was_deleted_meanwhile() {
    let folder = Folder::new();
    let path = folder.path.join("lock");
    let (mut held, mut pauses) = (folder.lock().unwrap(), 0);
    let taken = Lock::acquire_unless(&path, Duration::from_secs(60), || {
        pauses += 1;
        if pauses == 1 {
            // This frees the file that the waiter has open, and locks a new one of that name.
            fs::remove_file(&path).unwrap();
            held = folder.lock().unwrap();
        }
        pauses == 5
    });
    assert!(taken.unwrap().is_none());
    drop(held);
}

#[test]
fn mending_cuts_only_what_was_seen() {
    let folder = Folder::new();
    let (path, lock) = (folder.file("good bad"), folder.lock().unwrap());
    let file = ReportFile::open(&path).unwrap();
    let seen = file.fingerprint().unwrap();
    folder.file("good bad, and more");
    let overwriter = Overwriter::open(&file, &lock).unwrap();
    assert!(matches!(overwriter.cut(seen, 4).unwrap_err().kind, ErrorKind::Changed));
    overwriter.cut(file.fingerprint().unwrap(), 4).unwrap();
    overwriter.write(b" again").unwrap();
    overwriter.finish().unwrap();
    assert_eq!(text(&path), "good again");
}

#[test]
fn a_folder_and_a_hard_link_are_refused() {
    let folder = Folder::new();
    let path = folder.file("history\n");
    fs::create_dir(folder.path.join("folder")).unwrap();
    fs::hard_link(path.as_str(), folder.path.join("other")).unwrap();
    assert!(matches!(append(folder.allow("folder"), b"x").unwrap_err().kind, ErrorKind::NotPlain));
    assert!(matches!(append(&path, b"x").unwrap_err().kind, ErrorKind::HardLinked));
    assert_eq!(text(&path), "history\n");
}

#[cfg(unix)]
#[test]
fn a_link_in_any_component_is_refused_and_nothing_is_created() {
    let folder = Folder::new();
    fs::create_dir(folder.path.join("real")).unwrap();
    std::os::unix::fs::symlink("real", folder.path.join("link")).unwrap();
    std::os::unix::fs::symlink("real/a.txt", folder.path.join("dangling")).unwrap();
    for name in ["link/a.txt", "link/deeper/a.txt", "dangling"] {
        assert!(matches!(append(folder.allow(name), b"x").unwrap_err().kind, ErrorKind::Link));
    }
    assert_eq!(fs::read_dir(folder.path.join("real")).unwrap().count(), 0);
}

/// Wine keeps such a lock only against other locks, so there the write never has to wait.
#[cfg(windows)]
#[test]
fn a_shared_lock_on_the_file_is_waited_out() {
    let folder = Folder::new();
    let path = folder.file("history\n");
    let reader = fs::File::open(path.as_str()).unwrap();
    reader.lock_shared().unwrap();
    std::thread::spawn(move || {
        std::thread::sleep(Duration::from_millis(300));
        reader.unlock().unwrap();
    });
    assert_eq!(append(&path, b"new\n").unwrap(), 8..12);
}

#[cfg(windows)]
#[test]
fn a_junction_is_refused_and_nothing_is_created() {
    let folder = Folder::new();
    let (real, link) = (folder.path.join("real"), folder.path.join("link"));
    fs::create_dir(&real).unwrap();
    let mut mklink = std::process::Command::new("cmd");
    mklink.args(["/c", "mklink", "/J", link.as_str(), real.as_str()]).output().unwrap();
    if !link.is_symlink() {
        // Wine 8 has none. `eprintln!` would be captured.
        let note = b"skipped: this system cannot make a junction\n";
        return std::io::Write::write_all(&mut std::io::stderr(), note).unwrap();
    }
    for name in ["link/a.txt", "link/deeper/a.txt"] {
        assert!(matches!(append(folder.allow(name), b"x").unwrap_err().kind, ErrorKind::Link));
    }
    assert_eq!(fs::read_dir(real).unwrap().count(), 0);
}

#[cfg(target_os = "linux")]
#[test]
fn a_fingerprint_between_writes_has_all_of_a_write_or_none_of_it() {
    use std::io::Write;

    const WRITE: usize = 5_000_000;
    const EXT4: u32 = 0xEF53;
    const TMPFS: u32 = 0x0102_1994;

    let folder = Folder::new();
    let path = folder.file("");
    if ![EXT4, TMPFS].contains(&(rustix::fs::statfs(path.as_str()).unwrap().f_type as u32)) {
        return eprintln!("skipped: the folder is on neither ext4 nor tmpfs");
    }
    let file = ReportFile::open(&path).unwrap();
    let mut outsider = fs::File::options().append(true).open(path.as_str()).unwrap();
    std::thread::scope(|scope| {
        let writer = scope.spawn(move || {
            let bytes = vec![b'x'; WRITE];
            (0..16).for_each(|_| assert_eq!(outsider.write(&bytes).unwrap(), WRITE));
        });
        while !writer.is_finished() {
            let size = file.fingerprint_between_writes().unwrap().size();
            assert!(size.is_multiple_of(WRITE as u64), "{size} is in the middle of a write");
        }
    });
}
