"""Assignment of questions to people under workload limits.

`candidates` lists who could take a question. `batch` assigns a backlog all at once, and `online` assigns
questions as they arrive. `recording` stores a backlog's assignments in the index's folder.
"""
