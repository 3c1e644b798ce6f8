"""The steps that all formats share: prefixing ids by site and merging into one table."""
