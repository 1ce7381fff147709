"""`report.html`: what an agent has learnt, as one page that needs nothing else."""
