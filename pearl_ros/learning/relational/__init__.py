"""Learning among objects: which variables are places, what a skill does at each, and what wins.

Nothing here is stored. It is all worked out from the replay buffer, and names serve only to word the result.
"""
