"""Mailing lists. `mbox` reads an archive, `senders` finds each writer, and `threads` links replies."""
