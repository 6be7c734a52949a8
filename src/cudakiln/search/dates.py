"""Which date a request is locked as of, beside its last lock."""

import datetime

from cudakiln.host.context import Context
from cudakiln.model.errors import Refusal
from cudakiln.model.lock import Lock
from cudakiln.model.plan import BY_FLAG, Plan, ProjectDate
from cudakiln.plan.mends import with_date, with_record_of
from cudakiln.solve.locking import LockPolicy
from cudakiln.sources.indexes import Indexes


def dated_request(plan: Plan, context: Context, previous: Lock | None, policy: LockPolicy) -> tuple[Plan, Lock | None]:
    """The plan to lock, and the lock that still counts. A date that was changed on purpose starts afresh."""
    date, catalog, say = plan.brief.date, context.catalog, context.progress.say
    stated, locked = (date.day if date else None), previous.chose.as_of if previous else None
    if policy.upgrade and (date or (locked and not plan.spec.as_of)) and not (date and date.origin == BY_FLAG):
        today = datetime.date.today().isoformat()
        say(f"--upgrade moves the date from {locked or stated} to today, {today}.")
        plan = with_date(plan, catalog, ProjectDate(today, "--upgrade", hides=False))
        return plan, previous
    if previous and plan.spec.as_of and locked and stated != locked:
        if policy.locked:
            message = f"`as_of` is {plan.spec.as_of}, the lock is as of {locked}, and --locked forbids changing it."
            raise Refusal("lock-outdated", message, "Run `cudakiln lock`, or build without --locked.")
        say(f"`as_of` was {locked}, so all versions are chosen again.")
        previous = None
    if previous and not policy.upgrade:
        if plan.spec.as_of and stated and not locked:
            say(f"The lock was made without a date, and holds. To lock as of {stated}, delete it.")
        return with_record_of(previous, plan, catalog), previous
    if date and not context.web.offline:
        if Indexes(plan, context).hides_after:
            say(f"Taking the releases of {date.day}, from {date.origin}. `--as-of none` takes the newest.")
        elif date.day < (datetime.date.today() - datetime.timedelta(30)).isoformat():
            say(f"warning (no-upload-times): The index gives no dates, so only the frameworks are as of {date.day}.")
    return plan, previous
