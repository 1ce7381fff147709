#!/bin/sh
# Installed as lib/pearl_ros/NODE for each node. Runs it with the Python of the same prefix, if that has one.
python="$(dirname "$0")/../../bin/python3"
[ -x "$python" ] || python=python3
PYTHONSAFEPATH=1 exec "$python" -m "pearl_ros.nodes.$(basename "$0")" "$@"
