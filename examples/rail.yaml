# Trains rail.py, which is found because it is beside this file.
env: {id: "rail:Rail-v0"}
steps: 400
evaluation_episodes: 5
