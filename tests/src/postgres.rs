//! A PostgreSQL server of a test's own, in a scratch folder.

use std::fs::{self, File};
use std::io::Write;
use std::net::TcpListener;
use std::os::unix::fs::{PermissionsExt, chown};
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use camino::Utf8PathBuf;
use rustix::process::{Pid, Signal, geteuid, kill_process};

use crate::Reply;

/// The user `nobody`. The server refuses to run as root.
const NOBODY: u32 = 65534;

/// A running server with the database `tsuiki`, which the role `owner` owns. That role may create
/// roles, and is no superuser. It is stopped and removed when this is dropped.
#[derive(Debug)]
pub struct Postgres {
    /// Its folder, which also has its socket and `server.log`.
    pub root: Utf8PathBuf,
    /// Its port on 127.0.0.1.
    pub port: u16,
    process: Option<Child>,
    _temp: tempfile::TempDir,
}

impl Postgres {
    /// The password of every role. No output may show it.
    pub const PASSWORD: &str = "correct-horse-battery";

    /// A server for one test: small, and with no syncs, which a killed process does not need.
    pub fn small() -> Option<Self> {
        Self::within(
            std::env::temp_dir(),
            "fsync = off\nshared_buffers = 8MB\nmax_connections = 40",
        )
    }

    /// A server in a new folder in `parent`, with `settings` added to its `postgresql.conf`.
    /// Any address that it is told to listen on admits every role with [`Self::PASSWORD`].
    ///
    /// If PostgreSQL is not installed, this says "skipped" and returns `None`, or panics if
    /// `TSUIKI_TEST_POSTGRES` is set.
    pub fn within(parent: impl AsRef<std::path::Path>, settings: &str) -> Option<Self> {
        let initdb = Self::program("initdb")?;
        let temp = tempfile::Builder::new().prefix("tsuiki-pg-").tempdir_in(parent).unwrap();
        let root = Utf8PathBuf::try_from(temp.path().to_owned()).unwrap();
        give_to_server(&root);
        let mut server = Self { root, port: 0, process: None, _temp: temp };
        let options = ["-D", "data", "-U", "postgres", "-E", "UTF8", "--no-locale", "--no-sync"];
        Reply::from(server.unprivileged(initdb).args(options).output().unwrap()).exited(0);
        server.write("data/pg_hba.conf", "local all all trust\nhost all all all scram-sha-256\n");
        let socket = &server.root;
        server.configure(&format!(
            "listen_addresses = '127.0.0.1'\nunix_socket_directories = '{socket}'\n\
             dynamic_shared_memory_type = mmap\n{settings}"
        ));
        // Another test may take the port before the server does.
        let started = (0..5).any(|_| {
            server.port = free_port();
            server.try_start()
        });
        assert!(started, "{}", server.log());
        let password = Self::PASSWORD;
        let owner = format!("CREATE ROLE owner LOGIN CREATEROLE PASSWORD '{password}'");
        server.psql("postgres", "postgres", &owner).exited(0);
        server.psql("postgres", "postgres", "CREATE DATABASE tsuiki OWNER owner").exited(0);
        Some(server)
    }

    /// Where one of PostgreSQL's programs is, such as `pgbench`. See [`Self::within`] for `None`.
    pub fn program(name: &str) -> Option<PathBuf> {
        let debian = fs::read_dir("/usr/lib/postgresql").into_iter().flatten().flatten();
        let mut folders: Vec<_> = debian.map(|version| version.path().join("bin")).collect();
        folders.sort_by(|a, b| b.cmp(a));
        folders.extend(std::env::split_paths(&std::env::var_os("PATH").unwrap_or_default()));
        folders.push("/usr/sbin".into());
        let found = folders.iter().map(|folder| folder.join(name)).find(|path| path.is_file());
        if found.is_none() {
            assert!(std::env::var_os("TSUIKI_TEST_POSTGRES").is_none(), "{name} is not installed");
            crate::skip_for_lack_of(name);
        }
        found
    }

    /// The URL for `role`, with its password.
    pub fn url(&self, role: &str) -> String {
        format!("postgres://{role}:{}@127.0.0.1:{}/tsuiki", Self::PASSWORD, self.port)
    }

