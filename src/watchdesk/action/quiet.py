"""Quiet hours: what need not wake the owner is held, and arrives afterwards as one digest."""

from datetime import datetime, time, timedelta

from watchdesk.action.outbox import Outbox

_AWAKE_SECONDS = 15 * 60


def quiet_until(now: datetime, hours: tuple[time, time] | None) -> datetime | None:
    """`now` is in the owner's time zone. None outside quiet hours."""
    if hours is None:
        return None
    start, end = hours
    if not (start <= now.time() < end if start <= end else not end <= now.time() < start):
        return None
    return datetime.combine(now.date() + timedelta(days=now.time() >= end), end, now.tzinfo)


def hold(outbox: Outbox) -> None:
    """An owner who has just written is awake, and may be waiting for the answer."""
    awake_until = outbox.db.value("SELECT coalesce(max(at), 0) FROM updates") + _AWAKE_SECONDS
    outbox.db.run(
        "UPDATE outbox SET status = 'held' WHERE status = 'waiting' AND NOT wakes AND chat IS NULL AND at > ?",
        awake_until,
    )


def release(outbox: Outbox) -> None:
    """A question keeps a message of its own, so that it can be answered. A chart is stale by morning."""
    db = outbox.db
    if not (held := db.all("SELECT * FROM outbox WHERE status = 'held' ORDER BY kind != 'alert', id")):
        return
    told = [row for row in held if row["text"] and row["kind"] != "question"]
    with db.writing():
        if told[1:]:
            parts = [f"{outbox.voice.format('{:clock}', row['at'])}\n{row['text']}" for row in told]
            symbols = (row["subject"] or "" for row in told if row["kind"] == "alert")
            outbox.send(
                f"night:{held[0]['id']}",
                "report",
                "\n\n".join([outbox.voice.say("night_digest"), *parts]),
                subject=" ".join(symbols),
            )
            for row in (*told, *(row for row in held if (row["attachment"] or "").endswith(".png"))):
                db.change("outbox", row["id"], status="digested")
        db.run("UPDATE outbox SET status = 'waiting' WHERE status = 'held'")
