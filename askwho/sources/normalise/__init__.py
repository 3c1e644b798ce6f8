"""The steps that all formats share: parsing dates, prefixing ids by site, and merging into one table."""
