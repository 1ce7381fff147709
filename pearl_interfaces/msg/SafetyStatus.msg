# The safety filter's state, sent twenty times a second and on each change. It is also the filter's sign of life.
bool armed
bool emergency_stop
string reason  # why the robot may not move; empty if it may
