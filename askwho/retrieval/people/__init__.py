"""Reports that need no question: a topic's experts, topics with thin cover, and one person's profile."""
