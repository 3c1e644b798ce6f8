"""What platforms send to the service: the webhooks of GitHub and Discourse."""
