import os

# Those tests exhaust memory and set sysctls. test_guests.py runs them in a virtual machine.
collect_ignore = [] if "BULKHEAD_GUEST" in os.environ else ["inside"]
