//! Making the schema, knowing its version, and what else only its owner may do.

use std::time::Duration;

use postgres::types::Type;
use postgres::{GenericClient, Transaction};

use crate::client::BULK_PATIENCE;
use crate::connection::Connection;
use crate::{Client, Error, ErrorKind, Result};

/// What brings the tables from each version to the next. A released one is never changed.
const MIGRATIONS: [&str; 1] = [include_str!("schema/1.sql")];
const VERSION: i32 = MIGRATIONS.len() as i32;

/// The functions of the latest version, and the rights to them. Each `init` replaces them all.
const FUNCTIONS: [&str; 5] = [
    include_str!("schema/common.sql"),
    include_str!("schema/tasks.sql"),
    include_str!("schema/reports.sql"),
    include_str!("schema/relay.sql"),
    include_str!("schema/access.sql"),
];

/// What `init` left.
#[derive(Debug, Clone, Copy)]
pub struct SetUp {
    pub version: i32,
    /// Whether there was no schema before.
    pub created: bool,
    /// How long a delivered body stays.
    pub keep: Duration,
}

impl Client {
    /// Makes or upgrades the schema and the roles, all or nothing. Without `keep`, that stays as it is.
    pub fn init(&self, keep: Option<Duration>) -> Result<SetUp> {
        Connection::open(self.address())?.run(BULK_PATIENCE, move |client| {
            let mut transaction = client.transaction()?;
            let created = migrate(&mut transaction)?;
            let seconds = transaction.query_typed_one(
                "UPDATE tsuiki.settings SET version = $1, keep = coalesce($2 * interval '1 second', keep)
                 RETURNING date_part('epoch', keep)",
                &[(&VERSION, Type::INT4), (&keep.map(|it| it.as_secs_f64()), Type::FLOAT8)],
            )?;
            let keep = Duration::try_from_secs_f64(seconds.try_get(0)?).unwrap_or_default();
            transaction.commit()?;
            Ok(SetUp { version: VERSION, created, keep })
        })
    }

    /// Confines the role `login` to `sessions`. With none, it is no longer confined.
    pub fn bind(&self, login: &str, sessions: &[String]) -> Result<()> {
        let (login, sessions) = (login.to_owned(), sessions.to_vec());
        self.run(BULK_PATIENCE, move |client| {
            let role = (&login as _, Type::TEXT);
            if sessions.is_empty() {
                client.query_typed("DELETE FROM tsuiki.bindings WHERE login = $1", &[role])?;
                return Ok(());
            }
            // A binding that names a group or a typo would confine nobody.
            let bound = client.query_typed(
                "INSERT INTO tsuiki.bindings SELECT rolname, $2 FROM pg_roles
                 WHERE rolname = $1 AND rolcanlogin AND NOT pg_has_role(oid, 'tsuiki_relay', 'MEMBER')
                 ON CONFLICT (login) DO UPDATE SET sessions = $2 RETURNING 1",
                &[role, (&sessions, Type::TEXT_ARRAY)],
            )?;
            if bound.is_empty() {
                return Err(Error::invalid(
                    format!("{login:?} is no role that can log in, or has a relay's rights"),
                    "name one made by CREATE ROLE NAME LOGIN IN ROLE tsuiki_worker",
                ));
            }
            Ok(())
        })
    }
}

/// Returns whether there was no schema before.
fn migrate(transaction: &mut Transaction<'_>) -> Result<bool> {
    let facts = transaction.query_typed_one(
        "SELECT current_setting('server_encoding'), pg_advisory_xact_lock(hashtext('tsuiki init'))",
        &[],
    )?;
    let encoding: &str = facts.try_get(0)?;
    if encoding != "UTF8" {
        let message = format!("the database's encoding is {encoding}, which cannot hold all text");
        return Err(Error::invalid(message, "use a database made with ENCODING 'UTF8'"));
    }
    let exists = "SELECT EXISTS (SELECT FROM pg_namespace WHERE nspname = 'tsuiki')";
    let found = match transaction.query_typed_one(exists, &[])?.try_get(0)? {
        true => version(transaction)?,
        false => 0,
    };
    for sql in MIGRATIONS.iter().skip(found as usize).chain(&FUNCTIONS) {
        transaction.batch_execute(sql)?;
    }
    Ok(found == 0)
}

pub(crate) fn check_version(client: &mut postgres::Client) -> Result<()> {
    match version(client)? {
        VERSION => Ok(()),
        older => Err(Error::not_set_up(format!("the schema has version {older}, not {VERSION}"))),
    }
}

/// The schema's version, unless that is newer than this release.
fn version(client: &mut impl GenericClient) -> Result<i32> {
    let found = client.query_typed("SELECT tsuiki.version()", &[])?[0].try_get(0)?;
    if found > VERSION {
        let message =
            format!("the server's schema has version {found}, and this release knows {VERSION}");
        return Err(Error::new(ErrorKind::TooNew, message, "upgrade tsuiki; nothing was changed"));
    }
    Ok(found)
}
