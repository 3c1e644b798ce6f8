"""What joins the facts to their cache: opening, importing, saving and forgetting."""
