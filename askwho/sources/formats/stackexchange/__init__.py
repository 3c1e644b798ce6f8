"""Stack Exchange: XML dumps, API responses, downloading a dump, and pulling a site.

The meaning of its columns is in `tabular.stackexchange`, because any table may have them too.
"""
