# Bring the coffee and the mail to twenty desks.
env:
  id: pearl/OfficeGrid-v0
stream:
  count: 20
