# Make twenty axes, of iron or of stone, with wood from four forests.
env:
  id: pearl/Minecraft-v0
stream:
  count: 20
