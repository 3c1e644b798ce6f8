"""The ids of the questions that are in each state of routing, whether or not they are still open."""

from askwho.store.database import Database


def _ids(database: Database, query: str) -> list[str]:
    return [id for (id,) in database.run(query)]


def held(database: Database) -> list[str]:
    return _ids(database, "SELECT id FROM holds")


def held_out(database: Database) -> list[str]:
    return _ids(database, "SELECT question FROM arms WHERE held_out")


def ever_assigned(database: Database) -> list[str]:
    return _ids(database, "SELECT DISTINCT question FROM assignments")


def with_assignee(database: Database) -> list[str]:
    """Return those that somebody has been assigned and has not passed on."""
    return _ids(database, "SELECT DISTINCT question FROM assignments WHERE NOT passed")


def with_fallback(database: Database) -> list[str]:
    """Return those that the fallback contact is told about, unless somebody has been assigned since."""
    query = """SELECT question FROM (
            SELECT question, created_at AS told_at FROM outbox WHERE person IS NULL UNION ALL
            SELECT question, finished_at FROM finished_deliveries WHERE person IS NULL AND outcome = 'sent'
        ) AS told WHERE NOT EXISTS (
            SELECT 1 FROM assignments WHERE question = told.question AND assigned_at > told_at)"""
    return _ids(database, query)
