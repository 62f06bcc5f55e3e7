//! The MCP server, for tools without hooks. No tool of it takes a path.

use rmcp::handler::server::router::tool::ToolRouter;
use rmcp::handler::server::wrapper::Parameters;
use rmcp::model::{Implementation, ServerCapabilities, ServerConfig};
use rmcp::service::ServerInitializeError;
use rmcp::transport::async_rw::AsyncRwTransport;
use rmcp::{ServerHandler, ServiceExt, schemars, tool, tool_handler, tool_router};
use serde::Deserialize;
use serde_json::Value;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader, DuplexStream};
use tsuiki_core::Body;
use tsuiki_host::hand_in::{HandIn, NewTask, SpooledReport};
use tsuiki_host::input::{MAX_JSON_LEN, mend_surrogates};
use tsuiki_host::reply::State;
use tsuiki_host::request::{Log, Moment};
use tsuiki_host::{Code, Error, Home, Host, Meta, Result};

use crate::environment::{reports_for_itself, session_or_inherited};
use crate::project::{Route, Whereabouts};
use crate::state_file::StateFile;
use crate::text::{short_hash, shorten};
use crate::{echo, title, work};

/// Serves MCP on standard input and output until the input ends.
///
/// Reports are filed for `session`, else for `TSUIKI_SESSION`, else for the project that the
/// working folder is in. Where `TSUIKI_TASK` is set, the server only reads.
pub fn serve_mcp(host: Host, session: Option<&str>) -> Result<()> {
    let mut tools = Server::tool_router();
    if !reports_for_itself() {
        tools.remove_route("submit_report");
    }
    let server = Server { host, session: session_or_inherited(session), tools };
    let failed = |error: &dyn std::fmt::Display| {
        Error::new(
            Code::RequestInvalid,
            format!("MCP failed: {error}"),
            "start this from an MCP client",
        )
    };
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
    let runtime = runtime.map_err(|error| Error::io("start the MCP server", &error))?;
    let served = runtime.block_on(async {
        let (mended, input) = tokio::io::duplex(64 << 10);
        tokio::spawn(mend_input(mended));
        // The library's own limit is too low for the longest report, once that is escaped.
        let transport = AsyncRwTransport::new_server(input, tokio::io::stdout())
            .with_max_line_length(MAX_JSON_LEN);
        match server.serve(transport).await {
            Ok(running) => running.waiting().await.map(drop).map_err(|error| failed(&error)),
            Err(ServerInitializeError::ConnectionClosed(_)) => Ok(()),
            Err(error) => Err(failed(&error)),
        }
    });
    // A read of standard input cannot be interrupted.
    runtime.shutdown_background();
    served
}

/// Copies standard input to `to`, and mends lone surrogates: most clients are JavaScript, whose
/// JSON may hold half an emoji. An overlong line ends the input.
async fn mend_input(mut to: DuplexStream) -> std::io::Result<()> {
    let mut stdin = BufReader::new(tokio::io::stdin());
    let mut line = Vec::new();
    loop {
        line.clear();
        let len = (&mut stdin).take(MAX_JSON_LEN as u64).read_until(b'\n', &mut line).await?;
        if len == 0 || len == MAX_JSON_LEN {
            return Ok(());
        }
        to.write_all(mend_surrogates(String::from_utf8_lossy(&line)).as_bytes()).await?;
    }
}

struct Server {
    host: Host,
    /// The session that the caller named.
    session: Option<String>,
    tools: ToolRouter<Self>,
}

#[derive(Deserialize, schemars::JsonSchema)]
#[schemars(transform = simplify)]
struct Submit {
    /// The whole text of your report, and nothing from earlier reports.
    summary: String,
    /// A few words that name the task.
    title: Option<String>,
    /// False if the task failed.
    #[serde(default, deserialize_with = "or_as_string")]
    ok: Option<bool>,
    /// A name for this report. Needed only to file the same text twice.
    key: Option<String>,
}

#[derive(Deserialize, schemars::JsonSchema)]
#[schemars(transform = simplify)]
struct Latest {
    /// How many reports: 5 unless given, and at most 50.
    #[serde(default, deserialize_with = "or_as_string")]
    n: Option<u32>,
    /// Only reports with this text, in any case or width.
    search: Option<String>,
    /// Only reports from this time on, such as today, yesterday, 2h or 2026-12-25.
    since: Option<String>,
}

/// Keeps to the part of JSON Schema that every client takes. Gemini has no lists of types, and Ajv
/// warns of formats such as `uint32`. An optional argument is one that `required` leaves out.
fn simplify(schema: &mut schemars::Schema) {
    let properties = schema.get_mut("properties").and_then(Value::as_object_mut);
    let properties = properties.into_iter().flat_map(|it| it.values_mut());
    for property in properties.filter_map(Value::as_object_mut) {
        property.retain(|key, value| key != "format" && !value.is_null());
        if let Some(Value::Array(types)) = property.get("type")
            && let Some(main) = types.iter().find(|it| *it != "null").cloned()
        {
            property.insert("type".into(), main);
        }
    }
}

