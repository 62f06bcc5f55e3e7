//! Taking over tasks from another queue.

use std::collections::{BTreeMap, HashMap};

use serde_json::Value;
use tsuiki_core::TaskStatus;

use crate::reply::{Imported, TaskCount};
use crate::request::AddTask;
use crate::tasks::new_task;
use crate::{Code, Error, Host, Result, input};

const HINT: &str = "correct it and import the file again; nothing was imported";

impl Host {
    /// Registers all the tasks in a JSON array or in JSON Lines, or none of them.
    /// Tasks that are already there stay as they are, so it can be repeated.
    pub fn import(&self, json: &[u8]) -> Result<Imported> {
        let (config, store) = (self.config()?, self.store()?);
        let text = input::text(json)?;
        let mut reply = Imported::default();
        let (mut tasks, mut numbers, mut counts) = (Vec::new(), HashMap::new(), BTreeMap::new());
        let mut take = |item: Value, number: usize| {
            let (request, status) = read_task(item, &mut reply)?;
            if let Some(first) = numbers.insert(request.id.clone(), number) {
                return Err(Error::new(
                    Code::TaskConflict,
                    format!("item {first} has the same id"),
                    HINT,
                ));
            }
            if let Some(task) = self.registered(&store, &request)? {
                *counts.entry(task.target).or_default() += 1;
                reply.existing += 1;
                return Ok(());
            }
            let mut task = new_task(&request, None);
            task.status = status;
            if request.target.is_some() || request.session.is_some() {
                let path = config
                    .destinations
                    .resolve(request.target.as_deref(), request.session.as_deref());
                task.target =
                    Some(path.map_err(|error| self.home().unresolved(&error))?.to_path_buf());
            }
            *counts.entry(task.target.clone()).or_default() += 1;
            tasks.push(task);
            Ok(())
        };
        let mut number = 0;
        for value in serde_json::Deserializer::from_str(&text).into_iter() {
            let items = match value.map_err(|error| input::malformed(&error))? {
                Value::Array(items) => items,
                item => vec![item],
            };
            for item in items {
                number += 1;
                take(item, number).map_err(|error| error.at(format_args!("item {number}")))?;
            }
        }

        for path in counts.keys() {
            let target = path
                .as_ref()
                .map_or(config.default_target(), |path| config.target(path.as_str()).ok());
            if let Some(target) = target {
                reply.warnings.extend(self.take_on(&store, target)?);
            }
        }
        store.add_tasks(&tasks)?;
        store.sync()?;
        self.home().keep_reserve();
        reply.imported = tasks.len() as u64;
        reply.destinations =
            counts.into_iter().map(|(target, tasks)| TaskCount { target, tasks }).collect();
        Ok(reply)
    }
}

fn read_task(item: Value, reply: &mut Imported) -> Result<(AddTask, TaskStatus)> {
    let Value::Object(fields) = item else {
        return Err(Error::invalid("it is not an object", HINT));
    };
    let [mut id, mut title, mut session, mut status, mut target] = [const { None }; 5];
    for (name, value) in fields {
        // PowerShell and C# capitalize names.
        let field = match name.to_ascii_lowercase().as_str() {
            "id" => &mut id,
            "title" => &mut title,
            "session" => &mut session,
            "status" => &mut status,
            "target" | "report_target" | "reporttarget" => &mut target,
            _ => {
                reply.ignored_fields.insert(name);
                continue;
            }
        };
        let text = match value {
            Value::Null => continue,
            Value::String(text) if text.is_empty() => continue,
            Value::String(text) => text,
            Value::Number(number) if !number.is_f64() => number.to_string(),
            _ => {
                return Err(Error::invalid(
                    format!("its {name} is neither a string nor an integer"),
                    HINT,
                ));
            }
        };
        if *field.get_or_insert_with(|| text.clone()) != text {
            return Err(Error::invalid(
                format!("its {name} contradicts another spelling of that field"),
                HINT,
            ));
        }
    }
    let id: String = id.ok_or_else(|| Error::invalid("it has no id", HINT))?;
    let status = status.map_or(Ok(TaskStatus::Pending), |status: String| status.parse());
    let status = status.map_err(|error| Error::invalid(format!("its status {error}"), HINT))?;
    Ok((
        AddTask { title: title.unwrap_or_else(|| id.clone()), id: Some(id), session, target },
        status,
    ))
}
