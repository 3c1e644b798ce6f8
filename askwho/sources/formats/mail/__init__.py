"""Mailing lists. `mbox` splits an archive, `messages` maps a mail to a row, and `threads` links replies."""
