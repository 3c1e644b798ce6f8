"""Whether routing helps: the holdout experiment, and what became of the invitations."""
