"""A round robot on a Nav2 map."""
