// A small orchestrator. Run it twice: the second time there is nothing left to do.

import { Host } from "tsuiki";

/** Stands for an agent, which returns its report and never sees a path. @param {string} title */
async function work(title) {
  return `${title}: done.`;
}

const host = await Host.open();
// With ids, registering again changes nothing, so old tasks can be brought over at every start.
for (const [id, title] of [[1, "Fix the parser"], [2, "字句解析を直す"]]) {
  await host.addTask({ id, title: String(title) });
}

async function worker() {
  for (let task; (task = (await host.claim()).task); ) {
    const outcome = await work(task.title).then(
      (summary) => ({ ok: true, summary }),
      (error) => ({ ok: false, summary: String(error) }),
    );
    const { report, warnings } = await host.complete({ task: task.id, ...outcome });
    // A held report is safe, and a later delivery appends it. The task is done either way.
    console.log(`task ${task.id}: report ${report?.state}`, ...warnings);
  }
}

await Promise.all([worker(), worker()]);
await host.close();
