"""What the service sends: the outbox of notifications, and the channels that deliver them."""
