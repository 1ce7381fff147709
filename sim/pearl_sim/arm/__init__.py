"""An arm at a table: its skills, cubes to move, and a tray."""
