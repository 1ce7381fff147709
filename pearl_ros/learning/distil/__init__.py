"""From a teacher's ratings to a small SPA-CAT."""
