"""Leads the nodes' process group, and ends that group when the supervisor goes, even by SIGKILL.

Run as a script, with a descriptor and a number of seconds. Standard input closes when the supervisor is gone; the
descriptor closes when the last node is.
"""

import os
import select
import signal
import sys

if __name__ == "__main__":
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    signal.signal(signal.SIGHUP, signal.SIG_IGN)
    sys.stdin.read()
    os.killpg(os.getpid(), signal.SIGTERM)
    select.select([int(sys.argv[1])], [], [], float(sys.argv[2]))
    os.killpg(os.getpid(), signal.SIGKILL)
