# A sign of life, sent several times a second however long a step takes.
uint64 sender  # the time at which the sender started, in nanoseconds: a restart changes it
bool leaving   # the sender's last heartbeat
