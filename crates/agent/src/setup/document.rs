//! Editing the hooks in a settings file, with its comments and layout kept.
//!
//! Each event has a list of groups, and each group a list of hooks:
//!
//! ```json
//! { "hooks": { "EVENT": [{ "matcher": "A|B", "hooks": [{ "command": "..." }] }] } }
//! ```

use camino::Utf8Path;
use jsonc_parser::cst::{CstNode, CstObject, CstRootNode};
use jsonc_parser::errors::ParseError;
use jsonc_parser::{ParseOptions, json};

use super::{Setup, command_line};
use crate::tool::Hooks;

/// A tool's parsed settings.
pub(super) struct Document<'a> {
    root: CstRootNode,
    events: Vec<Event>,
    /// The tsuiki program, by which its own hooks are told from the user's.
    program: &'a Utf8Path,
}

/// An event that tsuiki has a hook for.
struct Event {
    name: &'static str,
    /// The tool calls that the hook is limited to.
    matcher: Option<String>,
}

/// The settings have something else where an object or a list belongs.
pub(super) struct WrongShape;

impl<'a> Document<'a> {
    pub(super) fn parse(text: &str, request: &'a Setup) -> Result<Self, ParseError> {
        let options = ParseOptions {
            allow_loose_object_property_names: false,
            allow_missing_commas: false,
            ..Default::default()
        };
        Ok(Self {
            root: CstRootNode::parse(text, &options)?,
            events: events(&request.tool.profile().hooks),
            program: &request.program,
        })
    }

    pub(super) fn text(&self) -> String {
        self.root.to_string()
    }

    /// The session that tsuiki's hooks in these settings file reports for.
    pub(super) fn installed_session(&self) -> Option<String> {
        let by_event = self.root.object_value()?.object_value("hooks")?;
        let mut words = Vec::new();
        for event in &self.events {
            for group in objects(&by_event, event.name) {
                for hook in objects(&group, "hooks") {
                    words.extend(self.own_words(&hook).unwrap_or_default());
                }
            }
        }
        command_line::session(words.into_iter())
    }

    /// Leaves `command` as tsuiki's only hook for each event.
    pub(super) fn install(&self, command: &str) -> Result<(), WrongShape> {
        let settings = self.root.object_value_or_create().ok_or(WrongShape)?;
        let by_event = settings.object_value_or_create("hooks").ok_or(WrongShape)?;
        for event in &self.events {
            let mut installed = false;
            for group in objects(&by_event, event.name) {
                let matcher_fits = string(&group, "matcher") == event.matcher;
                for hook in self.own_hooks(&group) {
                    if matcher_fits && !installed {
                        set_command(&hook, command);
                        installed = true;
                    } else {
                        remove_hook(hook, &group);
                    }
                }
            }
            if !installed {
                let hooks = json!([{ "type": "command", "command": command }]);
                let group = match event.matcher.as_deref() {
                    Some(matcher) => json!({ "matcher": matcher, "hooks": hooks }),
                    None => json!({ "hooks": hooks }),
                };
                by_event.array_value_or_create(event.name).ok_or(WrongShape)?.append(group);
            }
        }
        Ok(())
    }

    /// Takes tsuiki's hooks out, and with them whatever that leaves empty.
    pub(super) fn uninstall(&self) -> Result<(), WrongShape> {
        let Some(settings) = self.root.object_value() else { return Ok(()) };
        let Some(property) = settings.get("hooks") else { return Ok(()) };
        let by_event = settings.object_value_or_create("hooks").ok_or(WrongShape)?;
        let mut removed_any = false;
        for event in &self.events {
            let mut removed = false;
            for group in objects(&by_event, event.name) {
                for hook in self.own_hooks(&group) {
                    remove_hook(hook, &group);
                    removed = true;
                }
            }
            if removed && objects(&by_event, event.name).is_empty() {
                by_event.get(event.name).ok_or(WrongShape)?.remove();
            }
            removed_any |= removed;
        }
        if removed_any && by_event.properties().is_empty() {
            property.remove();
        }
        Ok(())
    }

    fn own_hooks(&self, group: &CstObject) -> Vec<CstObject> {
        let mut hooks = objects(group, "hooks");
        hooks.retain(|hook| self.own_words(hook).is_some());
        hooks
    }

    /// The words of a hook's command, if the hook is tsuiki's.
    fn own_words(&self, hook: &CstObject) -> Option<Vec<String>> {
        command_line::own_words(&string(hook, "command")?, self.program)
    }
}

fn events(hooks: &Hooks) -> Vec<Event> {
    let calls: Vec<_> = hooks.calls.iter().map(|call| call.name).collect();
    let mut events = vec![Event { name: hooks.before_call_event, matcher: Some(calls.join("|")) }];
    for &name in hooks.turn_end_events {
        events.push(Event { name, matcher: None });
    }
    events
}

/// Changes the command in place, so that a timeout beside it stays.
fn set_command(hook: &CstObject, command: &str) {
    if string(hook, "command").as_deref() != Some(command)
        && let Some(property) = hook.get("command")
    {
        property.set_value(command.into());
    }
}

/// Removes a hook, and its group if it was the last one there.
fn remove_hook(hook: CstObject, group: &CstObject) {
    hook.remove();
    if objects(group, "hooks").is_empty() {
        group.clone().remove();
    }
}

/// The objects in the list `name`.
fn objects(parent: &CstObject, name: &str) -> Vec<CstObject> {
    match parent.array_value(name) {
        Some(list) => list.elements().iter().filter_map(CstNode::as_object).collect(),
        None => Vec::new(),
    }
}

fn string(parent: &CstObject, name: &str) -> Option<String> {
    parent.get(name)?.value()?.as_string_lit()?.decoded_value().ok()
}
