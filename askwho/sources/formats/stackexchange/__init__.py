"""Stack Exchange: XML dumps, API responses, and downloading a dump.

The meaning of its columns is in `tabular.stackexchange`, because any table may have them too.
"""