/// Reads a flag or a number that may be sent as a string, as some clients send every argument.
fn or_as_string<'de, D, T>(from: D) -> Result<Option<T>, D::Error>
where
    D: serde::Deserializer<'de>,
    T: serde::de::DeserializeOwned,
{
    let read = match Value::deserialize(from)? {
        Value::String(text) if text.trim().is_empty() => Ok(None),
        Value::String(text) => serde_json::from_str(&text.to_lowercase()),
        value => serde_json::from_value(value),
    };
    read.map_err(|_| serde::de::Error::custom("`ok` must be true or false, and `n` a number"))
}

#[tool_router]
impl Server {
    /// Hand in your completion report. It is appended to the report file for you, once, so the
    /// call is safe to repeat. Never write to that file yourself.
    #[tool(annotations(destructive_hint = false, idempotent_hint = true, open_world_hint = false))]
    fn submit_report(&self, Parameters(report): Parameters<Submit>) -> Result<String, String> {
        let done = self.submit(report).map_err(|error| error.to_json())?;
        let reply = serde_json::json!(done).to_string();
        if done.report.is_some_and(|it| it.state == State::Refused) {
            Err(reply)
        } else {
            Ok(reply)
        }
    }

    /// Read the latest reports, oldest first: those of your session, if you have one.
    #[tool(annotations(read_only_hint = true, open_world_hint = false))]
    fn read_reports(&self, Parameters(latest): Parameters<Latest>) -> Result<String, String> {
        let mut request = Log::default();
        request.session = self.route().session;
        request.n = Some(latest.n.unwrap_or(5).clamp(1, 50));
        // Some clients send an argument that they leave out as an empty string.
        let given = |text: Option<String>| text.filter(|text| !text.trim().is_empty());
        request.search = given(latest.search);
        let since = given(latest.since).map(|since| since.parse::<Moment>());
        request.since = since.transpose().map_err(|error| format!("since: {error}"))?;
        let mut entries = Vec::new();
        let read = self.host.log(&request, |record| {
            let body = shorten(record.body.as_deref().unwrap_or_default().trim_end(), 16 << 10);
            entries.push(format!("{}\n{body}\n", record.header));
            Ok::<_, Error>(())
        });
        read.map_err(|error| error.to_json())?;
        let is_filtered = request.search.is_some() || request.since.is_some();
        let none = if is_filtered { "No report matches." } else { "There are no reports yet." };
        Ok(if entries.is_empty() { none.into() } else { entries.join("\n") })
    }
}

impl Server {
    /// Asked for each call, since `init` may be run while the server is up.
    fn route(&self) -> Route {
        Whereabouts::here(self.host.home()).route(self.session.clone())
    }

    fn submit(&self, report: Submit) -> Result<tsuiki_host::reply::Completed> {
        let Submit { summary, title, ok, key } = report;
        // Checked first, so that no task is left behind.
        Body::new(&summary).map_err(|reason| {
            Error::new(reason, "the report was not kept", "send up to 16 MiB of text as `summary`")
        })?;
        let (home, Route { session, stray }) = (self.host.home(), self.route());
        let title = match title {
            Some(title) if !title.trim().is_empty() => {
                let title = home.masking(None, session.as_deref()).text(&title);
                shorten(&title.replace('\0', "\u{FFFD}"), title::MAX_LEN)
            }
            _ => "Report".to_owned(),
        };
        let key = key.filter(|key| !key.trim().is_empty());
        // A client may restart the server and send again, so the task is named by what was sent.
        let scope = session.as_deref().unwrap_or_default();
        let name = match &key {
            Some(key) => short_hash([scope, key]),
            None => short_hash([&salt(home), scope, &title, &summary]),
        };
        let summary = echo::new_text_for(home, summary, session.as_deref());
        if summary.trim().is_empty() {
            let message = "the report only repeats what the report file has";
            return Err(Error::new(Code::RequestInvalid, message, "send only your own new report"));
        }
        let mut meta = Meta::new();
        work::describe(&mut meta, None, ".".as_ref(), &Default::default());
        // A model may not try again after an error, so the report goes through the spool.
        let report = SpooledReport {
            task: format!("mcp-{name}"),
            register: Some(NewTask { title, session, target: None }),
            waits_for: stray.as_ref().map(|stray| stray.folder.clone()),
            ok: ok.unwrap_or(true),
            summary: Some(summary),
            key: Some(name),
            meta,
            ..SpooledReport::default()
        };
        let hand_in = HandIn::begin(home, report);
        if let Some(stray) = stray {
            return Err(hand_in.give_up(stray.error(home)));
        }
        let done = hand_in.finish(&self.host)?;
        Ok(done.expect("only a report with `unless_last` is passed over"))
    }
}

/// A secret of this home's. A task's id stands in the file, and must not let a reader test guesses at a
/// redacted text. It is empty if the home cannot keep it.
fn salt(home: &Home) -> String {
    let state = StateFile::new(home, "mcp", "salt");
    if state.load::<String>().is_empty() {
        let _ =
            state.save(&format!("{:016x}{:016x}", tsuiki_fault::random(), tsuiki_fault::random()));
    }
    state.load()
}

#[tool_handler(router = self.tools)]
impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        let how = if reports_for_itself() {
            "When your task is done, hand in your report with submit_report."
        } else {
            "Give your report as your final answer; it is filed for you."
        };
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new("tsuiki", env!("CARGO_PKG_VERSION")))
            .with_instructions(format!("{how} Never write to a report file yourself."))
    }
}
