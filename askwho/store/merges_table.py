"""Between a store's merges and the side table `merges`."""

from dataclasses import replace

import polars as pl

from askwho.sources.merged_accounts import merged_groups
from askwho.sources.schema import SIDE_SCHEMAS, Posts
from askwho.store.facts import Facts, fingerprint
from askwho.store.merges import Merges, accounts_by_person


def with_merges_table(posts: Posts, facts: Facts) -> Posts:
    """Return posts that were read from a store, with its merges as their side table."""
    merges, store_id = Merges(facts), facts.state("store_id")
    apart = set(merges.recorded()[1])
    # The label differs between stores, so that their tables can be read together.
    rows = {
        account: (account, "m" + fingerprint(f"{store_id} {main}")[:12], account == main, account in apart)
        for main, accounts in accounts_by_person(merges.main_ids()).items()
        for account in accounts
    }
    alone = [(account, None, None, True) for account in sorted(apart - rows.keys())]
    table = pl.DataFrame([*rows.values(), *alone], SIDE_SCHEMAS["merges"], orient="row")
    return Posts.wrap(posts, replace(posts.side, merges=table), posts.summary, checked=posts.is_checked())


def stage_merges(facts: Facts, posts: Posts) -> None:
    """Stage a source's merges, without the accounts that the store has forgotten or keeps apart."""
    if posts.side.merges.is_empty():
        return
    merges = Merges(facts)
    (groups, apart), main_ids = merges.recorded(), merges.main_ids()

    def usable(accounts: list[str]) -> list[str]:
        return [account for account in accounts if account not in apart and not facts.is_forgotten(account)]

    more = [
        group
        for group in map(usable, merged_groups(posts))
        if group not in groups and len({main_ids.get(account, account) for account in group}) > 1
    ]
    more_apart = usable(posts.side.merges.filter("kept_apart")["person"].to_list())
    if more or more_apart:
        merges.stage(groups + more, apart + more_apart)
