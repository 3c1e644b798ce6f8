"""Assignment of questions to people under workload limits.

`policy` says which questions may be routed and who may be asked, with the help of `roster` and `backoff`.
`candidates` ranks those people. `batch` assigns a backlog all at once, and `online` assigns
questions as they arrive. `recording` stores a backlog's assignments in the index's folder.
"""
