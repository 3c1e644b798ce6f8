"""The export formats that askwho reads, with a module or folder for each.

The user's paths, folders, globs and archives are first expanded into a flat list of `File`s
(`files/file.py`). A `File` has `path`, the plain bytes on disk under a name that may mean nothing;
`name`, for messages; `basename`, `suffix` and `folder`, all from `name`; and `head()`.

A format has:

- `DESCRIPTION`, a few words for the message that lists what askwho reads.
- `claims(file) -> bool`, which may look at the file's head and must be cheap. The first module in
  `registry.FORMATS` that claims a file gets it. A file that none claims is refused if the user named it, and
  counted as skipped if it lay in a folder or archive.
- `load(files, options, summary) -> list[Export]`, which gets all the files it claimed at once, since
  threads span files, and imports heavy libraries itself. `options` is a `ReadOptions`. Whatever it leaves
  out it counts with `summary.skip(reason, count, first_place)`.

An `Export` (`rows.py`) holds one site's posts and side tables as `Rows`, under the column names of
`schema.py`, as text if need be. `frames.from_placed(records, places, source)` makes `Rows` from dicts and a
place for each, such as `forum.zip/12.json, post 3`. Ids are the site's own. `site` is a name without spaces
that every export of that site shares, such as `forum.example.org` or `github.com/owner/repo`, or None if
the files do not tell. `accounts` names the issuer of author ids where sites share one: `github.com`.

Types, duplicates, threading, order, keeping sites apart, and blanking authors whose id or name `is_bot`
are done afterwards, for all formats alike.
"""
