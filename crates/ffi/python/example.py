"""A small orchestrator. Run it twice: the second time there is nothing left to do."""

from tsuiki import Host


def work(title: str) -> str:
    """Stands for an agent, which returns its report and never sees a path."""
    return f"{title}: done."


with Host() as host:
    # With ids, registering again changes nothing, so old tasks can be brought over at every start.
    for number, title in [(1, "Fix the parser"), (2, "字句解析を直す")]:
        host.add_task(title, id=number)

    while task := host.claim()["task"]:
        try:
            ok, summary = True, work(task["title"])
        except RuntimeError as error:
            ok, summary = False, repr(error)
        done = host.complete(task["id"], summary, ok=ok)
        # A held report is safe, and a later delivery appends it. The task is done either way.
        if report := done["report"]:
            print(f"task {task['id']}: report {report['state']}", *done["warnings"])