    /// Makes a login role in `group`, which `tsuiki remote init` has made, and returns its URL.
    pub fn add_role(&self, role: &str, group: &str) -> String {
        self.sql(&format!(
            "CREATE ROLE {role} LOGIN PASSWORD '{}' IN ROLE {group}",
            Self::PASSWORD
        ));
        self.url(role)
    }

    /// Runs `sql` as the superuser, and returns its rows. Panics if it fails.
    #[track_caller]
    pub fn sql(&self, sql: &str) -> String {
        self.psql("postgres", "tsuiki", sql).exited(0).stdout.trim_end().to_owned()
    }

    /// Runs `sql` as `role`.
    pub fn psql(&self, role: &str, database: &str, sql: &str) -> Reply {
        let mut psql = Command::new(Self::program("psql").unwrap());
        psql.env_clear().env("PGCLIENTENCODING", "UTF8");
        psql.args(["-XAtq", "-h", self.root.as_str(), "-p", &self.port.to_string()]);
        psql.args(["-U", role, "-d", database, "-c", sql]).output().unwrap().into()
    }

    /// Adds lines to `postgresql.conf`, for the next start.
    pub fn configure(&self, settings: &str) {
        let file = File::options().append(true).open(self.root.join("data/postgresql.conf"));
        writeln!(file.unwrap(), "{settings}").unwrap();
    }

    /// Writes a file in [`Self::root`] that only the server's user can read.
    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        let path = self.root.join(name);
        fs::write(&path, content).unwrap();
        fs::set_permissions(&path, fs::Permissions::from_mode(0o600)).unwrap();
        give_to_server(&path);
    }

    /// All that the server has logged.
    pub fn log(&self) -> String {
        String::from_utf8_lossy(&fs::read(self.root.join("server.log")).unwrap()).into_owned()
    }

    /// Ends all its processes at once, with no checkpoint. The next start recovers from its log.
    pub fn crash(&mut self) {
        if let Some(mut process) = self.process.take() {
            let _ = kill_process(Pid::from_child(&process), Signal::QUIT);
            process.wait().unwrap();
        }
    }

    /// Starts it again after [`Self::crash`], on the same port, and waits until it answers.
    pub fn start(&mut self) {
        assert!(self.try_start(), "{}", self.log());
    }

    fn try_start(&mut self) -> bool {
        let log = File::options().create(true).append(true).open(self.root.join("server.log"));
        let mut command = self.unprivileged(Self::program("postgres").unwrap());
        command.args(["-D", "data", "-p", &self.port.to_string()]).stderr(log.unwrap());
        self.process = Some(command.stdout(Stdio::null()).spawn().unwrap());
        let mut has_ended = false;
        wait_for("the server to start", || {
            has_ended = self.process.as_mut().unwrap().try_wait().unwrap().is_some();
            has_ended || self.psql("postgres", "postgres", "SELECT").code == 0
        });
        self.process.take_if(|_| has_ended);
        !has_ended
    }

    /// `program`, to be run in [`Self::root`] by the server's user.
    pub fn unprivileged(&self, program: PathBuf) -> Command {
        let mut command = Command::new(program);
        command.env_clear().current_dir(&self.root).stdin(Stdio::null());
        if geteuid().is_root() {
            command.uid(NOBODY).gid(NOBODY);
        }
        command
    }
}

impl Drop for Postgres {
    fn drop(&mut self) {
        self.crash();
    }
}

fn give_to_server(path: &Utf8PathBuf) {
    if geteuid().is_root() {
        chown(path, Some(NOBODY), Some(NOBODY)).unwrap();
    }
}

/// A port that is free now. It is below those that the system gives to outgoing connections, so
/// that it stays free while its server is down.
pub fn free_port() -> u16 {
    use std::hash::{BuildHasher, RandomState};
    let ports =
        std::iter::repeat_with(|| 10_000 + (RandomState::new().hash_one(0) % 20_000) as u16);
    ports.take(100).find(|port| TcpListener::bind(("127.0.0.1", *port)).is_ok()).unwrap()
}

/// Returns once `done`. Panics after two minutes.
#[track_caller]
pub fn wait_for(what: &str, mut done: impl FnMut() -> bool) {
    let start = Instant::now();
    while !done() {
        assert!(start.elapsed() < Duration::from_secs(120), "waited in vain for {what}");
        std::thread::sleep(Duration::from_millis(20));
    }
}
