"""Saving an index that is in memory to a folder."""

import json
from pathlib import Path
from typing import NamedTuple

from askwho.assignment.limits import Preferences
from askwho.errors import InputError
from askwho.persistence.cached_index import CachedIndex
from askwho.persistence.importing import publish_import, replace_and_publish, writing_index
from askwho.store.assignments import Assignments
from askwho.store.directory import Directory
from askwho.store.erasure import erase_fingerprints
from askwho.store.facts import ADDRESS_OWNERS, Facts
from askwho.store.ingest import Incoming, update_facts
from askwho.store.merges import Merges
from askwho.store.migrations import open_facts
from askwho.store.records import Records
from askwho.store.roster import RosterLine, confined_tags, replace_roster, roster_lines
from askwho.store.schema import POSTS, TABLES

# The lines of a roster, and the tags that are confined to a team.
_Roster = tuple[list[RosterLine], set[str]]


class _Checkpoint(NamedTuple):
    """The folder that an index was last loaded from or saved to, and how things stood then."""

    path: Path
    store_id: str
    # The number of imports that the folder had seen.
    imports: int
    # The last change number of the index's own store.
    change: int
    # The roster of the index's own store.
    roster: _Roster


class Saver:
    """Saves one index. To the folder of its last load or save it adds the changes; any other it replaces."""

    def __init__(self, cached: CachedIndex) -> None:
        self.cached = cached
        self._checkpoint: _Checkpoint | None = None
        if cached.directory is not None:
            self._remember(cached.directory, cached.facts)

    def _remember(self, directory: Directory, facts: Facts) -> None:
        store_id, imports = facts.state("store_id"), facts.state("imports", 0)
        self._checkpoint = _Checkpoint(
            directory.path.resolve(), store_id, imports, self.cached.change, self._roster()
        )

    def _roster(self) -> _Roster:
        return roster_lines(self.cached.facts), confined_tags(self.cached.facts)

    def save(self, directory: Directory) -> None:
        checkpoint = self._checkpoint
        if checkpoint is None or checkpoint.path != directory.path.resolve() or not directory.format():
            self._replace(directory)
            return
        facts = open_facts(directory)
        with directory.locked():
            if (facts.state("store_id"), facts.state("imports", 0)) != (
                checkpoint.store_id,
                checkpoint.imports,
            ):
                raise InputError(
                    f"{directory.name}: another writer changed this index; load it and update it again"
                )
            own = self.cached.directory
            if own is not None and own.path.resolve() == checkpoint.path and self._is_own_store(facts):
                if self.cached.facts.has_staged:
                    publish_import(self.cached.facts)
                self.cached.maintain()
            else:
                self._add_changes(directory, facts, checkpoint)
            self._remember(directory, facts)

    def _is_own_store(self, facts: Facts) -> bool:
        return bool(facts.state("store_id") == self.cached.facts.state("store_id"))

    def _add_records(self, facts: Facts, former_roster: _Roster) -> None:
        """Give another store the merges, limits and records, and the roster if it is not the former one."""
        ours = self.cached.facts
        records, limits, (lines, confined) = Records(ours), Assignments(ours).own_limits(), self._roster()
        with facts.database.transaction():
            Merges(facts).add_those_of(ours)
            records.add_to(facts)
            theirs = Assignments(facts)
            held = theirs.own_limits()
            for person in theirs.not_forgotten(limits):
                own = Preferences.from_json(limits[person])
                stricter = own.joined(Preferences.from_json(held.get(person, limits[person])))
                facts.database.put_checked("limits", person, json.dumps(stricter.as_json()))
            if (lines, confined) != former_roster:
                replace_roster(
                    facts, [line for line in lines if not facts.is_forgotten(line.person)], confined
                )

    def _add_changes(self, directory: Directory, facts: Facts, checkpoint: _Checkpoint) -> None:
        ours = self.cached.facts
        written, _ = ours.changes_after(checkpoint.change, TABLES)
        rows = {
            table: {row.id: row for row in written.get(table, []) + ours.staged(table)} for table in TABLES
        }
        incoming = Incoming(
            {table: by_id.values() for table, by_id in rows.items()}, 0, ours.last_post_at() or 0
        )
        update_facts(facts, incoming)
        facts.set_state("sites", ours.state("sites"))
        facts.set_state(ADDRESS_OWNERS, ours.state(ADDRESS_OWNERS, {}) | facts.state(ADDRESS_OWNERS, {}))
        with facts.database.transaction():
            publish_import(facts)
            self._add_records(facts, checkpoint.roster)
        cached = CachedIndex(facts, directory)
        cached.load(finish_rebuild=False)
        cached.maintain()

    def _replace(self, directory: Directory) -> None:
        """Replace a folder's posts with the index's, as `askwho index` does with an export."""
        from askwho.sources.normalise.index_sites import is_same_community
        from askwho.store.frames import HeldPosts, sample_of

        self.cached.catch_up()
        ours = self.cached.facts
        staged_times = [post.created_at for post in ours.staged(POSTS) if post.deleted_at is None]
        last_post_at = max([ours.last_post_at() or 0, *staged_times])
        if self.cached.directory is not None:
            ours.database.check_integrity()
        with writing_index(directory) as facts:
            held, known = HeldPosts(facts), facts.state("sites")
            is_same = known is not None and is_same_community(sample_of(ours), known, held.posts, held.names)
            state = {name: ours.state(name) for name in ("settings", "sites", "trained_until")}
            state[ADDRESS_OWNERS] = facts.state(ADDRESS_OWNERS, {}) | ours.state(ADDRESS_OWNERS, {})
            incoming = Incoming({table: ours.all_rows(table) for table in TABLES}, 0, last_post_at)
            is_exact = replace_and_publish(facts, incoming, is_same, last_post_at, state)
            change = facts.last_change
            self._add_records(facts, former_roster=([], set()))
            is_exact &= Merges(facts).main_ids() == self.cached.fitted.index.history.main_ids
            is_exact &= not erase_fingerprints(facts, ours.forgotten() - facts.forgotten())
            # The index in memory may have been trained on questions that this folder has assigned.
            is_exact &= Assignments(facts).first_times() == Assignments(ours).first_times()
            directory.mark()
            there = CachedIndex(facts, directory)
            if is_exact and not self.cached.is_rebuild_due:
                there.adopt(self.cached, change)
            else:
                there.rebuild()
            self._remember(directory, facts)
