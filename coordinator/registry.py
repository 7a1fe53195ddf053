"""Which model is live for each task. A model goes by the number of the job that made it."""

from coordinator.job_store import JobStore
from coordinator.strategies.plan import Rival
from fedmq_core.database import Database
from fedmq_core.errors import UserError
from fedmq_core.learning.model import Evaluation, Model
from fedmq_core.settings import suggest
from fedmq_core.tasks.task import Task


class Registry:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._jobs = JobStore(database)

    def live(self, task: str) -> int | None:
        """Promotions are a stack, so that rolling back twice goes two steps back."""
        query = "SELECT job FROM promotions WHERE task = ? ORDER BY id DESC LIMIT 1"
        row = self._database.execute(query, (task,)).fetchone()
        return int(row["job"]) if row else None

    def all_live(self, most: int) -> dict[str, int]:
        """Of the tasks that were promoted last."""
        query = "SELECT task, job, max(id) AS last FROM promotions GROUP BY task ORDER BY last DESC"
        return {task: job for task, job, _ in self._database.execute(f"{query} LIMIT ?", (most,))}

    def model(self, job: int) -> Model:
        return self._jobs.model(job)

    def is_held(self, task: str) -> bool:
        return bool(self._database.value("SELECT count(*) FROM holds WHERE task = ?", task))

    def find(self, name: str) -> int:
        """The job that `name` stands for: its own number, or a task whose live model it made."""
        if name.isdecimal() and len(name) < 19:
            return self._jobs.report(int(name)).id
        live = self.live(self.task_named(name))
        assert live
        return live

    def task_named(self, name: str | None) -> str:
        """Among those with a live model. No name is needed where there is only one."""
        tasks = [row[0] for row in self._database.execute("SELECT DISTINCT task FROM promotions")]
        if not tasks:
            raise UserError("no task has a live model yet. `fedmq models` lists what was trained.")
        if name is None and len(tasks) == 1:
            return str(tasks[0])
        if name not in tasks:
            problem = f"no task named {name!r} has a live model" if name else "name the task"
            raise UserError(f"{problem}. {suggest(name or '', tasks)}")
        return str(name)

    def rival(self, task: Task) -> Rival | None:
        """The live model, if it can be tried on this task's rows."""
        if live := self.live(task.title):
            model = self._jobs.model(live)
            if model.can_widen_to(task.columns):
                return Rival(live, model)
        return None

    def consider(self, job: int, task: str, model: Model) -> str:
        """Promotes a finished job's model if it has earned that, and says what became of it."""
        if objection := self._objection(task, model.evaluation):
            return f"not live: {objection}"
        earlier = self.live(task)
        self._push(task, job)
        rows = "held-out rows" if model.evaluation and model.evaluation.held_out else "fleet's rows"
        return f"live: it beat {f'model {earlier}' if earlier else 'guessing'} on the {rows}"

    def promote(self, job: int) -> str:
        report = self._jobs.report(job)
        if report.state != "done":
            raise UserError(f"job {job} has no finished model: it is {report.state}.")
        if self.live(report.task) != job:
            self._push(report.task, job)
        return report.task

    def roll_back(self, task: str) -> int:
        with self._database.transaction():
            newest = "SELECT max(id) FROM promotions WHERE task = ?"
            self._database.execute(f"DELETE FROM promotions WHERE id = ({newest})", (task,))
            if not (earlier := self.live(task)):
                raise UserError(
                    f"{task!r} has had no earlier live model. "
                    "Choose one with `fedmq models promote`."
                )
            self._database.execute("INSERT OR IGNORE INTO holds VALUES (?)", (task,))
        return earlier

    def release(self, task: str) -> None:
        self._database.execute("DELETE FROM holds WHERE task = ?", (task,))

    def _push(self, task: str, job: int) -> None:
        self._database.execute("INSERT INTO promotions (task, job) VALUES (?, ?)", (task, job))

    def _objection(self, task: str, evaluation: Evaluation | None) -> str | None:
        live = self.live(task)
        if self.is_held(task):
            return f"a rollback holds model {live} until `fedmq models release`"
        if evaluation is None:
            return "it was not evaluated"
        if evaluation.rival != live:
            return f"it could not be compared with model {live}"
        if evaluation.gain.value <= evaluation.gain.margin:
            return f"it did not beat {f'model {live}' if live else 'guessing'} by the margin"
        return None
