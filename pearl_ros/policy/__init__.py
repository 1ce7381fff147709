"""Acting: from a state to an action, by one SPA-CAT or by a chain of options."""
